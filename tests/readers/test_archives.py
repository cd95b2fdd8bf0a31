import zipfile

import pytest

import topicflow
from topicflow import InputError


def test_a_zip_is_read_like_a_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("a/t.csv", "text\nMy card is late.")
        archive.writestr("b.txt", "Charged twice.")
        archive.writestr("__MACOSX/._b.txt", "\0")
    documents = topicflow.ingest(tmp_path / "in.zip")
    assert documents.text.tolist() == ["My card is late.", "Charged twice."]
    assert documents.id[1] == "in.zip/b.txt"


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_no_member_is_lost_to_its_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        for number, name in enumerate(["../c.txt", "./a.txt", "a.txt", "a.txt", "b\\.hidden.txt", "b/Thumbs.db"]):
            archive.writestr(name, f"Text {number}")
    documents = topicflow.ingest(tmp_path / "in.zip")
    assert documents.text.tolist() == ["Text 0", "Text 1", "Text 2", "Text 3"]
    assert documents.id.tolist()[1:] == ["in.zip/a.txt (1)", "in.zip/a.txt (2)", "in.zip/a.txt"]


@pytest.mark.parametrize("name", ["old/minutes.doc", "call.mp3", "more.zip"])
def test_a_member_with_documents_that_cannot_be_read_is_refused_or_skipped(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("talk.srt", "1\n00:00:01,000 --> 00:00:03,000\nGood morning.\n")
        for unread in ["talk.mp4", "photo.png", name]:
            archive.writestr(unread, "\0")
    with pytest.raises(InputError, match=f"in.zip/{name}"):
        topicflow.ingest(tmp_path / "in.zip")
    assert topicflow.ingest(tmp_path / "in.zip", bad_rows="skip").text.tolist() == ["Good morning."]
