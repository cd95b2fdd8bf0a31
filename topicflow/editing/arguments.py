"""Normalise the arguments of `edit`, and refuse those that contradict one another."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from topicflow.errors import ConfigError
from topicflow.readers.document import as_text


@dataclass(frozen=True)
class NewTopic:
    """A topic to be made from a search or from some documents.

    Attributes:
        name: Its name, or "" to have it named.
        search: What its texts are about.
        documents: The places of documents, passages or mentions that belong in it.
        exact: Whether it gets only those, or the texts with the search's words, and no like texts.
        within: The places in which the search looks, if not everywhere.
    """

    name: str
    search: str | None = None
    documents: Sequence[str] = ()
    exact: bool = False
    within: Sequence[str] = ()


def as_document_ids(argument: Any) -> list[str]:
    """Return one id, or several, as a list of strings. A number is taken as it would have been typed."""
    ids = argument if isinstance(argument, Iterable) and not isinstance(argument, str) else [argument]
    return list(dict.fromkeys(map(as_text, ids)))


def as_places(argument: Any) -> list[str]:
    """Return one place, several, or the rows of a frame of documents, segments or mentions, as a list of strings."""
    if not hasattr(argument, "columns"):
        return as_document_ids(argument)
    if "id" not in argument.columns:
        raise ConfigError("The frame has no column `id`. Give rows of documents, segments or mentions.")
    if not {"start", "end"} <= set(argument.columns):
        return as_document_ids(argument["id"])
    rows = argument.dropna(subset=["id", "start", "end"]).to_dict("records")
    return [
        place_of(as_text(row["id"]), int(row["start"]), int(row["end"]), row["topic"] if "sentiment" in row else None)
        for row in rows
    ]


def place_of(document_id: str, start: int, end: int, topic: int | None = None) -> str:
    """Write the place of a passage, or with a `topic`, of a mention. `places.py` reads it."""
    return f"{document_id}@{start}-{end}" + ("" if topic is None else f"#{topic}")


def as_shifts(argument: Any) -> dict[str, int]:
    """Return a mapping from the places of boundaries to their new offsets."""
    if not (hasattr(argument, "items") and all(isinstance(offset, Integral) for _, offset in argument.items())):
        raise ConfigError(f"shift_boundary is {argument!r}. Give places and new offsets, such as {{'r7@1200': 1350}}.")
    return {as_text(place): int(offset) for place, offset in argument.items()}


def as_topic_ids(argument: Any) -> list[int]:
    """Return one topic id, or several, as a list."""
    return [argument] if isinstance(argument, Integral | str) else list(dict.fromkeys(argument))  # type: ignore[list-item]


def as_groups(argument: Any) -> list[Sequence[int]]:
    """Return the groups of topics to be merged, as a list."""
    groups = list(argument)
    if not all(isinstance(group, Sequence) for group in groups):
        raise ConfigError(f"merge is {argument!r}. Give a list of groups, such as merge=[[3, 5]].")
    return groups


def as_splits(argument: Any) -> dict[int, int | None]:
    """Return the number of parts of each topic to be split, which is None where only its id is argument."""
    return dict(argument) if isinstance(argument, Mapping) else dict.fromkeys(as_topic_ids(argument))


def as_moves(argument: Any) -> dict[str, int]:
    """Return a mapping, or a Series, from places to topics with its places as strings."""
    if not hasattr(argument, "items"):
        raise ConfigError(f"move is {argument!r}. Give each document's id and its topic, such as move={{'r7': 3}}.")
    return {as_text(document_id): topic_id for document_id, topic_id in argument.items()}


def as_new_topics(
    name: str | None, search: str | None, documents: list[str], within: list[str], *, exact: bool
) -> list[NewTopic]:
    """Return the new topic that these arguments ask for, if any."""
    has_source = search is not None or bool(documents)
    if name is None and (has_source or exact):
        raise ConfigError('--search, --document and --exact describe a new topic. Add --new-topic NAME ("" for any).')
    if within and search is None:
        raise ConfigError("`within` says where a search looks. Add search=WORDS, or give the places as `documents`.")
    if name is None:
        return []
    if not has_source:
        raise ConfigError("A new topic needs texts to start from. Add --search WORDS or --document DOCUMENT.")
    return [NewTopic(" ".join(name.split()), search, documents, exact, within)]


def check_no_conflict(edits: Mapping[str, Any]) -> None:
    """Refuse edits that contradict one another, such as moving and unmoving one document."""
    for topic_id in set(edits.get("ignore", ())).intersection(edits.get("unignore", ())):
        raise ConfigError(f"Topic {topic_id} is to be both ignored and counted. Give one of the two.")
    placed = Counter([*edits.get("move", ()), *edits.get("unmove", ())])
    for topic in edits.get("new_topic", ()):
        placed.update(topic.documents)
    for document_id, count in placed.items():
        if count > 1:
            raise ConfigError(f"The document {document_id!r} is in more than one of these edits. Give it once.")
