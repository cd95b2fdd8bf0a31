"""Bad rows: stop the command at one, or skip and list it, as `input.bad_rows` says."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from topicflow.errors import InputError
from topicflow.readers.document import InputSettings
from topicflow.support.notices import notify

# When skipped rows are gathered for a table, only this many get a notice each, so that they do not flood the terminal.
_MAX_ANNOUNCED = 10


class Reject(NamedTuple):
    """A row that was skipped: its file, its place in the file, and why."""

    source: str
    place: str
    reason: str


class BadRow(InputError):
    """A fault in one row, or one file of a folder, after which the rest can still be read."""

    def __init__(self, source: object, place: str, reason: str) -> None:
        super().__init__(f"{source}, {place}: {reason}")
        self.reject = Reject(str(source), place, reason)


# The list of the innermost `collect_rejects` block and how many of it to announce, or None outside one.
_collected_rejects: ContextVar[tuple[list[Reject], int] | None] = ContextVar("rejects", default=None)


def refuse_or_skip(error: BadRow, settings: InputSettings) -> None:
    """Raise InputError for a bad row or, if `input.bad_rows` is "skip", report it and return."""
    if settings.bad_rows == "stop":
        raise InputError(f"{error} To skip what cannot be used, add --set input.bad_rows=skip.") from None
    rejects, n_announced = _collected_rejects.get() or ([], 1)
    if len(rejects) < n_announced:
        notify(f"Skipped {error}")
    rejects.append(error.reject)


@contextmanager
def skippable(settings: InputSettings) -> Iterator[None]:
    """Pass any BadRow that the block raises to `refuse_or_skip`."""
    try:
        yield
    except BadRow as error:
        refuse_or_skip(error, settings)


@contextmanager
def collect_rejects(*, announce: bool = True) -> Iterator[list[Reject]]:
    """Gather the block's skipped rows for a table. Outside such a block, each is announced."""
    rejects: list[Reject] = []
    token = _collected_rejects.set((rejects, _MAX_ANNOUNCED if announce else 0))
    try:
        yield rejects
    finally:
        _collected_rejects.reset(token)
    if rejects and announce:
        notify(
            f"Skipped {len(rejects)} unusable row(s) or file(s) in all. `topicflow export PROJECT rejected` lists them."
        )
