import pytest

import topicflow

HEADER = ["RecordedDate", "ResponseId", "Q4"]
LABELS = ["Recorded Date", "Response ID", "What could we do better?"]
IMPORT_IDS = ['{"ImportId":"recordedDate"}', '{"ImportId":"_recordId"}', '{"ImportId":"QID4_TEXT"}']
ANSWERS = [["2024-03-01", "R_1", "Ship it sooner."], ["2024-03-02", "R_2", "Charge me only once."]]


@pytest.mark.parametrize(
    ("headers", "column"),
    [
        ([HEADER, LABELS, IMPORT_IDS], "Q4"),
        ([HEADER, LABELS, IMPORT_IDS], "What could we do better?"),
        ([HEADER, LABELS], "Q4"),
        ([["date", "V2", "Q4"], ["StartDate", "ResponseID", "Why?"]], "Q4"),
        ([["date_created", "respondent_id", "Why?"], ["", "", "Open-Ended Response"]], "Why?"),
    ],
)
def test_further_header_rows_are_not_documents(save_csv, headers, column):
    documents = topicflow.ingest(save_csv([*headers, *ANSWERS]), text=column)
    assert documents.text.tolist() == ["Ship it sooner.", "Charge me only once."]
    assert documents.date.tolist() == ["2024-03-01", "2024-03-02"]


@pytest.mark.parametrize("text", ["Text", "Start date", "Response"])
def test_a_first_answer_that_resembles_a_label_is_kept(save_csv, text):
    assert topicflow.ingest(save_csv([["id", "text"], ["1", text]])).text.tolist() == [text]
