"""How little the topics' word lists overlap."""

from collections.abc import Sequence


def diversity(topics: Sequence[Sequence[str]]) -> float:
    """Distinct words as a share of all the words listed."""
    listed = [word for words in topics for word in words]
    return len(set(listed)) / len(listed) if listed else 0.0
