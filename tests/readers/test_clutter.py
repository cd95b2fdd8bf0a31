import json
import shutil

import topicflow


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
