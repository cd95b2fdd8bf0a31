import pytest

import topicflow
from topicflow import InputError

ROWS = [["T-1", "My card is late.", "2024-03-04"], ["T-2", "Charged twice.", "2024-03-25"]]


def test_text_column_is_detected_and_announced(save_csv, caplog):
    texts = ["My card is late, and I need it.", "The café charged me €12 twice.", 'She said "no".\nThen left.']
    rows = [["Open", text] for text in texts]
    documents = topicflow.ingest(save_csv([["Status", "Body"], *rows]))
    assert documents.text.tolist() == texts
    assert documents.meta[0] == {"Status": "Open"}
    assert "'Body'" in caplog.text


def test_several_text_columns_are_joined_and_a_wrong_one_gets_a_suggestion(save):
    path = save("in.csv", "Subject,Body\nLate,Where is it\n")
    assert topicflow.ingest(path, text=["subject", "body"]).text[0] == "Late\n\nWhere is it"
    with pytest.raises(InputError, match="Did you mean Body"):
        topicflow.ingest(path, text="Bodyy")


@pytest.mark.parametrize(
    "text",
    [
        "การจัดส่งช้ามากและกล่องก็เสียหาย",
        "எனது அட்டை இன்னும் வரவில்லை உடனே அனுப்புங்கள்",
        "मेरा कार्ड अभी तक नहीं आया।",
        "ការដឹកជញ្ជូនយឺតណាស់ហើយប្រអប់ខូច",
        "«L’article» n’est qu’à l’entrepôt…",
    ],
)
def test_words_of_any_script_count(save_csv, text):
    assert topicflow.ingest(save_csv([["name", "review"], ["Asha Rao", text]])).text[0] == text


@pytest.mark.parametrize(("id", "date"), [("ticket_id", "created_at"), ("ResponseId", "Date received"), ("_id", "ts")])
def test_usual_names_are_used_announced_and_kept(save_csv, caplog, id, date):
    documents = topicflow.ingest(save_csv([[id, "text", date], *ROWS]))
    assert documents.id.tolist() == ["T-1", "T-2"]
    assert documents.date.tolist() == ["2024-03-04", "2024-03-25"]
    assert documents.meta[0] == {id: "T-1", date: "2024-03-04"}
    assert "--id" in caplog.text
    assert "--date" in caplog.text


def test_the_search_can_be_turned_off(save_csv):
    documents = topicflow.ingest(save_csv([["ticket_id", "text", "created_at"], *ROWS]), id="", date="")
    assert "T-1" not in documents.id.tolist()
    assert documents.date.isna().all()


def test_doubtful_columns_are_only_pointed_out(save_csv, caplog):
    rows = [["customer_id", "ticket_id", "text", "created"], ["a", "1", "One", "04/03/2024"], ["b", "1", "Two", ""]]
    documents = topicflow.ingest(save_csv(rows))
    assert not {"a", "1"} & set(documents.id)
    assert "If 'customer_id' is the id" in caplog.text
    assert "If 'created' is the date" in caplog.text
