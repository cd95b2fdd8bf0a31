"""Documents, passages and mentions as the page corrects them: their words, their topics now, and who placed them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from topicflow.editing import arguments
from topicflow.errors import InputError
from topicflow.models.tracking.exemplars import move_key
from topicflow.pipeline.topic_tables import read_moves
from topicflow.report.documents import without_hidden
from topicflow.report.reporter import merged_into
from topicflow.report.server.snapshot import Snapshot
from topicflow.report.wording import shortened
from topicflow.store.unsaved import Part

# Enough of a passage to judge its topic by.
_QUOTE_LENGTH = 600


def place_of(part: Part) -> str:
    """Return the string by which `Project.edit` knows a part."""
    if part.kind == "document":
        return part.id
    return arguments.place_of(part.id, part.start, part.end, part.topic)


@dataclass(frozen=True)
class Found:
    """A part as it is in one version.

    Attributes:
        part: The part. A mention has the topic that its own was merged into, if it was.
        key: The hash of its words.
        words: The start of those, as they may be shown.
        topic: Its topic, or None if it has none, as for words that are no mention.
        is_placed: Whether the user has moved or confirmed it.
    """

    part: Part
    key: str
    words: str
    topic: int | None
    is_placed: bool

    def for_the_page(self) -> dict[str, Any]:
        """Return what the page shows of it."""
        return {"part": self.part.as_json(), "words": self.words, "topic": self.topic}


class PartFinder:
    """Looks parts up in one version."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._catalogue = snapshot.catalogue
        self._successors = {it.id: it.id for it in snapshot.manifest.live_topics} | merged_into(snapshot.reporter.data)
        self._moves = read_moves(snapshot.tables.folder, snapshot.manifest.tables)
        self._moved_keys = {move.key for move in self._moves if move.kind != "mention"}
        self._moved_mentions = {(move.id, move.topic) for move in self._moves if move.kind == "mention"}

    def find(self, parts: Collection[Part]) -> dict[Part, Found]:
        """Look up each of these parts whose document the version has."""
        rows = self._catalogue.rows_of([part.id for part in parts])
        texts = self._stored_values(rows.values(), "rows", "text")
        return {part: self._found(part, rows[part.id], texts[rows[part.id]]) for part in parts if part.id in rows}

    def placed(self) -> list[Part]:
        """Return every part that the user has moved or confirmed."""
        parts = [Part(id=id_) for id_ in self._moved_ids("document")]
        for id_, row in self._catalogue.rows_of(self._moved_ids("passage")).items():
            parts += [Part(id=id_, kind="passage", start=it["start"], end=it["end"]) for it in self._segments(row)]
        for id_, row in self._catalogue.rows_of(self._moved_ids("mention")).items():
            for it in self._catalogue.mentions_of(row):
                parts.append(Part(id=id_, kind="mention", start=it["start"], end=it["end"], topic=it["topic"]))
        return [part for part, found in self.find(parts).items() if found.is_placed]

    def widened(self, part: Part) -> Part:
        """Widen words that the user selected to whole sentences, or for a mention, to whole clauses."""
        row = self._catalogue.rows_of([part.id]).get(part.id)
        if row is None:
            return part
        if part.kind == "mention":
            starts, ends = (self._stored_values([row], "clauses", f"clause_{edge}")[row] for edge in ("starts", "ends"))
            units = list(zip(starts, ends, strict=True))
        else:
            units = list(pairwise([*self.sentence_starts(part.id), self._segments(row)[-1]["end"]]))
        touched = [(start, end) for start, end in units if start < part.end and end > part.start]
        if not touched:
            raise InputError("Those words have no say in any topic. Select others.")
        return part.model_copy(update={"start": touched[0][0], "end": touched[-1][1]})

    def sentence_starts(self, document_id: str) -> list[int]:
        """Return the offsets in a document at which a passage may start."""
        rows = self._catalogue.rows_of([document_id]).values()
        if not rows or "embed" not in self.snapshot.manifest.shards[0].stages:
            return []
        (starts,) = self._stored_values(rows, "embed", "piece_starts").values()
        return starts

    def successor(self, topic: int) -> int | None:
        """Return a topic if it is live, or else the live one that it was merged into, if any."""
        return self._successors.get(topic)

    def _moved_ids(self, kind: str) -> list[str]:
        return list(dict.fromkeys(move.id for move in self._moves if move.kind == kind))

    def _found(self, part: Part, row: int, stored_text: str) -> Found:
        catalogue = self._catalogue
        start, end = (0, len(stored_text)) if part.kind == "document" else (part.start, part.end)
        key = move_key(stored_text[start:end])
        if part.topic is not None and (successor := self.successor(part.topic)) is not None:
            part = part.model_copy(update={"topic": successor})
        words = ""
        if self.snapshot.with_text:
            text = without_hidden(catalogue.inputs["text"][row].as_py(), catalogue.hidden_spans(row), start, end)
            words = shortened(text, _QUOTE_LENGTH)
        # A mention may be of several clauses, each with a move of its own.
        is_placed = (part.id, part.topic) in self._moved_mentions if part.kind == "mention" else key in self._moved_keys
        return Found(part, key.hex(), words, self._topic_of(part, row), is_placed)

    def _topic_of(self, part: Part, row: int) -> int | None:
        if part.kind == "document":
            return self._catalogue.results["topic"][row].as_py()
        if part.kind == "passage":
            return next((segment["topic"] for segment in self._segments(row) if segment["end"] > part.start), None)
        topics = [mention["topic"] for mention in self._catalogue.mentions_of(row) if mention["start"] == part.start]
        return next((topic for topic in topics if part.topic in (None, topic)), None)

    def _segments(self, row: int) -> list[dict]:
        return self._catalogue.results["segments"][row].as_py()

    def _stored_values(self, rows: Iterable[int], stage: str, column: str) -> dict[int, Any]:
        """Read a column for some rows, from the "rows" or a stage's results. Unlike the catalogue, it is not masked."""
        wanted = np.fromiter(rows, int)
        values: dict[int, Any] = {}
        for shard, first in zip(self.snapshot.manifest.shards, self._catalogue.first_rows, strict=False):
            own = wanted[(wanted >= first) & (wanted < first + shard.size)]
            if len(own):
                table = self._catalogue.folder.read_table(
                    shard.rows if stage == "rows" else shard.stages[stage], [column]
                )
                values.update(zip(own.tolist(), table[column].take(own - first).to_pylist(), strict=True))
        return values
