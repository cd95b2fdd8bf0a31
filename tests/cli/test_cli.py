import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from planted import corpus, long_document, records, write_jsonl

HEAVY = {"torch", "spacy", "gensim", "sklearn", "transformers", "onnxruntime"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "topicflow", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_light_commands_import_nothing_heavy(fitted, tmp_path):
    assert not imported_by("--help") & (HEAVY | {"numpy", "pandas", "pyarrow"})
    assert not imported_by("export", fitted.path, "documents") & HEAVY
    assert not imported_by("refresh", fitted.path, write_jsonl(tmp_path / "same.jsonl", records(corpus()[0]))) & HEAVY
    assert not imported_by("ingest", write_jsonl(tmp_path / "in.jsonl", records(["Hello"]))) & HEAVY


def test_run_then_export_then_assign(cli, tmp_path):
    source = write_jsonl(
        tmp_path / "in.jsonl", [{"key": f"{i:03}", "body": text} for i, text in enumerate(corpus()[0])]
    )
    done = cli("run", source, "-o", tmp_path / "out", "--text", "body", "--id", "key", "--topics", 4, "--set", "seed=1")
    assert done.status == 0
    assert "4 topics in 120 documents" in done.out
    assert "report.html" in done.out
    assert done.err == ""
    documents = cli("export", tmp_path / "out", "documents").rows
    assert documents[7]["id"] == "007"
    assert cli("assign", tmp_path / "out", source).rows == documents
    assert cli("export", tmp_path / "out", "topics", "--format", "csv").out.startswith("topic,name,keywords,size")


def test_segment_offsets_are_into_what_ingest_prints(cli, tmp_path):
    (tmp_path / "talk.txt").write_bytes(long_document(["music", "banking"])[0].replace(". ", ".\r\n").encode())
    (document,), (result,) = cli("ingest", tmp_path / "talk.txt").rows, cli("segment", tmp_path / "talk.txt").rows
    assert result["boundaries"] == [14]
    assert [document["text"][s["start"] : s["end"]] for s in result["segments"]] == [
        s["text"] for s in result["segments"]
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.csv", "-o", "out"], "no such file"),
        (["run", "absent.csv", "-o", "out", "--set", "seed"], "KEY=VALUE"),
        (["export", ".", "topics"], "not a topicflow project"),
        (["export", "project", "topic"], "Did you mean topics"),
        (["export", "project", "topics", "--format", "xlsx"], "-o FILE"),
        (["segment", "absent.csv", "--segments", "0"], "at least 1"),
    ],
)
def test_bad_input_exits_2(cli, project, monkeypatch, arguments, message):
    monkeypatch.chdir(project.path.parent)
    done = cli(*arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_a_locked_project_exits_75(cli, project):
    with FileLock(project.path / ".lock"):
        assert cli("run", "in.csv", "-o", project.path).status == 75


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
@pytest.mark.parametrize("example", ["refresh.cron", "topicflow-refresh.service"])
def test_the_schedulers_command_lines_work(project, tmp_path, example):
    shutil.copytree(project.path, tmp_path / "tickets/project")
    (tmp_path / "tickets/exports").mkdir()
    write_jsonl(tmp_path / "tickets/exports/day.jsonl", records(corpus()[0]))
    (tmp_path / "topicflow").mkdir()
    (tmp_path / "topicflow/.venv").symlink_to(sys.prefix)
    content = (Path(__file__).parents[2] / "pipelines" / example).read_text().replace("%h", str(tmp_path))
    command = re.search(r"^(?:ExecStart=|\d+ \d+ \* \* \* )(.*)", content, re.MULTILINE)[1]
    bare = {"HOME": str(tmp_path), "TOPICFLOW": f"{sys.executable} -m topicflow"}
    done = subprocess.run(command, shell=True, env=bare, capture_output=True, text=True, check=True)
    printed = done.stdout or (tmp_path / "tickets/refresh.log").read_text()
    assert (done.stderr, "Nothing new" in printed or '"changed": false' in printed) == ("", True)
