import pytest

import topicflow
from topicflow import InputError


def test_folders_are_read_recursively_without_hidden_files(tmp_path, caplog):
    for name in ["a.txt", "old/b.md", ".hidden.txt", ".git/c.txt", "photo.png"]:
        path = tmp_path / "notes" / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_text("Same words")
    assert topicflow.ingest(tmp_path / "notes").id.tolist() == ["notes/a.txt", "notes/old/b.md"]
    assert "photo.png" in caplog.text


def test_a_list_holds_texts_unless_its_strings_are_plainly_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "a.txt").write_text("From the file")
    assert topicflow.ingest(["data"]).text.tolist() == ["data"]
    assert topicflow.ingest(["a.txt"]).text.tolist() == ["From the file"]
    with pytest.raises(InputError, match="no such file"):
        topicflow.ingest(["missing.csv"])


@pytest.mark.parametrize("name", ["a.xls", "a.DOC", "a.rtf", "a.odt", "a.ods", "a.msg", "a.pptx", "a.tar.gz"])
def test_documents_in_a_format_with_no_reader_are_refused_or_skipped(tmp_path, save, name):
    save("a.txt", "One")
    save(name, "\0")
    with pytest.raises(InputError, match=f"{name}.*Save it as"):
        topicflow.ingest(tmp_path)
    assert topicflow.ingest(tmp_path, bad_rows="skip").text.tolist() == ["One"]


def test_the_original_of_a_converted_file_may_stay_beside_it(tmp_path, save):
    save("a.msg", "\0")
    save("a.eml", "Subject: One\n\n")
    assert topicflow.ingest(tmp_path).text.tolist() == ["One"]
