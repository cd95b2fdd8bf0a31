"""Figures in plain words."""

from typing import NamedTuple

# By quality; for a project with no encoder, by NPMI.
_GOOD_AND_FAIR = {"quality": (0.45, 0.25), "npmi": (0.1, 0.0)}
_MOSTLY_CONFIDENT, _FEW_TEXTS = 0.6, 10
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


class Trust(NamedTuple):
    """`level` runs from 0, the least, to 2."""

    level: int
    label: str
    reason: str


def trust(topic: dict) -> Trust:
    metric = "quality" if "quality" in topic else "npmi"
    keywords = sum(topic[metric] >= bound for bound in _GOOD_AND_FAIR[metric])
    confident = topic["confident"] / topic["size"] if topic["size"] else 1
    reason = f"Its keywords {['have little in common', 'go together fairly well', 'go together well'][keywords]}"
    reason += f", and {confident:.0%} of its documents fit it clearly." if topic["size"] else "."
    if max(topic["size"], topic["segments"]) < _FEW_TEXTS:
        return Trust(min(keywords, 1), "Few texts", f"{reason} It has too few texts to be sure of.")
    level = max(0, keywords - (confident < _MOSTLY_CONFIDENT))
    return Trust(
        level,
        ["Mixed", "Fairly clear", "Clear"][level],
        reason + " Read its examples before relying on it." * (not level),
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
