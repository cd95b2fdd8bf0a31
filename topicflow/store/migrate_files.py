"""Bring the metadata of saved models and taggers up to date as it is read.

Opening a file never rewrites it, so each function returns today's form of what any release stored. Reply rankers and
segmenter weights need nothing yet: those of 0.1 are a transformer alone, which training from scratch still gives.
"""

from typing import Any

# With these, 0.2 chose to compute as 0.1 did. Every model now reads texts by today's rules.
_RULES = ("model_rules", "text_rules")


def model_description(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of a `model.json`."""
    params = {name: value for name, value in stored["params"].items() if name not in _RULES}
    # 0.1 took only an integer seed, and did not record it among what was learned.
    learned = {"seed_": params.get("random_state"), **stored["learned"]}
    if stored["name"] == "graph":
        learned.setdefault("stability_", [])  # 0.1 did not measure it.
    return stored | {"params": params, "learned": learned}


def tagger_metadata(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the `about` of a tagger's header. 0.1 had no stop phrases."""
    return {"stop_phrases": [], **stored}
