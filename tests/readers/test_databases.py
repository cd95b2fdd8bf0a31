import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath
from uuid import uuid4

import pyarrow as pa
import pytest
import sqlalchemy as sql
from planted import corpus
from servers import LEXICAL, PASSWORD, server_at, stored_bytes

import topicflow
from topicflow.readers import database as reader
from topicflow.readers.sqlite import file_uri
from topicflow.support.addresses import as_path

TEXTS = corpus(15)[0]


class Database:
    """A database of its own on the test server, with a table of tickets."""

    def __init__(self, server):
        name = f"test_{uuid4().hex}"
        with_password = f"postgresql://tester:{PASSWORD}@{server}"
        self.address, self.with_password = f"postgresql://tester@{server}/{name}", f"{with_password}/{name}"
        self.url = f"{with_password}/postgres"
        self(f"CREATE DATABASE {name}")
        self.url = self.with_password
        self("CREATE TABLE tickets (id int PRIMARY KEY, text text, touched timestamp)")
        rows = [{"id": number, "text": text} for number, text in enumerate(TEXTS)]
        self("INSERT INTO tickets VALUES (:id, :text, timestamp '2024-03-01' + :id * interval '1 hour')", rows)

    def __call__(self, statement, rows=None):
        with sql.create_engine(self.url, poolclass=sql.NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
            result = connection.execute(sql.text(statement), rows)
            return result.all() if result.returns_rows else None


@pytest.fixture
def database(monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    return Database(server_at("TOPICFLOW_TEST_POSTGRES", "PostgreSQL"))


def stored_texts(project):
    table = topicflow.load(project).table("documents", with_text=True)
    return dict(zip(table["id"], table["text"], strict=True))


def test_a_fit_a_refresh_of_only_the_changes_and_an_export(database, cli, tmp_path, monkeypatch):
    project = tmp_path / "project"
    fit = cli("run", database.with_password, "--table", "tickets", "--changed", "touched", "-o", project, *LEXICAL)
    assert fit.status == 0, fit.err
    assert PASSWORD not in fit.out + fit.err
    assert f"topicflow refresh {project}\n" in fit.out
    assert PASSWORD.encode() not in stored_bytes(project)

    # A late commit with an old time, a change that ties with the newest time, a deletion and a new row.
    database("UPDATE tickets SET text = text || ' Late.', touched = '2024-02-01' WHERE id = 3")
    database("UPDATE tickets SET text = text || ' Tied.' WHERE id = 59")
    database("DELETE FROM tickets WHERE id = 7")
    database("INSERT INTO tickets SELECT 100, text || ' New.', NULL FROM tickets WHERE id = 1")
    fetched, record = [], reader.Record
    monkeypatch.setattr(reader, "Record", lambda place, row: fetched.append(row["id"]) or record(place, row))
    assert cli("refresh", project, "--prune").status == 0
    assert sorted(fetched) == [3, 59, 100]
    assert stored_texts(project) == dict(database("SELECT id::text, text FROM tickets"))
    assert not cli("refresh", project, "--prune", "--json").rows[0]["changed"]

    export = ("export", project, "documents", "-o", database.address)
    assert cli(*export).status == 0
    database("CREATE VIEW sizes AS SELECT topic, count(*) FROM topicflow_documents GROUP BY topic")
    assert cli(*export).status == 0
    expected = {row["id"]: row["topic"] for row in cli("export", project, "documents").rows}
    assert dict(database("SELECT id, topic FROM topicflow_documents")) == expected

    database("CREATE TABLE mine AS SELECT 1 AS x")
    assert "did not write it" in cli(*export, "--table", "mine").err
    assert "is an input" in cli(*export, "--table", "tickets", "--force").err
    assert database("SELECT * FROM mine") == [(1,)]
    assert cli(*export, "--table", "mine", "--force").status == 0
    assert database("SELECT count(*) FROM mine") == [(60,)]

    database("ALTER TABLE topicflow_documents ADD CHECK (id <> '100') NOT VALID")
    assert cli(*export).status == 2
    assert dict(database("SELECT id, topic FROM topicflow_documents")) == expected


def test_an_outage_or_an_empty_table_prunes_nothing_and_a_copy_needs_approval(database, cli, tmp_path, monkeypatch):
    project, query = tmp_path / "project", "SELECT id, text FROM tickets"
    assert cli("run", database.address, "--query", query, "-o", project, *LEXICAL).status == 0

    refusal = cli("refresh", shutil.copytree(project, tmp_path / "copy"))
    assert refusal.status == 2
    assert database.address in refusal.err
    assert query in refusal.err

    record = reader.Record

    def cut_off_at_row_50(place, row):
        if place == "row 50":
            others = "datname = current_database() AND pid <> pg_backend_pid()"
            database(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
        return record(place, row)

    with monkeypatch.context() as patch:
        patch.setattr(reader, "_BATCH_ROWS", 5)
        patch.setattr(reader, "Record", cut_off_at_row_50)
        outage = cli("refresh", project, "--prune", "--force", "--set", "input.bad_rows=skip")
    assert (outage.status, "cannot be read" in outage.err) == (2, True)

    database("DELETE FROM tickets")
    assert "no rows came" in cli("refresh", project, "--prune").err
    assert json.loads((project / "topicflow.json").read_text()) == json.loads(
        (tmp_path / "copy/topicflow.json").read_text()
    )


def test_names_are_quoted_and_queries_cannot_write(database, cli):
    database('CREATE SCHEMA help; CREATE TABLE help."Odd ""; 100%" AS SELECT * FROM tickets LIMIT 2')
    assert len(cli("ingest", database.address, "--table", 'help.Odd "; 100%').rows) == 2
    query = "SELECT id::text, text || ' :a 5%' AS text FROM tickets WHERE text LIKE '%' ORDER BY 1 LIMIT 1 -- one"
    assert cli("ingest", database.address, "--query", query).rows[0]["text"] == f"{TEXTS[0]} :a 5%"
    assert "Did you mean tickets" in cli("ingest", database.address, "--table", "ticket").err
    assert '(column "body" does not exist).' in cli("ingest", database.address, "--query", "SELECT body").err

    database("CREATE SEQUENCE counter")
    for query in "DELETE FROM tickets RETURNING *", "SELECT nextval('counter'), text FROM tickets":
        assert cli("ingest", database.address, "--query", query).status == 2
    assert database("SELECT count(*), (SELECT is_called FROM counter) FROM tickets") == [(60, False)]

    wrong = cli("ingest", f"{database.address}?password=hunter2")
    assert (wrong.status, "hunter2" in wrong.err, "authentication failed" in wrong.err) == (2, False, True)


@pytest.fixture
def sqlite_file(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection, connection:
        for table, start in ("mail", 0), ("chat", 30):
            connection.execute(f"CREATE TABLE {table} (id, text)")
            connection.executemany(f"INSERT INTO {table} VALUES (?, ?)", list(enumerate(TEXTS))[start : start + 30])
    return tmp_path / "a.db"


def test_each_table_is_a_source_and_sqlite_takes_exports(sqlite_file, cli, tmp_path):
    address, project = f"sqlite:///{sqlite_file}", tmp_path / "project"
    assert cli("run", address, "--table", "mail", "-o", project, *LEXICAL).status == 0
    assert cli("refresh", project, address, "--table", "chat").status == 0
    assert cli("refresh", project, "--prune").status == 0
    assert len(stored_texts(project)) == 60
    assert "table 'mail' would be read" in cli("refresh", shutil.copytree(project, tmp_path / "copy"), address).err
    for _ in range(2):
        assert cli("export", project, "topics", "-o", address).status == 0
    rows = cli("ingest", sqlite_file, "--query", "SELECT keywords AS text FROM topicflow_topics;").rows
    assert [json.loads(row["text"]) for row in rows] == [
        row["keywords"] for row in cli("export", project, "topics").rows
    ]


def test_python_callers_pass_rows_lazy_frames_and_datasets(sqlite_file):
    import polars
    from pyarrow.dataset import dataset

    columns = {"id": list(range(30)), "text": TEXTS[:30]}
    with sql.create_engine(f"sqlite:///{sqlite_file}", poolclass=sql.NullPool).connect() as connection:
        results = [connection.execute(sql.text("SELECT * FROM mail")) for _ in range(3)]
        rows = [results[0], results[1].all(), results[2].mappings()]
        for data in *rows, polars.LazyFrame(columns), dataset(pa.table(columns)):
            documents = topicflow.ingest(data)
            assert (list(documents["id"]), list(documents["text"])) == (list(map(str, range(30))), TEXTS[:30])


def test_a_windows_share_is_no_uri_authority():
    assert file_uri(PureWindowsPath(r"\\server\share\a b.db")) == "file:////server/share/a%20b.db"
    assert file_uri(PureWindowsPath(r"C:\a.db")) == "file:///C:/a.db"


@pytest.mark.parametrize(
    ("given", "public"),
    [
        ("postgresql://ann:p@ss@db:5432/x?sslmode=require&password=p", "postgresql://ann@db:5432/x?sslmode=require"),
        ("postgresql://db:5432/x?user=ann@corp", "postgresql://db:5432/x?user=ann@corp"),
        ("postgresql://ann:a?b=c@db/x", "postgresql://ann@db/x"),
        ("mssql+pyodbc:///?odbc_connect=UID%3Dann%3BPWD%3Dp", "mssql+pyodbc:///"),
        ("s3://key:secret@bucket/ann@corp/day-?.csv", "s3://bucket/ann@corp/day-?.csv"),
        ("https://token@host/a.csv?sv=1&sig=p", "https://host/a.csv"),
    ],
)
def test_an_address_prints_without_its_secrets(given, public):
    address = as_path(given)
    assert (str(address), f"{address}", str(as_path(public))) == (public, public, public)


def test_a_received_project_does_not_choose_the_table_to_assign(sqlite_file, cli, tmp_path):
    address, project = f"sqlite:///{sqlite_file}", tmp_path / "project"
    assert cli("run", address, "--table", "mail", "-o", project, *LEXICAL).status == 0
    assert len(cli("assign", project, address).rows) == 30

    received = shutil.copytree(project, tmp_path / "received")
    refusal = cli("assign", received, address)
    assert (refusal.status, refusal.out, "--table mail" in refusal.err) == (2, "", True)
    assert len(cli("assign", received, address, "--table", "mail").rows) == 30
    assert len(topicflow.load(received).assign(address, settings={"input": {"table": "chat"}})) == 30
