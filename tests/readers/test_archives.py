import zipfile

import topicflow


def test_a_zip_is_read_like_a_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("a/t.csv", "text\nMy card is late.")
        archive.writestr("b.txt", "Charged twice.")
        archive.writestr("__MACOSX/._b.txt", "\0")
    documents = topicflow.ingest(tmp_path / "in.zip")
    assert documents.text.tolist() == ["My card is late.", "Charged twice."]
    assert documents.id[1] == "in.zip/b.txt"
