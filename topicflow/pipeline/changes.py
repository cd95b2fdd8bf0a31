"""The record of one change to a topic."""

from collections.abc import Sequence
from typing import NamedTuple


class Change(NamedTuple):
    """An entry in the topics' log.

    Attributes:
        change: What happened, such as "born", "split", "merged", "retired" or "renamed".
        topic: The id of the topic that it happened to.
        related: The topic that this one was split from, or merged into.
        detail: A few words for the reader.
    """

    change: str
    topic: int
    related: Sequence[int] = ()
    detail: str = ""
