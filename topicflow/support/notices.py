"""Notices for the user: detected columns, fallbacks, anything skipped.

They go to the `topicflow` logger, which is silent until someone listens.
"""

import inspect
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from topicflow.support.messages import escape_controls, redact

logger = logging.getLogger("topicflow")
logger.addHandler(logging.NullHandler())

# The list that the innermost `collect_notices` block is filling, if any.
_collected: ContextVar[list[str] | None] = ContextVar("notices", default=None)

# True inside `without_notices`.
_muted = ContextVar("muted", default=False)


def notify(message: str) -> None:
    """Log a notice for the user. Inside `collect_notices`, it is also gathered, and repeats are left out."""
    if _muted.get():
        return
    message = escape_controls(redact(message))
    collected = _collected.get()
    if collected is not None:
        if message in collected:
            return
        collected.append(message)
    logger.warning("%s", message)


def warn(message: str) -> None:
    """Give a notice of a likely mistake in the calling program, and a warning that points to its line."""
    notify(message)
    level = 1
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "topicflow":
        level += 1
        frame = frame.f_back
    warnings.warn(escape_controls(redact(message)), UserWarning, stacklevel=level)


@contextmanager
def without_notices() -> Iterator[None]:
    """Silence the block's notices. This is for work that the user did not ask for, where advice would only puzzle."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """Gather the block's notices, each once, so that they can be saved with its result."""
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)
