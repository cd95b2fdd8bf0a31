"""Topic models, as scikit-learn estimators. Each is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from topicflow.errors import ConfigError, suggest

if TYPE_CHECKING:
    from topicflow.models.base import TopicModel

# Name in the settings (and of the module here) -> class.
_CLASSES = {
    "graph": "GraphModel",
    "lda": "LDAModel",
    "nmf": "NMFModel",
    "senmfk": "SeNMFkModel",
    "s3": "S3Model",
    "top2vec": "Top2VecModel",
    "bertopic": "BERTopicModel",
    "sstm": "SSTMModel",
    "topicgpt": "TopicGPTModel",
}


def check_model_name(name: str) -> str:
    if name not in _CLASSES:
        raise ConfigError(f"There is no model {name!r}. {suggest(name, _CLASSES)}")
    return name


def model_class(name: str) -> "type[TopicModel]":
    return getattr(import_module(f"{__name__}.{check_model_name(name)}"), _CLASSES[name])


def __getattr__(attribute: str) -> Any:
    for name, class_name in _CLASSES.items():
        if attribute == class_name:
            return model_class(name)
    raise AttributeError(f"module {__name__!r} has no attribute {attribute!r}")
