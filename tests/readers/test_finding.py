import json
import shutil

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


def test_files_that_a_system_leaves_in_a_folder_are_not_input(tmp_path, save):
    for name in ["Thumbs.db", "desktop.ini", "_SUCCESS", "_common_metadata", "cache.db"]:
        save(name, b"\xd0\xcf\x11\xe0\0\0")
    save("_draft.txt", "One")
    assert topicflow.ingest(tmp_path).text.tolist() == ["One"]


def test_a_slack_export_gives_its_messages(tmp_path, save):
    (tmp_path / "slack/help").mkdir(parents=True)
    save("slack/channels.json", json.dumps([{"id": "C1", "name": "help"}]))
    save("slack/users.json", json.dumps([{"id": "U1", "name": "ann"}]))
    save("slack/help/2024-03-04.json", json.dumps([{"user": "U1", "text": "One", "ts": "1709553600.000100"}]))
    for path in [tmp_path / "slack", shutil.make_archive(tmp_path / "slack", "zip", tmp_path / "slack")]:
        documents = topicflow.ingest(path)
        assert documents.text.tolist() == ["One"]
        assert documents.date[0].startswith("2024-03-04T12:00:00")
