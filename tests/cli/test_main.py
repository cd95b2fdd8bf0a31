"""What all commands share: a quick start, and the exit statuses."""

import re
import subprocess
import sys

import pytest
from filelock import FileLock
from planted import corpus, records, write_jsonl
from typer.main import get_command

from topicflow.cli import app, main

pytestmark = pytest.mark.download

HEAVY = {"torch", "spacy", "gensim", "sklearn", "transformers", "onnxruntime"}


def imported_by(*arguments):
    """The modules that a command imports, in a fresh process."""
    command = [sys.executable, "-X", "importtime", "-m", "topicflow", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.slow
def test_light_commands_import_nothing_heavy(project, tmp_path):
    same_rows = write_jsonl(tmp_path / "same.jsonl", records(corpus()[0]))
    one_row = write_jsonl(tmp_path / "in.jsonl", records(["Hello"]))
    assert not imported_by("--help") & (HEAVY | {"numpy", "pandas", "pyarrow"})
    assert not imported_by("export", project.path, "documents") & HEAVY
    assert not imported_by("refresh", project.path, same_rows) & HEAVY
    assert not imported_by("ingest", one_row) & HEAVY


@pytest.mark.slow
def test_each_command_imports_only_the_heavy_libraries_that_it_needs(fitted, tmp_path):
    rows = write_jsonl(tmp_path / "rows.jsonl", records(corpus()[0]))
    one_row = write_jsonl(tmp_path / "in.jsonl", records(["The oven is hot. Bake the bread in it."]))
    allowed = {
        ("assign", fitted.path, one_row): {"onnxruntime"},
        ("search", fitted.path, "bread in the oven"): {"onnxruntime"},
        ("segment", one_row): {"onnxruntime"},
        ("run", rows, "-o", tmp_path / "out"): {"onnxruntime", "sklearn"},
    }
    for arguments, libraries in allowed.items():
        assert imported_by(*arguments) & HEAVY <= libraries, arguments[0]


def test_the_help_lists_every_command_once_under_a_job(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    _, jobs = capsys.readouterr().out.split("Find topics, and read them:")
    listed = re.findall(r"^  (\w+)  ", jobs, re.MULTILINE)
    assert sorted(listed) == sorted(get_command(app).commands)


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
    assert done.status == 2
    assert done.out == ""
    assert message in done.err


def test_a_locked_project_exits_75(cli, project):
    with FileLock(project.path / ".lock"):
        assert cli("run", "in.csv", "-o", project.path).status == 75
