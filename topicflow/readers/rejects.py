"""Rows that cannot be used. They stop the command, or are counted and listed, as `input.bad_rows` says."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from topicflow.errors import InputError
from topicflow.notices import notify
from topicflow.readers.document import InputSettings


class Reject(NamedTuple):
    source: str
    place: str
    reason: str


class BadRow(InputError):
    """A fault in one row, or one file of a folder, after which the rest can still be read."""

    def __init__(self, source: object, place: str, reason: str) -> None:
        super().__init__(f"{source}, {place}: {reason}")
        self.reject = Reject(str(source), place, reason)


_listed: ContextVar[list[Reject] | None] = ContextVar("rejects", default=None)
_ANNOUNCED = 10


def refuse_or_skip(error: BadRow, settings: InputSettings) -> None:
    if settings.bad_rows == "stop":
        raise InputError(f"{error} To skip what cannot be used, add --set input.bad_rows=skip.") from None
    listed = _listed.get()
    if listed is None or len(listed) < _ANNOUNCED:
        notify(f"Skipped {error}")
    if listed is not None:
        listed.append(error.reject)


@contextmanager
def skippable(settings: InputSettings) -> Iterator[None]:
    try:
        yield
    except BadRow as error:
        refuse_or_skip(error, settings)


@contextmanager
def collect_rejects() -> Iterator[list[Reject]]:
    """Gather the block's skipped rows for a table. Outside such a block, each is announced."""
    listed: list[Reject] = []
    token = _listed.set(listed)
    try:
        yield listed
    finally:
        _listed.reset(token)
    if listed:
        notify(
            f"Skipped {len(listed)} unusable row(s) or file(s) in all. `topicflow export PROJECT rejected` lists them."
        )
