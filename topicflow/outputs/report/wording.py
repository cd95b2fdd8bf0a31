"""Scores and counts in plain words."""

from dataclasses import dataclass

# What each metric measures, for the table of scores in the report.
MEANINGS = {
    "quality": "How well people would find that the keywords go together, from 0 to 1.",
    "npmi": "How often a topic's keywords stand near each other, from -1 (never) to 1 (always).",
    "c_v": "How alike the keywords' contexts are, up to 1.",
    "diversity": "The share of keywords that are not repeated between topics.",
    "ctc-cpmi": "How much one keyword helps a language model to predict another; 0 is not at all.",
    "ctc-rating": "A language model's grade for the keywords, from 0 to 3.",
    "ctc-intrusion": "The share of keywords that a language model finds in place.",
    "stability": "How much of a topic comes back when it is fitted with another seed.",
}

# The levels of trust. The page's style sheet has a colour for each number.
_MIXED = 0
_FAIRLY_CLEAR = 1
_CLEAR = 2
_LABELS = {_MIXED: "Mixed", _FAIRLY_CLEAR: "Fairly clear", _CLEAR: "Clear"}
_KEYWORD_PHRASES = {
    _MIXED: "have little in common",
    _FAIRLY_CLEAR: "go together fairly well",
    _CLEAR: "go together well",
}

# The least coherence of a clear topic. A project with no encoder has no `quality`, and goes by NPMI.
_MIN_CLEAR = {"quality": 0.45, "npmi": 0.1}

# The least coherence of a fairly clear topic. An NPMI of 0 is what unrelated words get.
_MIN_FAIRLY_CLEAR = {"quality": 0.25, "npmi": 0.0}

# Good keywords are not enough: a topic drops a level unless a clear majority of its documents are confident.
_MIN_CONFIDENT_SHARE = 0.6

# The keywords of fewer texts than this can look coherent by chance.
_MIN_TEXTS = 10


@dataclass(frozen=True)
class Trust:
    """How far a topic can be trusted: a level from 0 (least) to 2, a label for its badge, and the reason in full."""

    level: int
    label: str
    reason: str


def trust(topic: dict) -> Trust:
    """Rate a row of the `topics` table by its keywords' coherence, its size and its share of confident documents."""
    level = _keyword_level(topic)
    reason = f"Its keywords {_KEYWORD_PHRASES[level]}"
    if topic["size"]:
        confident_share = topic["confident"] / topic["size"]
        reason += f", and {confident_share:.0%} of its documents fit it clearly."
    else:
        # A topic can have segments and yet be no document's main topic.
        confident_share = 1
        reason += "."

    if max(topic["size"], topic["segments"]) < _MIN_TEXTS:
        return Trust(min(level, _FAIRLY_CLEAR), "Few texts", f"{reason} It has too few texts to be sure of.")
    if confident_share < _MIN_CONFIDENT_SHARE:
        level = max(_MIXED, level - 1)
    if level == _MIXED:
        reason += " Read its examples before relying on it."
    return Trust(level, _LABELS[level], reason)


def _keyword_level(topic: dict) -> int:
    """Return the level of trust that the coherence of a topic's keywords earns."""
    metric = "quality" if "quality" in topic else "npmi"
    if topic[metric] >= _MIN_CLEAR[metric]:
        return _CLEAR
    if topic[metric] >= _MIN_FAIRLY_CLEAR[metric]:
        return _FAIRLY_CLEAR
    return _MIXED


def counted(number: int, noun: str) -> str:
    """Put a number before a noun, as in "1 topic" or "1,200 topics"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def percent(part: float, whole: float = 1) -> str:
    """Format a share, or a count out of `whole`, as a whole percentage. A count out of nothing is 0%."""
    return f"{100 * part / max(whole, 1):.0f}%"


def thousands(number: int) -> str:
    """Format a count with commas between the thousands."""
    return f"{number:,}"
