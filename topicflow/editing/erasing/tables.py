"""Erase documents from a version's tables: their rows by id, and any wording that only they had."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.editing.erasing.documents import Documents
from topicflow.editing.erasing.wording import ErasedWording, words_of
from topicflow.pipeline import topic_tables
from topicflow.pipeline.corpus import FILE_LOG
from topicflow.pipeline.junk_topics import NON_ANSWERS_NAME
from topicflow.pipeline.topic_tables import (
    ADDED_TEXTS,
    ADDED_TOPICS,
    EXEMPLARS,
    FITTED_TEXTS,
    FIXED_PASSAGES,
    MOVED_TEXTS,
    WORD_FREQUENCIES,
)
from topicflow.store.manifest import Topic
from topicflow.text.cleaning.junk import NON_ANSWERS
from topicflow.text.vocabulary import ERASED

# The kinds under which the tables that a manifest does not list by kind are known here.
BOILERPLATE = "boilerplate"
MOVE_LOG = "move-log"

# The tables whose rows are about a text, and so pass to a remaining document with the same one.
_OF_A_TEXT = {FITTED_TEXTS, ADDED_TEXTS, MOVED_TEXTS, EXEMPLARS, FIXED_PASSAGES}

# As many as a name that is made of keywords usually has.
_KEYWORDS_IN_A_NAME = 3

# The names in a change's detail: "was NAME", and "from 3 (NAME) and 4 (NAME)".
_NAME_IN_A_DETAIL = re.compile(r"(?<=\bwas ).+|(?<=\d \().+?(?=\)(?: and \d|$))")
# A message gives every name, id and value in quotation marks.
_QUOTED_IN_A_MESSAGE = re.compile(r"""(?<!\w)(['"])(.+?)\1(?!\w)""")

# It gives files bare.
_FILE_IN_A_MESSAGE = re.compile(r"(?<!\S)\S+\.\w+")

# These are known without any document, and a rule goes on taking them.
_USUAL_NON_ANSWERS = set(map(words_of, NON_ANSWERS))


@dataclass(frozen=True)
class TableEraser:
    """Erases documents and their wording from stored tables, topics and notices.

    Attributes:
        documents: The erased and the remaining documents.
        wording: What only the erased ones said.
        user_names: The topics' names that are the user's own words, and stay.
        lost_groups: The names of the groups of `--from-column` that have no row left.
    """

    documents: Documents
    wording: ErasedWording
    user_names: Collection[str]
    lost_groups: Collection[str]

    def without_rows(self, kind: str, table: pa.Table) -> pa.Table:
        """Return a table without each row, and each item of a list, whose `id` is an erased document's."""
        if kind == FILE_LOG:
            return self._file_log(table)
        if has_ids(table):
            is_theirs = pc.is_in(table["id"], self.documents.id_array.cast(table["id"].type))
            if pc.any(is_theirs).as_py():
                table = self._without_ids(kind, table)
        for position, field in enumerate(table.schema):
            items = field.type.value_type if pa.types.is_list(field.type) else pa.null()
            if pa.types.is_struct(items) and "id" in items.names:
                lists = table[position].to_pylist()
                kept = [it and [item for item in it if item["id"] not in self.documents.ids] for it in lists]
                table = table.set_column(position, field, pa.array(kept, field.type))
        return table

    def without_wording(self, kind: str, table: pa.Table) -> pa.Table:
        """Return a table without the wording that only erased documents had."""
        erasers: dict[str, Callable[[dict], dict | None]] = {
            "descriptions": self._description,
            "changes": self._change,
            "rejected": lambda row: row | {"reason": self.message(row["reason"])},
            ADDED_TOPICS: self._added_topic,
            WORD_FREQUENCIES: lambda row: None if self.wording.has_term(row["word"]) else row,
            BOILERPLATE: self._boilerplate,
        }
        if kind not in erasers:
            return table
        rows = table.to_pylist()
        erased = [row for row in map(erasers[kind], rows) if row]
        return table if erased == rows else pa.Table.from_pylist(erased, table.schema)

    def topic(self, topic: Topic, keywords: list[str]) -> Topic:
        """Return a topic without such wording. One that loses its name is called by its keywords."""
        fields: dict[str, str | None] = {}
        if self.must_go(topic.name):
            fields["name"] = _plain_name("topic", topic.id, keywords)
        if self.wording.is_in(topic.description):
            fields["description"] = ""
        if topic.guide in self.lost_groups:
            fields["guide"] = None
        return topic.model_copy(update=fields)

    def must_go(self, name: str) -> bool:
        """Tell whether a name could have come only from erased documents."""
        if name in self.lost_groups:
            return True
        return name != NON_ANSWERS_NAME and self.wording.is_in(name) and name not in self.user_names

    def message(self, text: str) -> str:
        """Return a notice, or the reason for skipping a row, without the erased ids and wording that it quotes."""

        def replacement(quote: re.Match[str]) -> str:
            return ERASED if quote[2] in self.documents.ids or self.must_go(quote[2]) else quote[0]

        text = _QUOTED_IN_A_MESSAGE.sub(replacement, text)
        return _FILE_IN_A_MESSAGE.sub(lambda file: ERASED if self._is_erased_file(file[0]) else file[0], text)

    def _is_erased_file(self, path: str) -> bool:
        """The id of a file that is one document is the end of its path."""
        parts = re.split(r"[/\\]", path)
        return any("/".join(parts[start:]) in self.documents.ids for start in range(len(parts)) if "." in parts[-1])

    def _without_ids(self, kind: str, table: pa.Table) -> pa.Table:
        ids = table["id"].to_pylist()
        if kind in _OF_A_TEXT:
            ids = [self.documents.duplicates.get(row_id, row_id) for row_id in ids]
            table = table.set_column(table.column_names.index("id"), table.field("id"), pa.array(ids, table["id"].type))
        is_erased = np.array([row_id in self.documents.ids for row_id in ids])
        if kind in (FITTED_TEXTS, ADDED_TEXTS):
            return topic_tables.without_texts(table, is_erased)
        return table.filter(~is_erased)

    def _file_log(self, table: pa.Table) -> pa.Table:
        """A file that has lost rows no longer counts as read, so that it can give a pruned one again."""
        rows = []
        for row in table.to_pylist():
            ids = [row_id for row_id in row["ids"] if row_id not in self.documents.ids]
            entry = json.loads(row["entry"]) if row["entry"] else None
            if entry and not ids and self._is_erased_file(entry["path"]):
                continue
            if entry and ids != row["ids"]:
                row["entry"] = json.dumps(entry | {"state": None})
            rows.append(row | {"ids": ids})
        return pa.Table.from_pylist(rows, table.schema)

    def _description(self, row: dict) -> dict:
        row = dict(row)
        for column in ("keywords", "negative_keywords", "words", "candidates"):
            if row.get(column):
                row[column] = [phrase for phrase in row[column] if not self.wording.is_in(phrase)]
        if self.must_go(row["name"] or ""):
            row["name"] = _plain_name(row["level"], row["id"], row["keywords"] or [])
        return row

    def _change(self, row: dict) -> dict:
        name = f"Topic {row['topic']}" if self.must_go(row["name"]) else row["name"]
        detail = _NAME_IN_A_DETAIL.sub(lambda old: ERASED if self.must_go(old[0]) else old[0], row["detail"])
        return row | {"name": name, "detail": detail}

    def _added_topic(self, row: dict) -> dict:
        if not row.get("wordings"):
            # Each word has a weight, and so must keep its place.
            return row | {"words": [ERASED if self.wording.has_term(word) else word for word in row["words"]]}
        wordings = [
            wording
            for wording in row["wordings"]
            if words_of(wording) in _USUAL_NON_ANSWERS or not self.wording.has_template(wording)
        ]
        return row | {
            # With no wording at all, it would no longer be known for a junk topic.
            "wordings": wordings or [ERASED],
            "words": [word for word in row["words"] if not self.wording.is_in(word)],
            "name": "" if self.must_go(row["name"]) else row["name"],
        }

    def _boilerplate(self, row: dict) -> dict | None:
        """The copy that is shown of a sentence may have its writer's name or number, which the key has not."""
        is_copy_theirs = self.wording.is_in(row["text"])
        if self.wording.has_template(row["key"]):
            return None
        return row | {"text": row["key"]} if is_copy_theirs else row


def has_ids(table: pa.Table) -> bool:
    """Tell whether each row of a table names a document. In some tables, `id` is a topic's number."""
    return "id" in table.column_names and table["id"].type in (pa.string(), pa.large_string())


def _plain_name(level: str, number: int, keywords: list[str]) -> str:
    return ", ".join(keywords[:_KEYWORDS_IN_A_NAME]).capitalize() or f"{level.capitalize()} {number}"
