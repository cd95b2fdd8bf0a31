"""A document as the page shows it: an item of a list, or the whole of it."""

from typing import Any

from topicflow.exports.tables import rounded
from topicflow.report.documents import without_hidden
from topicflow.report.server.catalogue import Catalogue
from topicflow.report.server.words import Term, first_match
from topicflow.report.wording import shortened

# A short paragraph: enough to judge a document's topic by.
_EXCERPT_LENGTH = 280

# So much is shown before a match that lies deep in a text.
_CONTEXT_LENGTH = 80


def list_item(
    catalogue: Catalogue, row: int, *, topic: int | None, terms: list[Term], start: int | None
) -> dict[str, Any]:
    """Return a document with an excerpt: from `start` if given, or else round the first term, or else of the topic."""
    item = _facts(catalogue, row)
    stored = _text(catalogue, row)
    spans = catalogue.hidden_spans(row)
    text = _without_spans(stored, spans)
    match = first_match(text, terms)
    if not text.strip() or (terms and match is None):
        spans = []
        text = stored
        match = first_match(text, terms)
    if start is None and match is not None:
        start = _start_before(text, match)
    if start is None:
        start = _start_of_topic(catalogue, row, topic)
    opening = "…" if text[:start].strip() else ""
    excerpt = shortened(without_hidden(stored, spans, start, len(stored)), _EXCERPT_LENGTH)
    return item | {"start": start, "excerpt": opening + excerpt}


def whole_document(catalogue: Catalogue, row: int) -> dict[str, Any]:
    """Return a document with all its text, its segments, and the spans that cleaning hid from the model."""
    segments = [rounded(segment) for segment in catalogue.results["segments"][row].as_py()]
    length = segments[-1]["end"] if segments else 0
    content = {"text": _text(catalogue, row), "length": length, "segments": segments}
    return _facts(catalogue, row) | content | {"hidden": catalogue.hidden_spans(row)}


def _facts(catalogue: Catalogue, row: int) -> dict[str, Any]:
    facts = {name: catalogue.inputs[name][row].as_py() for name in ("id", "date")}
    for name in ("topic", "subtopic", "score", "confident", "skipped"):
        facts[name] = catalogue.results[name][row].as_py()
    return rounded(facts) | {"meta": catalogue.metadata_of(row), "moved": bool(catalogue.is_moved[row])}


def _text(catalogue: Catalogue, row: int) -> str:
    """Return a document's text, or "" where the project's report leaves texts out."""
    return catalogue.inputs["text"][row].as_py() if catalogue.manifest.config["report"]["text"] else ""


def _without_spans(text: str, spans: list[dict]) -> str:
    """Put spaces in the place of some spans, so that every offset stays."""
    pieces = []
    position = 0
    for span in spans:
        pieces.append(text[position : span["start"]].ljust(span["end"] - position))
        position = span["end"]
    return "".join([*pieces, text[position:]])


def _start_of_topic(catalogue: Catalogue, row: int, topic: int | None) -> int:
    """Return the start of a document's most typical segment of a topic, where topics are those of segments."""
    if topic is None or not catalogue.by_segment:
        return 0
    segments = [segment for segment in catalogue.results["segments"][row].as_py() if segment["topic"] == topic]
    return max(segments, key=lambda segment: segment["score"])["start"] if segments else 0


def _start_before(text: str, match: int) -> int:
    """Return where an excerpt must start to show a match with some words before it."""
    if match < _EXCERPT_LENGTH - _CONTEXT_LENGTH:
        return 0
    start = match - _CONTEXT_LENGTH
    space = text.find(" ", start, match)
    return space + 1 if space >= 0 else start
