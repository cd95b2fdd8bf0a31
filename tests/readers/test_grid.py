import pytest

import topicflow

COST_HEADER = ["text", "cost"]
COST_ROWS = [["Late", "1.5"], ["Broken", "$1,200"]]

HEADER = ["RecordedDate", "ResponseId", "Q4"]
LABELS = ["Recorded Date", "Response ID", "What could we do better?"]
IMPORT_IDS = ['{"ImportId":"recordedDate"}', '{"ImportId":"_recordId"}', '{"ImportId":"QID4_TEXT"}']
ANSWERS = [["2024-03-01", "R_1", "Ship it sooner."], ["2024-03-02", "R_2", "Charge me only once."]]


def test_rows_of_units_and_totals_are_not_documents(save_csv, caplog):
    path = save_csv([COST_HEADER, ["", "USD"], *COST_ROWS, ["Total", "1,201.5"]])
    documents = topicflow.ingest(path)
    assert documents.text.tolist() == ["Late", "Broken"]
    assert "from line 2" in caplog.text
    assert "totals at line 5" in caplog.text


@pytest.mark.parametrize(
    "rows",
    [
        [["", "3"], *COST_ROWS],
        [["Total", "3"], *COST_ROWS],
        [*COST_ROWS, ["Total", ""]],
        [*COST_ROWS, ["Total mess", "3"]],
    ],
)
def test_rows_that_only_resemble_them_are_kept(save_csv, rows):
    assert len(topicflow.ingest(save_csv([COST_HEADER, *rows]))) == 3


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
