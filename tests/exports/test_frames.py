import pandas as pd
import pytest
from planted import corpus

import topicflow

SORTED = pd.DataFrame({"text": ["Card", "Apple", "Bank"]}).sort_values("text")
LEXICAL = {"model": "nmf", "topics": 4, "segment": False}

INDEXES = {
    "sorted": [1, 2, 0],
    "repeated": [0, 1, 0],
    "levels": pd.MultiIndex.from_tuples([("b", 1), ("a", 1), ("a", 0)], names=["wave", "row"]),
}
each_index = pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)


@each_index
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_result_lands_in_the_right_rows(index):
    frame = SORTED.assign(text=["Card", None, "Bank"]).set_axis(index)
    for data in frame, frame.text, [frame[:1], frame[1:]]:
        assert frame.assign(read=topicflow.ingest(data).text).read.tolist() == ["Card", "", "Bank"]


@each_index
def test_a_row_that_was_skipped_gets_no_other_rows_result(index):
    frame = SORTED.assign(date=["soon", "2024", "2025"]).set_axis(index)
    read = frame.assign(read=topicflow.ingest(frame, bad_rows="skip").text).read
    assert read.fillna("none").tolist() == ["none", "Bank", "Card"]


def test_an_index_of_ids_is_not_mistaken_for_their_column():
    frame = SORTED.assign(id=["c", "a", "b"]).set_index("id")
    assert topicflow.ingest(frame).sort_values("id").text.to_dict() == frame.text.to_dict()


def test_the_index_cannot_be_declined():
    assert topicflow.ingest(SORTED, keep_index=True).index.tolist() == [1, 2, 0]
    with pytest.raises(topicflow.ConfigError, match="reset_index"):
        topicflow.ingest(SORTED, keep_index=False)


def test_documents_stay_with_their_rows_as_the_project_changes():
    texts = corpus(per_subject=10)[0]
    frame = pd.DataFrame({"id": [f"T{row}" for row in range(len(texts))], "text": texts}).sort_values("text")
    project = topicflow.run(pd.concat([frame[:1].set_axis([99]), frame]), repeated_ids="last", **LEXICAL)

    def ids_in(rows, table="documents"):
        return rows.assign(found=project.table(table).id).found.fillna("none").tolist()

    for table in "documents", "document-topic", "segments":
        assert ids_in(frame, table) == frame.id.tolist()

    # A corrected row moves to the end of the project, and a new one is no row of the frame.
    project.refresh([{"id": frame.id.iloc[0], "text": texts[5] + " Again."}, {"id": "new", "text": texts[6]}])
    project.edit(merge=[[0, 1]])
    assert ids_in(frame) == frame.id.tolist()
    assert project.documents.id["new"] == "new"

    later = pd.DataFrame({"id": ["U1", "U2"], "text": texts[:2]}, index=[501, 500])
    project.refresh(later)
    assert (ids_in(frame), ids_in(later)) == (frame.id.tolist(), ["U1", "U2"])

    # This frame's labels are also the first one's, so neither can have them.
    clashing = pd.DataFrame({"id": ["V1", "V2"], "text": texts[2:4]})
    project.refresh(clashing)
    assert set(ids_in(frame)) == set(ids_in(clashing)) == {"none"}


def test_a_second_wave_gets_its_own_rows_and_not_the_first_waves():
    texts = corpus(per_subject=10)[0]
    project = topicflow.run([{"text": text, "wave": 1} for text in texts], **LEXICAL)
    wave = pd.DataFrame({"text": [*texts[:3], texts[4] + " Again."], "wave": 2}, index=[3, 1, 2, 0])
    project.refresh(wave)
    assert wave.assign(found=project.documents.wave).found.tolist() == [2] * 4
