"""Timing whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from topicflow.support.files import cache_folder

# Peak memory is reported in bytes on macOS, and in kilobytes on Linux.
MEMORY_UNITS_PER_MEGABYTE = 1024**2 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Usage:
    """A finished process's wall-clock time, its peak memory, and all that it printed."""

    seconds: float
    megabytes: int
    output: str


def measured(*arguments, cache=None):
    """Run Python with these arguments, and with this folder as topicflow's cache. Exit with its output if it fails."""
    environment = dict(os.environ)
    if cache:
        environment["TOPICFLOW_CACHE"] = str(cache)
    command = [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        # Unlike Popen.wait, this gives the child's peak memory. Popen must then be told that the child has ended.
        _, status, resources = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = status
        output.seek(0)
        printed = output.read()
    if status:
        sys.exit(printed)
    return Usage(seconds, resources.ru_maxrss // MEMORY_UNITS_PER_MEGABYTE, printed)


def cache_without_vectors(parent):
    """Make a new cache that shares the exported encoders, so that embedding is timed and exporting is not."""
    cache = Path(tempfile.mkdtemp(dir=parent))
    (cache / "encoders").symlink_to(cache_folder("encoders"))
    return cache
