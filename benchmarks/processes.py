"""Timing whole processes."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from topicflow.support.files import cache_folder

# Peak memory is reported in bytes on macOS, and in kilobytes on Linux.
MEMORY_UNITS_PER_MEGABYTE = 1024**2 if sys.platform == "darwin" else 1024

# A process inherits its parent's peak memory, so the one that is measured needs a small parent.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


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
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, peak = done.stdout.split()
    return Usage(float(seconds), int(peak) // MEMORY_UNITS_PER_MEGABYTE, done.stderr)


def cache_without_vectors(parent):
    """Make a new cache that shares the exported encoders, so that embedding is timed and exporting is not."""
    cache = Path(tempfile.mkdtemp(dir=parent))
    (cache / "encoders").symlink_to(cache_folder("encoders"))
    return cache
