"""Bring the metadata of saved models, taggers, rankers and segmenter weights up to date as it is read.

These files are never rewritten, so each function returns today's form of what any release stored.
"""

from typing import Any


def model_params(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a saved model's parameters without those that chose between editions of the rules (release 0.2)."""
    return {name: value for name, value in stored.items() if name not in ("model_rules", "text_rules")}
