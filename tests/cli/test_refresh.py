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
