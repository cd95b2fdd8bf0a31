"""What one call of `edit` asks for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from topicflow.errors import ConfigError
from topicflow.readers.values import as_text


@dataclass(frozen=True)
class NewTopic:
    """A topic to be made from a search or from some documents.

    Attributes:
        name: Its name, or "" to have it named.
        search: What its texts are about.
        documents: The ids of documents that belong in it.
        exact: Whether it gets only those documents, or those with the search's words, and no like texts.
    """

    name: str
    search: str | None = None
    documents: Sequence[str] = ()
    exact: bool = False


@dataclass(frozen=True)
class Edits:
    """The edits that make one version, in the order in which they are carried out. `Project.edit` describes them."""

    merge: Sequence[Sequence[int]] = ()
    retire: Sequence[int] = ()
    ignore: Sequence[int] = ()
    unignore: Sequence[int] = ()
    rename: Mapping[int, str] = field(default_factory=dict)
    split: Mapping[int, int | None] = field(default_factory=dict)
    new_topics: Sequence[NewTopic] = ()
    unmove: Sequence[str] = ()
    move: Mapping[str, int] = field(default_factory=dict)
    learn: bool = False

    def __post_init__(self) -> None:
        if not all(isinstance(group, Sequence) for group in self.merge):
            raise ConfigError(f"merge is {self.merge!r}. Give a list of groups, such as merge=[[3, 5]].")
        for topic_id in set(self.ignore).intersection(self.unignore):
            raise ConfigError(f"Topic {topic_id} is to be both ignored and counted. Give one of the two.")
        placed = [*self.move, *self.unmove]
        placed.extend(document_id for topic in self.new_topics for document_id in set(topic.documents))
        seen = set()
        for document_id in placed:
            if document_id in seen:
                raise ConfigError(f"The document {document_id!r} is in more than one of these edits. Give it once.")
            seen.add(document_id)

    def __bool__(self) -> bool:
        return any(getattr(self, edit.name) for edit in fields(self))

    @property
    def moves_documents(self) -> bool:
        """Whether a document may change topic."""
        return any([self.merge, self.retire, self.split, self.new_topics, self.unmove, self.move, self.learn])


@dataclass(frozen=True)
class Request:
    """A call of `edit`: some edits, or else one of the actions that make a version by themselves."""

    edits: Edits
    from_file: Path | None
    undo: bool
    forget: Sequence[str]
    name_afresh: bool
    dry_run: bool

    def __post_init__(self) -> None:
        has_edits = bool(self.edits or self.from_file)
        n_actions = sum(map(bool, [has_edits, self.undo, self.forget, self.name_afresh]))
        if not n_actions:
            raise ConfigError("There is nothing to edit. Give an edit such as --rename ID=NAME; --help lists them.")
        if n_actions > 1 and self.name_afresh:
            raise ConfigError("--name-afresh keeps the names that you gave. Make the other edits first, then give it.")
        if n_actions > 1 and self.forget:
            raise ConfigError("Erasing cannot be undone, as other edits can. Give --forget in a command of its own.")
        if n_actions > 1:
            raise ConfigError("--undo takes back the last edit. Give it in a command of its own.")
        if self.from_file and replace(self.edits, learn=False):
            raise ConfigError("--from takes its edits from the file. Give the others in a command of their own.")
        if self.dry_run and not has_edits:
            raise ConfigError("--undo, --forget and --name-afresh have no dry run. Leave --dry-run out.")


def as_document_ids(given: Any) -> list[str]:
    """Return one id, or several, as a list of strings. A number is taken as it would have been typed."""
    ids = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return list(dict.fromkeys(map(as_text, ids)))


def as_topic_ids(given: Any) -> list[int]:
    """Return one topic id, or several, as a list."""
    return [given] if isinstance(given, Integral | str) else list(dict.fromkeys(given))  # type: ignore[list-item]


def as_splits(given: Any) -> dict[int, int | None]:
    """Return the number of parts of each topic to be split, which is None where only its id is given."""
    return dict(given) if isinstance(given, Mapping) else dict.fromkeys(as_topic_ids(given))


def as_moves(given: Any) -> dict[str, int]:
    """Return a mapping, or a Series, from documents to topics with its ids as strings."""
    if not hasattr(given, "items"):
        raise ConfigError(f"move is {given!r}. Give each document's id and its topic, such as move={{'r7': 3}}.")
    return {as_text(document_id): topic_id for document_id, topic_id in given.items()}


def as_new_topics(name: str | None, search: str | None, documents: list[str], *, exact: bool) -> list[NewTopic]:
    """Return the new topic that these arguments ask for, if any."""
    has_source = search is not None or bool(documents)
    if name is None and (has_source or exact):
        raise ConfigError('--search, --document and --exact describe a new topic. Add --new-topic NAME ("" for any).')
    if name is None:
        return []
    if not has_source:
        raise ConfigError("A new topic needs texts to start from. Add --search WORDS or --document DOCUMENT.")
    return [NewTopic(" ".join(name.split()), search, documents, exact)]
