"""The `run`, `assign` and `refresh` commands."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from planted import corpus, records, write_jsonl

PIPELINES = Path(__file__).parents[2] / "pipelines"

# The command in a systemd unit, or in a daily line of a crontab.
SCHEDULED_COMMAND = re.compile(r"^(?:ExecStart=|\d+ \d+ \* \* \* )(.*)", re.MULTILINE)


@pytest.mark.download
def test_run_then_export_then_assign(cli, tmp_path):
    rows = [{"key": f"{index:03}", "body": text} for index, text in enumerate(corpus()[0])]
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    done = cli("run", source, "-o", tmp_path / "out", "--text", "body", "--id", "key", "--topics", 4, "--set", "seed=1")
    assert done.status == 0
    assert "4 topics in 120 documents" in done.out
    assert "report.html" in done.out
    assert f"topicflow refresh {tmp_path / 'out'} FILE" in done.out.replace("'", "")
    assert done.err == ""
    documents = cli("export", tmp_path / "out", "documents").rows
    assert documents[7]["id"] == "007"
    assert cli("assign", tmp_path / "out", source).rows == documents
    assert cli("export", tmp_path / "out", "topics", "--format", "csv").out.startswith("topic,name,keywords,size")


@pytest.mark.download
@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
@pytest.mark.parametrize("example", ["refresh.cron", "topicflow-refresh.service"])
def test_the_schedulers_command_lines_work(project, tmp_path, example):
    shutil.copytree(project.path, tmp_path / "tickets/project")
    (tmp_path / "tickets/exports").mkdir()
    write_jsonl(tmp_path / "tickets/exports/day.jsonl", records(corpus()[0]))
    (tmp_path / "topicflow").mkdir()
    (tmp_path / "topicflow/.venv").symlink_to(sys.prefix)

    content = (PIPELINES / example).read_text().replace("%h", str(tmp_path))
    command = SCHEDULED_COMMAND.search(content)[1]
    bare_environment = {"HOME": str(tmp_path), "TOPICFLOW": f"{sys.executable} -m topicflow"}
    done = subprocess.run(command, shell=True, env=bare_environment, capture_output=True, text=True, check=True)

    printed = done.stdout or (tmp_path / "tickets/refresh.log").read_text()
    assert done.stderr == ""
    assert "Nothing new" in printed or '"changed": false' in printed
