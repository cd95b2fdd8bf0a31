"""Topic modelling and topic segmentation. The public names are those in `__all__` and in `topicflow.models`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from topicflow.errors import ConfigError, InputError, LockedError, ProjectError, TopicflowError

if TYPE_CHECKING:
    from topicflow.api.choosing import compare, propose, score, tune
    from topicflow.api.running import ingest, load, run
    from topicflow.api.segmenting import chapters, evaluate, explain_boundaries, segment
    from topicflow.api.training import tag, train
    from topicflow.project import Project

__all__ = [
    "ConfigError",
    "InputError",
    "LockedError",
    "Project",
    "ProjectError",
    "TopicflowError",
    "chapters",
    "compare",
    "evaluate",
    "explain_boundaries",
    "ingest",
    "load",
    "propose",
    "run",
    "score",
    "segment",
    "tag",
    "train",
    "tune",
]


def __getattr__(name: str) -> Any:
    """Import on first use, which keeps `topicflow --help` quick."""
    if name == "models":
        return import_module("topicflow.models")
    for module in ("running", "segmenting", "choosing", "training") if name in __all__ else ():
        if found := getattr(import_module(f"topicflow.api.{module}"), name, None):
            return found
    raise AttributeError(f"module 'topicflow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "models"]
