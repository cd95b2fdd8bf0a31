"""Reading the settings of a project that an earlier release stored, so that its results do not move."""

from typing import Any

from topicflow.redaction import settings_with_secrets

# Settings that release 0.1 lacked, each with the value that behaves as that release did.
# A manifest holds every setting of the release that wrote it, so one that lacks a key was written before it existed.
RELEASED_VALUES: dict[str, Any] = {
    "input.rules": 1,
    "text.rules": 1,
    "model.rules": 1,
    "clean.enabled": False,
}


def with_released_values(config: dict[str, Any]) -> dict[str, Any]:
    """Return stored settings, with the old behaviour for each setting that they are too old to hold."""
    completed = dict(config)
    for key, value in RELEASED_VALUES.items():
        section, name = key.split(".")
        completed[section] = {name: value} | completed.get(section, {})
    # Earlier releases stored these as given. Left in, they would be shown, and copied to the next version.
    for key in settings_with_secrets(completed):
        section, name = key.split(".")
        completed[section] = {other: value for other, value in completed[section].items() if other != name}
    return completed


def with_released_input_values(settings: dict[str, Any]) -> dict[str, Any]:
    """Do as `with_released_values` does, for the input settings of one source."""
    return with_released_values({"input": settings})["input"]
