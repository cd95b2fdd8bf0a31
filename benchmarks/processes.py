"""Timing whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from topicflow.files import cache_folder


class Usage(NamedTuple):
    seconds: float
    megabytes: int
    output: str


def measured(*arguments, cache=None):
    """Run Python with these arguments, and with this folder as topicflow's cache."""
    environment = os.environ | ({"TOPICFLOW_CACHE": str(cache)} if cache else {})
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        output.seek(0)
        if status:
            sys.exit(output.read())
        return Usage(seconds, usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10), output.read())


def cache_without_vectors(parent):
    """A new cache that shares the exported encoders."""
    cache = Path(tempfile.mkdtemp(dir=parent))
    (cache / "encoders").symlink_to(cache_folder("encoders"))
    return cache
