"""What all commands share: a quick start, and the exit statuses."""

import json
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


# Runs each command in turn, and writes down which modules have been imported by the end of each.
RUN_COMMANDS = """
import json, sys
from topicflow.cli import main

imported = []
for arguments in json.loads(sys.argv[1]):
    try:
        main(arguments)
    except SystemExit as stop:
        assert stop.code == 0, arguments
    imported.append(list(sys.modules))
with open(sys.argv[2], "w") as file:
    json.dump(imported, file)
"""


@pytest.mark.slow
def test_each_command_imports_only_the_heavy_libraries_that_it_needs(project, tmp_path):
    rows = write_jsonl(tmp_path / "rows.jsonl", records(corpus()[0]))
    one_row = write_jsonl(tmp_path / "in.jsonl", records(["The oven is hot. Bake the bread in it."]))
    # Moving a document that is shown as an example has the topics described again, which needs the whole model.
    shown = json.dumps(project.topics.to_dict("list"), default=list)
    texts = project.table("documents", with_text=True).set_index("id").text
    document = next(id_ for id_, text in texts.items() if f'"{id_}"' not in shown and text[:30] not in shown)
    # They share one process, so the lightest come first.
    forbidden = {
        ("--help",): HEAVY | {"numpy", "pandas", "pyarrow"},
        ("export", project.path, "documents"): HEAVY,
        ("refresh", project.path, rows): HEAVY,
        ("ingest", one_row): HEAVY,
        ("edit", project.path, "--rename", "0=Mine"): HEAVY,
        ("edit", project.path, "--move", f"{document}=1"): HEAVY,
        ("assign", project.path, one_row): HEAVY - {"onnxruntime"},
        ("search", project.path, "bread in the oven"): HEAVY - {"onnxruntime"},
        ("segment", one_row): HEAVY - {"onnxruntime"},
        ("run", rows, "-o", tmp_path / "out"): HEAVY - {"onnxruntime", "sklearn"},
    }
    commands = json.dumps(list(forbidden), default=str)
    subprocess.run([sys.executable, "-c", RUN_COMMANDS, commands, tmp_path / "imported.json"], check=True)
    imported = json.loads((tmp_path / "imported.json").read_text())
    for (arguments, libraries), modules in zip(forbidden.items(), imported, strict=True):
        assert not libraries.intersection(modules), arguments


def test_the_help_lists_every_command_once_under_a_job(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    _, jobs = capsys.readouterr().out.split("Everyday:")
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
