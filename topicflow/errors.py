"""The exceptions that topicflow raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class TopicflowError(Exception):
    """Base class. The message names the place, the cause and the remedy."""


class InputError(TopicflowError, ValueError):
    """The documents cannot be read, or are too few to model."""


class ConfigError(TopicflowError, ValueError):
    """A setting is unknown, out of range, or names something that is not available."""


class ProjectError(TopicflowError):
    """A folder is not a project that this release can use."""


class LockedError(ProjectError):
    """Another process is writing to the project."""


def suggest(given: str, known: Iterable[str]) -> str:
    """Answer an unknown name with the near ones, or with all of them when none is near."""
    choices = list(known)
    near = get_close_matches(given, choices, n=3, cutoff=0.7)
    return f"Did you mean {' or '.join(near)}?" if near else f"Choose from: {', '.join(choices)}."
