"""Projects that are fitted on the user's own vectors, and so have no encoder."""

import numpy as np
import pytest
from planted import ToyEncoder, corpus, records, write_jsonl
from sklearn.metrics import adjusted_rand_score

import topicflow
from topicflow import ConfigError, InputError

TEXTS, SUBJECTS = corpus()
VECTORS = ToyEncoder().encode(TEXTS)


@pytest.fixture
def own(tmp_path):
    return topicflow.run(records(TEXTS[:100]), tmp_path / "project", embeddings=VECTORS[:100], topics=4)


def test_the_topics_follow_the_vectors_and_not_the_words(cli, tmp_path):
    groups = np.arange(120) // 40
    np.save(tmp_path / "v.npy", np.eye(16)[groups] + np.random.default_rng(0).normal(0, 0.03, (120, 16)))
    rows = write_jsonl(tmp_path / "rows.jsonl", records(TEXTS))
    flags = ["--embeddings", tmp_path / "v.npy", "--topics", 3, "--set", "model.options.wording_weight=0"]
    assert cli("run", rows, "-o", tmp_path / "p", *flags).status == 0
    topics = [row["topic"] for row in cli("export", tmp_path / "p", "documents").rows]
    assert adjusted_rand_score(groups, topics) == 1
    assigned = cli("assign", tmp_path / "p", rows, "--embeddings", tmp_path / "v.npy").rows
    assert [row["topic"] for row in assigned] == topics


def test_a_refresh_and_a_refit_keep_the_topics(own):
    before = own.documents.topic.tolist()
    own.refresh(records(TEXTS[100:], "new"), embeddings=VECTORS[100:])
    own.refresh([], refit=True)
    assert own.documents.topic.tolist()[:100] == before
    assert adjusted_rand_score(SUBJECTS, own.documents.topic) == 1


def test_a_changed_vector_moves_its_row(own):
    topics = own.documents.set_index("id").topic
    own.refresh(records(["Hello there."]), embeddings=VECTORS[[1]], force=True)
    assert own.documents.set_index("id").topic["r0"] == topics["r1"]


def test_search_and_edits_go_by_words(own):
    cooking = own.documents.topic[0]
    assert own.search("garlic and onion", top=1).topic[0] == cooking
    own.edit(split={cooking: 2})
    assert len(own.topics) == 5


def test_later_rows_need_vectors_of_the_same_kind(own):
    with pytest.raises(InputError, match="need theirs too"):
        own.assign(TEXTS[:2])
    with pytest.raises(InputError, match="need theirs too"):
        own.refresh(records(TEXTS[100:], "new"))
    with pytest.raises(InputError, match="5 dimensions"):
        own.assign(TEXTS[:2], embeddings=np.ones((2, 5)))
    assert topicflow.load(own.path).info["version"] == 1


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        (VECTORS[:119], "119 vectors, for 120 documents"),
        (np.vstack([VECTORS, VECTORS[:1]]), "121 vectors, for 120 documents"),
        (VECTORS[:, 0], "has shape"),
        (np.where(np.arange(120)[:, None] == 7, np.nan, VECTORS), "row 7"),
    ],
)
def test_bad_vectors_are_refused_with_the_cause(vectors, cause):
    with pytest.raises(InputError, match=cause):
        topicflow.run(TEXTS, embeddings=vectors)


def test_a_pickled_array_is_not_opened(tmp_path):
    np.save(tmp_path / "v.npy", np.array([{"a": 1}]), allow_pickle=True)
    with pytest.raises(InputError, match="not one whole array"):
        topicflow.run(TEXTS, embeddings=tmp_path / "v.npy")


@pytest.mark.parametrize("options", [{"model": "lda"}, {"segment": True}, {"encoder": "other"}])
def test_settings_that_would_leave_the_vectors_unused_are_refused(options):
    with pytest.raises(ConfigError, match="own vectors"):
        topicflow.run(TEXTS, embeddings=VECTORS, **options)


def test_a_later_run_without_the_vectors_is_refused(own):
    with pytest.raises(ConfigError, match="new folder"):
        topicflow.run(records(TEXTS[:100]), own.path, topics=4, segment=False)


def test_a_project_with_an_encoder_takes_no_vectors(fitted):
    with pytest.raises(ConfigError, match="not fitted on your own vectors"):
        fitted.assign(TEXTS, embeddings=VECTORS)
