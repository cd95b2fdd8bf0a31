import pytest
from planted import corpus, long_document, records

import topicflow
from topicflow import InputError


@pytest.mark.download
@pytest.mark.slow
def test_search_finds_topics_documents_and_segments(cli):
    texts, _ = corpus()
    speech, (change,) = long_document(["cooking", "music"], 20)
    project = topicflow.run([*records(texts), {"id": "speech", "text": speech}], topics=4)

    hits = project.search("stars in the night sky", top=2)
    best_topic = hits.topic[0]
    assert {"telescope", "galaxy"} & set(project.topics.keywords[best_topic])
    assert hits[hits.kind == "document"].topic.tolist() == [best_topic] * 2

    rows = cli("search", project.path, "a violin concert", "--json").rows
    best_segment = next(row for row in rows if row["kind"] == "segment")
    assert best_segment["id"] == "speech"
    assert best_segment["start"] == change
    assert "Similarity" in cli("search", project.path, "violin").out


@pytest.mark.slow
def test_search_without_an_encoder_goes_by_wording():
    texts, _ = corpus()
    project = topicflow.run(texts, model="nmf", topics=4, segment=False)
    hits = project.search("telescope", top=1)
    assert "telescope" in hits.text[1]
    with pytest.raises(InputError, match="vocabulary"):
        project.search("zebra")
