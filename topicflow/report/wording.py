"""Scores, changes and counts in the reader's words."""

from dataclasses import dataclass

# For each metric, a name for the reader and what it measures.
METRICS = {
    "quality": (
        "Keyword quality",
        "How well people would find that the keywords go together, from 0 to 1. "
        "It was tested in English, with the default encoder.",
    ),
    "npmi": ("Keyword closeness", "How often a topic's keywords stand near each other, from -1 (never) to 1 (always)."),
    "c_v": ("Keyword context", "How alike the keywords' contexts are, up to 1."),
    "diversity": ("Variety", "The share of keywords that are not repeated between topics."),
    "ctc-cpmi": ("Predictability", "How much the keywords tell a language model about each other; 0 is nothing."),
    "ctc-rating": ("Keyword grade", "A language model's grade for the keywords, from 0 to 3."),
    "ctc-intrusion": ("Keywords in place", "The share of keywords that a language model finds in place."),
    "text-match": ("Name fit", "How well a topic's name picks its texts out from its neighbours'; chance is 0.5."),
    "stability": ("Stability", "How much of a topic comes back in random subsets of the texts."),
}

# What happened to a topic, for each kind of entry in the log of changes.
CHANGES = {
    "born": "is new",
    "created": "was added by hand",
    "filled": "has found its first documents",
    "split": "was split off",
    "merged": "was merged",
    "retired": "has ended",
    "restored": "is back",
    "renamed": "has a new name",
    "corrected": "had texts moved by hand",
    "recut": "had boundaries changed by hand",
    "ignored": "is left out of the figures",
    "unignored": "is back in the figures",
    "surging": "rose sharply",
    "fading": "fell sharply",
}

# What made a version, to complete "In the latest update, ...".
ACTIONS = {
    "run": "the topics were found afresh",
    "refresh": "the input was read again",
    "refit": "the topics were found afresh",
    "edit": "the topics were edited by hand",
    "rollback": "an earlier state was brought back",
    "repair": "damaged files were repaired",
    "migration": "the project was brought up to date with the program",
}

# The levels of trust. The page's style sheet has a colour for each number.
_UNCLEAR = 0
_FAIRLY_CLEAR = 1
_CLEAR = 2

# The least share of confident texts for a clear topic, and for a fairly clear one. In labelled corpora, about three
# quarters of a clear topic's texts are of one class, and under half of those of a topic that is not fairly clear.
_MIN_CLEAR_SHARE = 0.75
_MIN_FAIRLY_CLEAR_SHARE = 0.5

# Fewer texts than this can look alike by chance.
_MIN_TEXTS = 10


@dataclass(frozen=True)
class Trust:
    """How far a topic can be trusted: a level from 0 (least) to 2, a label for its badge, and the reason in full."""

    level: int
    label: str
    reason: str


def trust(topic: dict) -> Trust:
    """Rate one of `ReportData.topics` by whether it is one subject, and by how many of its texts are confident."""
    if topic["texts"] < _MIN_TEXTS:
        return Trust(_FAIRLY_CLEAR, "Few texts", "It has too few different texts to be sure of.")
    if topic["mixed"] and topic["is_code"]:
        reason = "Its texts fall into unlike groups. If one does not belong, reword the code or give that group a row."
        return Trust(_UNCLEAR, "Mixed", reason)
    if topic["mixed"]:
        return Trust(_UNCLEAR, "Mixed", "It holds unrelated subjects. Consider splitting it.")
    share = topic["confident_texts"] / topic["texts"]
    reason = f"{percent(share)} of its texts are typical of it, and fit it clearly better than any other topic."
    if share >= _MIN_CLEAR_SHARE:
        return Trust(_CLEAR, "Clear", reason)
    if share >= _MIN_FAIRLY_CLEAR_SHARE:
        return Trust(_FAIRLY_CLEAR, "Fairly clear", reason)
    return Trust(_UNCLEAR, "Overlaps", f"{reason} Read some before relying on it.")


def counted(number: int, noun: str) -> str:
    """Put a number before a noun, as in "1 topic" or "1,200 topics"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def percent(part: float, whole: float = 1) -> str:
    """Format a share, or a count out of `whole`, as a percentage. Only nothing is 0%, and only everything 100%."""
    share = part / max(whole, 1)
    if 0 < share < 0.001:
        return "<0.1%"
    if 0 < share < 0.02:
        return f"{share:.1%}"
    return "99%" if 0.99 < share < 0.99999 else f"{share:.0%}"


def signed(net: float | None) -> str:
    """Format a net sentiment from -1 to 1 as points, such as "+35"."""
    if net is None:
        return "n/a"
    return f"{100 * net:+.0f}".replace("-", "\N{MINUS SIGN}") if round(100 * net) else "0"


def thousands(number: int) -> str:
    """Format a count with commas between the thousands."""
    return f"{number:,}"


def shortened(text: str, limit: int) -> str:
    """Put a text on one line, and end a longer one than `limit` with an ellipsis, after a word if it has spaces."""
    one_line = " ".join(text.split(maxsplit=limit)[:limit])
    if len(one_line) <= limit:
        return one_line
    last_space = one_line.rfind(" ", limit // 2, limit + 1)
    return one_line[: last_space if last_space > 0 else limit] + "…"
