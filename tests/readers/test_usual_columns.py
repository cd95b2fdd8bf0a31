import pytest

import topicflow

ROWS = [["T-1", "My card is late.", "2024-03-04"], ["T-2", "Charged twice.", "2024-03-25"]]


@pytest.mark.parametrize(("id", "date"), [("ticket_id", "created_at"), ("ResponseId", "Date received"), ("_id", "ts")])
def test_usual_names_are_used_announced_and_kept(save_csv, caplog, id, date):
    documents = topicflow.ingest(save_csv([[id, "text", date], *ROWS]))
    assert documents.id.tolist() == ["T-1", "T-2"]
    assert documents.date.tolist() == ["2024-03-04", "2024-03-25"]
    assert documents.meta[0] == {id: "T-1", date: "2024-03-04"}
    assert "--id" in caplog.text
    assert "--date" in caplog.text


@pytest.mark.parametrize("options", [{"rules": 1}, {"id": "", "date": ""}])
def test_the_search_can_be_turned_off(save_csv, options):
    documents = topicflow.ingest(save_csv([["ticket_id", "text", "created_at"], *ROWS]), **options)
    assert "T-1" not in documents.id.tolist()
    assert documents.date.isna().all()


def test_doubtful_columns_are_only_pointed_out(save_csv, caplog):
    rows = [["customer_id", "ticket_id", "text", "created"], ["a", "1", "One", "04/03/2024"], ["b", "1", "Two", ""]]
    documents = topicflow.ingest(save_csv(rows))
    assert not {"a", "1"} & set(documents.id)
    assert "If 'customer_id' is the id" in caplog.text
    assert "If 'created' is the date" in caplog.text
