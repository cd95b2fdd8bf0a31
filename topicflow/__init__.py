"""Topic modelling and topic segmentation. The public names are those in `__all__` and in `topicflow.models`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from topicflow.errors import ConfigError, InputError, LockedError, ProjectError, TopicflowError

if TYPE_CHECKING:
    from topicflow.pipeline.api import Project, ingest, load, run, segment

__all__ = [
    "ConfigError",
    "InputError",
    "LockedError",
    "Project",
    "ProjectError",
    "TopicflowError",
    "ingest",
    "load",
    "run",
    "segment",
]


def __getattr__(name: str) -> Any:
    """Import on first use, which keeps `topicflow --help` quick."""
    if name in __all__:
        return getattr(import_module("topicflow.pipeline.api"), name)
    if name == "models":
        return import_module("topicflow.models")
    raise AttributeError(f"module 'topicflow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "models"]
