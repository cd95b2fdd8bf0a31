"""What an edit does, found by comparing two versions: what moves and where to, with samples, and the new topics."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from topicflow.editing.places import overlap
from topicflow.exports.tables import Tables
from topicflow.models.tracking.exemplars import move_key
from topicflow.pipeline.corpus import Corpus, rows_of_values
from topicflow.pipeline.passages import excerpt
from topicflow.pipeline.topic_tables import read_moves
from topicflow.report.wording import counted
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard
from topicflow.support.notices import notify

_RESULTS = ["topic", "score", "segments", "mentions"]

# What is counted, by the project's unit, which comes first.
_UNITS = {
    "document": ("documents", "passages", "mentions"),
    "segment": ("passages", "documents", "mentions"),
    "clause": ("mentions", "passages", "documents"),
}

# By difflib's ratio. Two letters swapped in a word of five come to 0.8.
_NEAR_NAME = 0.75


class _Text(NamedTuple):
    """A text that moves. These sort by their score in the topic that they go to."""

    score: float
    shard: int
    row: int
    start: int
    end: int | None


# What kind of text moves, from which topic and to which. None is where a mention comes from or goes to.
_Route = tuple[str, int | None, int | None]


def describe_edit(folder: ProjectFolder, before: Manifest, after: Manifest, *, dry_run: bool) -> dict[str, Any]:
    """Return the fields of an edit's summary that say what it does, and give notice of what may be a slip."""
    tables = Tables(folder, after)
    routes = _routes(Tables(folder, before), tables)
    units = _UNITS[after.resolved.unit]
    old_names: dict[int | None, str] = {topic.id: topic.name for topic in before.live_topics}
    names: dict[int | None, str] = {topic.id: topic.name for topic in after.live_topics}
    totals: Counter[str] = Counter()
    movements = []
    for route in sorted(routes, key=lambda route: (units.index(route[0]), -len(routes[route]), str(route))):
        unit, source, target = route
        totals[unit] += len(routes[route])
        ends = {"from": source, "to": target, "from_name": old_names.get(source), "to_name": names.get(target)}
        movements.append({"unit": unit, **ends, "count": len(routes[route]), "samples": _samples(routes[route])})
    _fill_in_samples(tables, movements)

    new_topics = _new_topics(before, after)
    hidden = _into_ignored(tables, before, routes)
    for topic in new_topics:
        if near := topic["near"]:
            notify(f"{topic['name']!r} is a new topic, though it reads like topic {near['topic']}, {near['name']!r}.")
    if hidden.total():
        what = " and ".join(counted(hidden[unit], unit[:-1]) for unit in units if hidden[unit])
        notify(f"An ignored topic {'would hide' if dry_run else 'now hides'} {what} from the figures.")
    return {
        "moved_passages": totals["passages"],
        "moved_mentions": totals["mentions"],
        "movements": movements,
        "new_topics": new_topics,
        "renamed": [
            {"topic": topic_id, "name": name, "was": old_names[topic_id]}
            for topic_id, name in names.items()
            if name and old_names.get(topic_id, name) != name
        ],
        "into_ignored": {unit: hidden[unit] for unit in units},
        "message": _message(totals, units, Corpus(folder, after.shards, []).n_rows, dry_run),
    }


def _message(totals: Counter[str], units: tuple[str, ...], n_documents: int, dry_run: bool) -> str:
    move, get = ("would move", "would get") if dry_run else ("moved", "got")
    parts = " and ".join(counted(totals[unit], unit[:-1]) for unit in units if totals[unit] and unit != "documents")
    documents = f"{totals['documents']:,} of {counted(n_documents, 'document')}"
    if parts and totals["documents"]:
        return f"{parts} {move}, and {documents} {get} another main topic."
    return f"{parts or documents} {move}." if totals.total() else f"No text {move} to another topic."


def _routes(before: Tables, after: Tables) -> dict[_Route, list[_Text]]:
    """List the texts that have another topic in the later version, by their route."""
    unit = after.manifest.resolved.unit
    earlier = {shard.rows: shard for shard in before.manifest.shards}
    old_moves, new_moves = (set(read_moves(it.folder, it.manifest.tables)) for it in (before, after))
    corrected_keys = {move.key for move in old_moves ^ new_moves if move.kind == "mention"}
    routes = defaultdict(list)
    for number, shard in enumerate(after.manifest.shards):
        if earlier.get(shard.rows, shard).stages["assign"] == shard.stages["assign"]:
            continue
        old, new = before.results(earlier[shard.rows], _RESULTS), after.results(shard, _RESULTS)
        rows = np.setdiff1d(np.flatnonzero(_signatures(old) != _signatures(new)), shard.dropped).astype(np.int64)
        texts = after.folder.read_table(shard.rows, ["text"])["text"] if corrected_keys else None
        for row, then, now in zip(rows.tolist(), old.take(rows).to_pylist(), new.take(rows).to_pylist(), strict=True):
            for mention in then["mentions"]:
                words = texts[row].as_py()[slice(*_span(mention))] if texts else ""
                mention["is_corrected"] = move_key(words) in corrected_keys
            for route, part in _moved_parts(then, now, unit):
                routes[route].append(_Text(part["score"] or 0, number, row, part.get("start", 0), part.get("end")))
    return routes


def _signatures(results: pa.Table) -> np.ndarray:
    """Hash each row's topics and spans, so that only the rows that differ are compared one by one."""
    signatures = results["topic"].fill_null(-1).to_numpy().astype(np.float64)
    for phase, column in enumerate(("segments", "mentions")):
        parts = results[column].combine_chunks().flatten()
        starts, topics = parts.field("start").to_numpy(), parts.field("topic").fill_null(-1).to_numpy()
        signatures += np.bincount(
            rows_of_values(results, column), np.sin(starts + np.e * topics + phase / 2), len(results)
        )
    return signatures


def _moved_parts(then: dict, now: dict, unit: str) -> Iterator[tuple[_Route, dict]]:
    """Yield the route of a document, and of each of its passages and mentions, if that has another topic now."""
    has_moved = then["topic"] != now["topic"]
    if has_moved:
        yield ("documents", then["topic"], now["topic"]), now
    if unit == "segment" or len(then["segments"]) > 1 or len(now["segments"]) > 1:
        yield from _moved_passages(then["segments"], now["segments"])
        has_moved = True
    # Unless they are the unit, mentions only count where they have not just gone along.
    if unit == "clause" or not has_moved:
        yield from _moved_mentions(then["mentions"], now["mentions"])


def _moved_passages(old: list[dict], new: list[dict]) -> Iterator[tuple[_Route, dict]]:
    """Where boundaries have changed, what moves is the part that an old passage and a new one share."""
    for passage in new:
        for former in old:
            if former["topic"] != passage["topic"] and overlap(_span(former), _span(passage)):
                shared = {"start": max(former["start"], passage["start"]), "end": min(former["end"], passage["end"])}
                yield ("passages", former["topic"], passage["topic"]), passage | shared


def _moved_mentions(old: list[dict], new: list[dict]) -> Iterator[tuple[_Route, dict]]:
    """Pair the mentions whose words have another topic now. Any other that a document gains or loses has no pair."""
    old_topics, new_topics = ({mention["topic"] for mention in mentions} for mentions in (old, new))
    same = {(it["topic"], *_span(it)) for it in old} & {(it["topic"], *_span(it)) for it in new}
    lost = [mention for mention in old if (mention["topic"], *_span(mention)) not in same]
    lost.sort(key=lambda mention: mention["topic"] in new_topics)
    for mention in new:
        if (mention["topic"], *_span(mention)) in same:
            continue
        former = next((it for it in lost if it["topic"] != mention["topic"] and _span(it) == _span(mention)), None)
        if former:
            lost.remove(former)
            yield ("mentions", former["topic"], mention["topic"]), mention
        elif mention["topic"] not in old_topics:
            yield ("mentions", None, mention["topic"]), mention
    for mention in lost:
        # Its topic may still be mentioned in other words. That is no move, unless the user took it from these.
        if mention["topic"] not in new_topics or mention["is_corrected"]:
            yield ("mentions", mention["topic"], None), mention


def _span(part: dict) -> tuple[int, int]:
    return part["start"], part["end"]


def _samples(texts: list[_Text]) -> list[_Text]:
    """Choose the text that fits best, a middling one and the one that fits worst, which shows how far an edit goes."""
    ranked = sorted(texts, reverse=True)
    return list(dict.fromkeys([ranked[0], ranked[len(ranked) // 2], ranked[-1]]))


def _fill_in_samples(tables: Tables, movements: list[dict]) -> None:
    """Put each sample's id, span and words in its place, reading every shard once."""
    rows_by_shard = defaultdict(list)
    for movement in movements:
        if not tables.manifest.config["report"]["text"]:
            movement["samples"] = []
        for text in movement["samples"]:
            rows_by_shard[text.shard].append(text.row)
    documents = {}
    for number, rows in rows_by_shard.items():
        read = tables.input_rows(tables.manifest.shards[number], ["id", "text"], rows).to_pylist()
        documents.update({(number, row): document for row, document in zip(rows, read, strict=True)})
    for movement in movements:
        movement["samples"] = [_sample(documents[text.shard, text.row], text) for text in movement["samples"]]


def _sample(document: dict, text: _Text) -> dict:
    end = len(document["text"]) if text.end is None else text.end
    return {"id": document["id"], "start": text.start, "end": end, "text": excerpt(document["text"][text.start : end])}


def _new_topics(before: Manifest, after: Manifest) -> list[dict]:
    """List the topics that an edit makes, each with any older one whose name is nearly the same."""
    older = {topic.name.casefold(): topic for topic in after.live_topics if topic.id < len(before.topics)}
    listed = []
    for topic in after.live_topics:
        if topic.id >= len(before.topics):
            # The name of a part of a split is like that of its whole, and is no slip of the user's.
            close = difflib.get_close_matches(topic.name.casefold(), older, 1, _NEAR_NAME) if topic.edited else []
            near = next(({"topic": older[name].id, "name": older[name].name} for name in close), None)
            listed.append({"topic": topic.id, "name": topic.name, "near": near})
    return listed


def _into_ignored(tables: Tables, before: Manifest, routes: dict[_Route, list[_Text]]) -> Counter[str]:
    """Count the texts that go from a counted topic to an ignored one, or whose topic becomes ignored."""
    was_counted = {topic.id for topic in before.counted_topics}
    ignored = {topic.id for topic in tables.manifest.live_topics if topic.ignored}
    counts: Counter[str] = Counter()
    for (unit, source, target), texts in routes.items():
        if source in was_counted and target in ignored - was_counted:
            counts[unit] += len(texts)
    if newly_ignored := sorted(ignored & was_counted):
        for shard in tables.manifest.shards:
            counts.update(_held_by(tables, shard, newly_ignored))
    return counts


def _held_by(tables: Tables, shard: Shard, topic_ids: list[int]) -> dict[str, int]:
    """Count a shard's documents that some topics have, and their passages or mentions if those are the unit."""
    results = tables.results(shard, _RESULTS).take(shard.live_rows())
    topics = {"documents": results["topic"]}
    if column := {"segment": "segments", "clause": "mentions"}.get(unit := tables.manifest.resolved.unit):
        topics[_UNITS[unit][0]] = results[column].combine_chunks().flatten().field("topic")
    return {unit: int(np.isin(ids.drop_null().to_numpy(), topic_ids).sum()) for unit, ids in topics.items()}
