import pytest

import topicflow

HEADER = ["text", "cost"]
ROWS = [["Late", "1.5"], ["Broken", "$1,200"]]


def test_rows_of_units_and_totals_are_not_documents(save_csv, caplog):
    path = save_csv([HEADER, ["", "USD"], *ROWS, ["Total", "1,201.5"]])
    assert len(topicflow.ingest(path, rules=1)) == 4
    documents = topicflow.ingest(path)
    assert documents.text.tolist() == ["Late", "Broken"]
    assert "from line 2" in caplog.text
    assert "totals at line 5" in caplog.text


@pytest.mark.parametrize(
    "rows", [[["", "3"], *ROWS], [["Total", "3"], *ROWS], [*ROWS, ["Total", ""]], [*ROWS, ["Total mess", "3"]]]
)
def test_rows_that_only_resemble_them_are_kept(save_csv, rows):
    assert len(topicflow.ingest(save_csv([HEADER, *rows]))) == 3
