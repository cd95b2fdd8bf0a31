"""Topic modelling and topic segmentation. The public names are those in `__all__` and in `topicflow.models`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from topicflow.errors import ApprovalError, ConfigError, InputError, LockedError, ProjectError, TopicflowError
from topicflow.forking import release_threads_before_forks

if TYPE_CHECKING:
    from topicflow.commands.approve import approve
    from topicflow.commands.chapters import chapters
    from topicflow.commands.check import check
    from topicflow.commands.compare import compare
    from topicflow.commands.evaluate import evaluate
    from topicflow.commands.explain import explain_boundaries
    from topicflow.commands.ingest import ingest
    from topicflow.commands.propose import propose
    from topicflow.commands.reply import reply
    from topicflow.commands.score import score
    from topicflow.commands.segment import Segmenter, segment
    from topicflow.commands.tag import tag
    from topicflow.commands.train import train
    from topicflow.commands.tune import tune
    from topicflow.project import Project, load, run
    from topicflow.server import serve

__all__ = [
    "ApprovalError",
    "ConfigError",
    "InputError",
    "LockedError",
    "Project",
    "ProjectError",
    "Segmenter",
    "TopicflowError",
    "approve",
    "chapters",
    "check",
    "compare",
    "evaluate",
    "explain_boundaries",
    "ingest",
    "load",
    "propose",
    "reply",
    "run",
    "score",
    "segment",
    "serve",
    "tag",
    "train",
    "tune",
]

# Where each public name is defined. It is imported on first use, which keeps `topicflow --help` quick.
_MODULE_OF = {
    "Project": "topicflow.project",
    "Segmenter": "topicflow.commands.segment",
    "approve": "topicflow.commands.approve",
    "chapters": "topicflow.commands.chapters",
    "check": "topicflow.commands.check",
    "compare": "topicflow.commands.compare",
    "evaluate": "topicflow.commands.evaluate",
    "explain_boundaries": "topicflow.commands.explain",
    "ingest": "topicflow.commands.ingest",
    "load": "topicflow.project",
    "propose": "topicflow.commands.propose",
    "reply": "topicflow.commands.reply",
    "run": "topicflow.project",
    "score": "topicflow.commands.score",
    "segment": "topicflow.commands.segment",
    "serve": "topicflow.server",
    "tag": "topicflow.commands.tag",
    "train": "topicflow.commands.train",
    "tune": "topicflow.commands.tune",
}

release_threads_before_forks()


def __getattr__(name: str) -> Any:
    """Import a public name on first use."""
    if name == "models":
        return import_module("topicflow.models")
    if name in _MODULE_OF:
        return getattr(import_module(_MODULE_OF[name]), name)
    raise AttributeError(f"module 'topicflow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "models"]
