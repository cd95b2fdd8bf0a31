"""What the names in a changed file stand for: a topic, a topic's new name, or a new topic."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Sequence

from topicflow.commands.edit.from_file.origin import Version
from topicflow.commands.edit.from_file.sheet import DocumentRow, TopicRow, as_topic_id, without_escape

# A new name this much like a topic's, by difflib's ratio, is more likely a slip than a new topic.
_LIKELY_MISSPELLING = 0.9


class Conflict(Exception):
    """A row that cannot be carried out. Its message says why, and what to do."""


def name_key(name: str) -> str:
    """Return a name in the form in which names are compared."""
    return " ".join(name.split()).casefold()


class Names:
    """The names of the topics as a file leaves them.

    Attributes:
        renamed: The new name of each topic that the file renames.
    """

    def __init__(self, origin: Version, now: Version) -> None:
        self.renamed: dict[int, str] = {}
        self._origin = origin
        self._now = now
        self._known = {*origin.names.values(), *now.names.values()}
        self._topic_of_key = {name_key(name): topic for topic, name in [*now.names.items(), *origin.names.items()]}

    def as_typed(self, cell: str) -> str:
        """Return a cell's name as the user means it."""
        return " ".join(without_escape(cell, self._known).split())

    def topic_named(self, name: str) -> int | None:
        """Return the topic that has this name, had it at the export, or gets it from the file."""
        return self._topic_of_key.get(name_key(name))

    def check_is_no_slip(self, name: str) -> None:
        """Refuse the name of a new topic if it is nearly that of another."""
        for key in difflib.get_close_matches(name_key(name), self._topic_of_key, 1, _LIKELY_MISSPELLING):
            raise Conflict(
                f"no topic is named {name!r}, but topic {self._topic_of_key[key]} nearly is. "
                "Spell it as that one is, or give the new topic a name of its own."
            )

    def read_topic_row(self, row: TopicRow) -> None:
        """Note the rename in a row of the table of topics, if it has one."""
        topic_id = as_topic_id(row.topic)
        if topic_id is None or topic_id not in self._origin.names:
            raise Conflict(f"there is no topic {row.topic!r}. Export the file again, and change only the names.")
        name = self.as_typed(row.name)
        if name == self._origin.names[topic_id]:
            return
        if not name:
            raise Conflict(f"the name of topic {topic_id} is empty. Give one.")
        if topic_id not in self._now.names:
            raise Conflict(f"topic {topic_id} has ended since the export. Export the file again.")
        if self.renamed.setdefault(topic_id, name) != name:
            raise Conflict(f"topic {topic_id} is named {self.renamed[topic_id]!r} in another row. Give it one name.")
        self._topic_of_key.setdefault(name_key(name), topic_id)

    def read_document_rows(self, rows: Sequence[DocumentRow]) -> None:
        """Note the renames in a table of documents: most of a topic's rows are there, all with one new name."""
        sizes = Counter(assigned.topic for assigned in self._origin.documents.values())
        names_by_topic: dict[int, list[str]] = defaultdict(list)
        for row in rows:
            assigned = self._origin.documents.get(row.id)
            stays = assigned and (not row.topic or as_topic_id(row.topic) == assigned.topic)
            if assigned and assigned.topic is not None and stays and row.name:
                name = self.as_typed(row.name)
                if self.topic_named(name) in (None, assigned.topic):
                    names_by_topic[assigned.topic].append(name)

        for topic_id, names in names_by_topic.items():
            name = names[0]
            has_one_new_name = len(set(names)) == 1 and name != self._origin.names[topic_id]
            is_free = self.topic_named(name) in (None, topic_id) and topic_id in self._now.names
            if has_one_new_name and is_free and 2 * len(names) > sizes[topic_id]:
                name = self.renamed.setdefault(topic_id, name)
                self._topic_of_key[name_key(name)] = topic_id
