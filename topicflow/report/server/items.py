"""Documents as the page gets them: a line of a list, or one in full. The page cuts the excerpts."""

from typing import Any

from topicflow.exports.statistics.mentions import ANY
from topicflow.exports.tables import rounded
from topicflow.report.server.catalogue import Catalogue
from topicflow.report.server.query import Query, Spans

# Enough for an excerpt, even after a long greeting or header that is hidden.
_ENOUGH_TEXT = 3000

# At least as much as a list shows on each side of a mention.
_MENTION_CONTEXT = 200

_PLAIN_QUERY = Query.model_validate({})


def list_item(catalogue: Catalogue, row: int, query: Query = _PLAIN_QUERY, hits: Spans | None = None) -> dict[str, Any]:
    """Return a line of a list, as `embedded-source.js` describes it. `hits` are the row's own, best first."""
    item = _facts(catalogue, row)
    text = _text(catalogue, row)
    mentions = catalogue.mentions_of(row)
    start, end = 0, len(text)
    if query.mention:
        item["mention"] = _sought_mention(mentions, query)
    elif hits and hits.is_part[0] and catalogue.by_mention:
        item["mention"] = next(mention for mention in mentions if mention["start"] == hits.starts[0])
    elif passage := _quoted_passage(catalogue, row, query.topic, hits):
        item |= {"passage": passage, "nPassages": len(hits) if hits else None}
        start, end = passage["start"], passage["end"]
    if not hits:
        if "mention" in item:
            start, end = max(0, item["mention"]["start"] - _MENTION_CONTEXT), item["mention"]["end"] + _MENTION_CONTEXT
        else:
            end = min(end, start + _ENOUGH_TEXT)
    hidden = [span for span in catalogue.hidden_spans(row) if span["end"] > start and span["start"] < end]
    shown = {"text": text[start:end], "textStart": start, "length": len(text), "hidden": hidden}
    return item | shown | {"nTopics": max(1, len(mentions))}


def whole_document(catalogue: Catalogue, row: int) -> dict[str, Any]:
    """Return a document with all its text, its segments, and the spans that cleaning hid from the model."""
    segments = [rounded(segment) for segment in catalogue.results["segments"][row].as_py()]
    length = segments[-1]["end"] if segments else 0
    content = {"text": _text(catalogue, row), "length": length, "segments": segments}
    content["mentions"] = list(map(rounded, catalogue.mentions_of(row)))
    return _facts(catalogue, row) | content | {"hidden": catalogue.hidden_spans(row)}


def _sought_mention(mentions: list[dict], query: Query) -> dict:
    """Return the best of the mentions that a query asks for."""
    sought = [
        mention
        for mention in mentions
        if query.topic in (None, mention["topic"]) and query.mention in (ANY, mention["sentiment"])
    ]
    return max(sought, key=lambda mention: mention["score"])


def _quoted_passage(catalogue: Catalogue, row: int, topic: int | None, hits: Spans | None) -> dict[str, int] | None:
    """Return the passage that a search found, or else the longest of the topic, or of the document's own topic."""
    if hits and hits.is_part[0]:
        return {"start": int(hits.starts[0]), "end": int(hits.ends[0]), "topic": int(hits.topics[0])}
    segments = catalogue.results["segments"][row].as_py()
    if not catalogue.by_segment or not segments:
        return None
    if topic is None:
        topic = catalogue.results["topic"][row].as_py()
    best = max(segments, key=lambda segment: (segment["topic"] == topic, segment["end"] - segment["start"]))
    return {name: best[name] for name in ("start", "end", "topic")}


def _facts(catalogue: Catalogue, row: int) -> dict[str, Any]:
    facts = {name: catalogue.inputs[name][row].as_py() for name in ("id", "date")}
    for name in ("topic", "subtopic", "score", "confident", "skipped"):
        facts[name] = catalogue.results[name][row].as_py()
    return rounded(facts) | {"meta": catalogue.metadata_of(row)}


def _text(catalogue: Catalogue, row: int) -> str:
    """Return a document's text, or "" where the project's report leaves texts out."""
    return catalogue.inputs["text"][row].as_py() if catalogue.manifest.config["report"]["text"] else ""
