"""Topic modelling and topic segmentation. The public names are those in `__all__` and in `topicflow.models`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from topicflow.errors import ApprovalError, ConfigError, InputError, LockedError, ProjectError, TopicflowError
from topicflow.support.forking import release_threads_before_forks

if TYPE_CHECKING:
    from topicflow.coding.tag import tag
    from topicflow.evaluation.compare import compare
    from topicflow.evaluation.explain.boundaries import explain_boundaries
    from topicflow.evaluation.propose import propose
    from topicflow.evaluation.score import score
    from topicflow.evaluation.tune import tune
    from topicflow.evaluation.validation.validating import validate
    from topicflow.pipeline.ingest import ingest
    from topicflow.project import Project, load, run
    from topicflow.replies.reply import reply
    from topicflow.report.server import serve
    from topicflow.segmentation.evaluate import evaluate
    from topicflow.segmentation.segment import Segmenter, chapters, segment
    from topicflow.store.approve import approve
    from topicflow.store.check import check
    from topicflow.training import train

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
    "validate",
]

# Where each public name is defined. It is imported on first use, which keeps `topicflow --help` quick.
_MODULE_OF = {
    "Project": "topicflow.project",
    "Segmenter": "topicflow.segmentation.segment",
    "approve": "topicflow.store.approve",
    "chapters": "topicflow.segmentation.segment",
    "check": "topicflow.store.check",
    "compare": "topicflow.evaluation.compare",
    "evaluate": "topicflow.segmentation.evaluate",
    "explain_boundaries": "topicflow.evaluation.explain.boundaries",
    "ingest": "topicflow.pipeline.ingest",
    "load": "topicflow.project",
    "propose": "topicflow.evaluation.propose",
    "reply": "topicflow.replies.reply",
    "run": "topicflow.project",
    "score": "topicflow.evaluation.score",
    "segment": "topicflow.segmentation.segment",
    "serve": "topicflow.report.server",
    "tag": "topicflow.coding.tag",
    "train": "topicflow.training",
    "tune": "topicflow.evaluation.tune",
    "validate": "topicflow.evaluation.validation.validating",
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
