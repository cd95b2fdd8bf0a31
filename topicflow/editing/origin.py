"""The origin of an edited file: the kept version that it was exported from, and what each of its rows was there."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from topicflow.editing.arguments import place_of
from topicflow.editing.sheet import DocumentRow, Sheet, as_topic_id, without_escape
from topicflow.errors import DamageError
from topicflow.exports.tables import Tables
from topicflow.pipeline.topic_tables import MoveKind
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

# Users change topics and names, and leave scores alone, so a row's score outweighs the other two together.
_SCORE_WEIGHT = 3

# Once a row with one changed cell has been fed in, it agrees as well with the versions after. This breaks the tie,
# so that feeding it again does not move the document back.
_FED_BEFORE_WEIGHT = 0.5

# That a row is of the right table outweighs its score, topic and name together.
_KIND_WEIGHT = _SCORE_WEIGHT + 3


class Assigned(NamedTuple):
    """The topic and score of a document, a passage or a mention in some version, and where it is."""

    topic: int | None
    score: float | None
    kind: MoveKind
    id: str
    start: int = 0
    end: int | None = None


@dataclass(frozen=True)
class Version:
    """The names of a version's live topics, and what it gave each text.

    Attributes:
        names: By topic id.
        texts: By place: every document, and the passages and mentions of those that a file may need them of.
        parts: The places of those passages and mentions, by their document.
        sizes: How many documents, passages and mentions each topic has, by kind and topic.
    """

    names: dict[int, str]
    texts: dict[str, Assigned]
    parts: dict[str, list[str]]
    sizes: Counter[tuple[str, int | None]]

    def rows_by_place(self, sheet: Sheet) -> Iterator[DocumentRow]:
        """Yield a file's rows with their place as their `id`. Each takes the likeliest mention of its span."""
        names = set(self.names.values())
        by_span = defaultdict(list)
        for row in sheet.documents:
            row = replace(row, id=without_escape(row.id, self.texts), name=without_escape(row.name, names))
            if row.span:
                by_span[row.id, row.span].append(row)
            else:
                yield row
        for (document_id, span), rows in by_span.items():
            bare = f"{document_id}@{span}"
            places = [
                place for place in self.parts.get(document_id, ()) if place.rsplit("#", 1)[0] == bare or place == bare
            ]
            pairs = [(row, place) for row in rows for place in places]
            pairs.sort(key=lambda pair: -self._likeness(pair[0], pair[1], sheet))
            found: dict[str, str] = {}
            for row, place in pairs:
                if row.place not in found and place not in found.values():
                    found[row.place] = place
            yield from (replace(row, id=found.get(row.place, places[0] if places else bare)) for row in rows)

    def agreement(self, row: DocumentRow, place: str, sheet: Sheet) -> float:
        """Count a row's topic, name and score that match those of a place, by weight."""
        assigned = self.texts.get(place)
        if assigned is None or assigned.topic is None:
            return 0
        has_score = row.score is not None and not has_other_score(row, assigned, sheet)
        matches = [as_topic_id(row.topic) == assigned.topic, row.name == self.names[assigned.topic]]
        return sum(matches) + _SCORE_WEIGHT * has_score

    def _likeness(self, row: DocumentRow, place: str, sheet: Sheet) -> float:
        """The same words may be a segment and a mention, and then the row's table says which is meant."""
        is_of_its_kind = row.has_sentiment == (self.texts[place].kind == "mention")
        return self.agreement(row, place, sheet) + _KIND_WEIGHT * is_of_its_kind


def read_version(folder: ProjectFolder, manifest: Manifest, sheet: Sheet) -> Version:
    """Read a version's topic names, and the topics and scores that a file's rows may refer to."""
    divided = {id_ for row in sheet.documents if row.span or row.checked for id_ in (row.id, row.id.removeprefix("'"))}
    tables = Tables(folder, manifest)
    texts = {}
    parts = {}
    sizes: Counter[tuple[str, int | None]] = Counter()
    for shard in manifest.shards:
        ids = folder.read_table(shard.rows, ["id"])["id"].to_pylist()
        results = tables.results(shard, ["topic", "score"]).to_pydict()
        for row in shard.live_rows():
            texts[ids[row]] = Assigned(results["topic"][row], results["score"][row], "document", ids[row])
            sizes["document", results["topic"][row]] += 1
        if divided:
            listed = tables.results(shard, ["segments", "mentions"]).take(shard.live_rows()).to_pylist()
            for row, lists in zip(shard.live_rows(), listed, strict=True):
                own = dict(_parts(ids[row], lists["segments"], lists["mentions"]))
                sizes.update((part.kind, part.topic) for part in own.values())
                if ids[row] in divided:
                    texts.update(own)
                    parts[ids[row]] = list(own)
    return Version(_topic_names(manifest), texts, parts, sizes)


def _parts(document_id: str, segments: list[dict], mentions: list[dict]) -> Iterator[tuple[str, Assigned]]:
    for part in segments:
        span = (part["start"], part["end"])
        yield place_of(document_id, *span), Assigned(part["topic"], part["score"], "passage", document_id, *span)
    for part in mentions:
        span = (part["start"], part["end"])
        assigned = Assigned(part["topic"], part["score"], "mention", document_id, *span)
        yield place_of(document_id, *span, part["topic"]), assigned


def _topic_names(manifest: Manifest) -> dict[int, str]:
    return {topic.id: topic.name for topic in manifest.live_topics}


def find_origin(folder: ProjectFolder, current: Manifest, now: Version, sheet: Sheet) -> Version:
    """Return the kept version that agrees with the most cells of a file; of equals, the newest."""
    best = now
    best_agreement = _agreement(now, now, sheet)
    version = now
    shards = current.shards
    for manifest in reversed(folder.versions.readable()):
        if manifest.shards != shards:
            try:
                version = read_version(folder, manifest, sheet)
            except DamageError:
                continue
            shards = manifest.shards
        elif _topic_names(manifest) != version.names:
            version = replace(version, names=_topic_names(manifest))
        else:
            continue
        agreement = _agreement(version, now, sheet)
        if agreement > best_agreement:
            best = version
            best_agreement = agreement
    return best


def _agreement(version: Version, now: Version, sheet: Sheet) -> float:
    """Count the file's topics, names and scores that match a version, by weight."""
    names = set(version.names.values())
    agreement = 0.0
    for topic_row in sheet.topics:
        topic_id = as_topic_id(topic_row.topic)
        if topic_id in version.names and version.names[topic_id] == without_escape(topic_row.name, names):
            agreement += 1
    for row in version.rows_by_place(sheet):
        assigned = version.texts.get(row.id)
        if assigned is None or assigned.topic is None:
            continue
        agreement += version.agreement(row, row.id, sheet)
        has_one_changed_cell = (as_topic_id(row.topic) == assigned.topic) != (row.name == version.names[assigned.topic])
        has_moved_since = (
            now.texts[row.id].topic != assigned.topic if row.id in now.texts else assigned.kind == "mention"
        )
        if has_moved_since and has_one_changed_cell and row.topic and row.name:
            agreement += _FED_BEFORE_WEIGHT
    return agreement


def has_other_score(row: DocumentRow, assigned: Assigned, sheet: Sheet) -> bool:
    """Return whether a row has a score, and that is not the one that was assigned."""
    if row.score is None:
        return False
    return assigned.score is None or abs(row.score - assigned.score) > sheet.score_precision
