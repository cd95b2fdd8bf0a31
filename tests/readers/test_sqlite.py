import gzip
import sqlite3
from contextlib import closing

import pytest

import topicflow
from topicflow import InputError
from topicflow.readers import sqlite


def test_file_and_table_names_are_never_read_as_syntax(tmp_path):
    texts = ["My card is late.", "Charged twice."]
    path = tmp_path / "a #1?.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE users (name)")
        database.execute('CREATE TABLE "t""; DROP" (id, text)')
        database.executemany('INSERT INTO "t""; DROP" VALUES (?, ?)', enumerate(texts))
        database.commit()
    documents = topicflow.ingest(path)
    assert documents.id.tolist() == ["0", "1"]
    assert documents.text.tolist() == texts


def save_database(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


def test_a_broken_view_or_unknown_virtual_table_blocks_nothing(tmp_path, caplog):
    script = """
        CREATE TABLE tickets (text); INSERT INTO tickets VALUES ('One');
        CREATE VIEW stale AS SELECT * FROM gone;
        PRAGMA writable_schema = ON;
        INSERT INTO sqlite_master VALUES ('table', 'v', 'v', 0, 'CREATE VIRTUAL TABLE v USING vec0(a)');
    """
    path = save_database(tmp_path / "in.db", script)
    assert topicflow.ingest(path).text.tolist() == ["One"]
    assert "'stale'" in caplog.text
    with pytest.raises(InputError, match="no such table"):
        topicflow.ingest(path, table="stale")


@pytest.mark.parametrize("condition", ["i < 0", "i > 0"])
def test_an_endless_view_is_refused(tmp_path, monkeypatch, condition):
    monkeypatch.setattr(sqlite, "_ALWAYS_ALLOWED_STEPS", 0)
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
    path = save_database(tmp_path / "in.db", f"CREATE VIEW v AS {numbers} SELECT 'a' AS text FROM n WHERE {condition}")
    with pytest.raises(InputError, match=r"'v'.*did not end"):
        topicflow.ingest(path)


def test_a_compressed_database_is_read(tmp_path, save):
    path = save_database(tmp_path / "in.db", "CREATE TABLE t AS SELECT 'One' AS text")
    assert topicflow.ingest(save("in.db.gz", gzip.compress(path.read_bytes()))).text.tolist() == ["One"]
