"""Bring what an earlier release stored in a project up to today's format, as it is read."""

from typing import Any

from topicflow.redaction import settings_with_secrets

# Formats 1 and 2 chose between two editions of the rules with these.
_DROPPED_SETTINGS = ("input.rules", "text.rules", "model.rules")


def migrate_settings(config: dict[str, Any]) -> dict[str, Any]:
    """Return stored settings without those that no longer exist, and without passwords."""
    # Format 1 had no cleaning, and its topics were fitted on the texts as they are.
    migrated = config | {"clean": {"enabled": False} | config.get("clean", {})}
    for key in [*_DROPPED_SETTINGS, *settings_with_secrets(migrated)]:
        section, name = key.split(".")
        migrated[section] = {other: value for other, value in migrated.get(section, {}).items() if other != name}
    return migrated


def migrate_input_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Do as `migrate_settings` does, for the input settings of one source."""
    return migrate_settings({"input": settings})["input"]
