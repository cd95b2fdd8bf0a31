"""Running a parser in a process of its own, with limits on its memory and processor time.

A few kilobytes of PDF can ask for gigabytes, in more ways than can be checked for one by one.
"""

import os
import subprocess
import sys
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any

# How often the process is measured. A parser can take tens of megabytes in this time.
_POLL_SECONDS = 0.05


class ParserError(Exception):
    """The parser failed, or passed a limit. The message says which."""


def run_isolated(module: str, arguments: list[str], content: bytes, *, max_bytes: int, max_seconds: int) -> bytes:
    """Run a module of this package with `content` as its standard input, and return its standard output."""
    # The child finds the packages where this process did, and not in the working folder.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-m", module, *arguments]
    with TemporaryFile() as source:
        source.write(content)
        source.seek(0)
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=source, stdout=pipe, stderr=pipe, env=environment) as process:
            try:
                output, errors = _wait_within_limits(process, max_bytes, max_seconds)
            finally:
                process.kill()
    if process.returncode != 0:
        last_line = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise ParserError(last_line or f"exit status {process.returncode}")
    return output


def _wait_within_limits(process: subprocess.Popen, max_bytes: int, max_seconds: int) -> tuple[bytes, bytes]:
    """Return what the process wrote once it has ended, or raise ParserError as soon as it passes a limit."""
    import psutil

    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_POLL_SECONDS)
        with suppress(psutil.NoSuchProcess):
            worker = _working_process(psutil.Process(process.pid))
            if worker.memory_info().rss > max_bytes:
                raise ParserError(f"it needs more than the limit of {max_bytes // 1_000_000:,} MB of memory")
            if worker.cpu_times().user > max_seconds:
                raise ParserError(f"it needs more than the limit of {max_seconds:,} seconds")


def _working_process(started: Any) -> Any:
    """Return the process that does the work. On Windows, a virtual environment's Python only launches another."""
    children = started.children() if os.name == "nt" else []
    return children[0] if children else started
