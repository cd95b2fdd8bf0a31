import sqlite3
from contextlib import closing

import topicflow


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
