"""The file of a trained segmenter: safetensors, with its method and shape as metadata."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from topicflow.errors import ConfigError
from topicflow.support.files import atomic, file_key


def save_weights(tensors: Mapping[str, np.ndarray], shape: Any, method: str, path: Path) -> None:
    """Write weights to `path`, with the method's name and the dataclass `shape` that is needed to rebuild them."""
    # One key, because the order of several is not fixed and the file's hash should be.
    description = json.dumps({"method": method, "shape": asdict(shape)})
    with atomic(path) as scratch:
        scratch.write_bytes(save(dict(tensors), metadata={"topicflow": description}))


def _read_shape(path: Path, method: str) -> dict[str, Any]:
    """Read the network's shape from a file of weights, and refuse a file that is not this method's."""
    try:
        with safe_open(path, "np") as file:
            description = json.loads(file.metadata()["topicflow"])
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise ConfigError(f"{path} does not hold a segmenter. Give a file made by `topicflow train`.") from None
    stored_method = description["method"]
    if stored_method != method:
        raise ConfigError(f"{path} was trained for method {stored_method}. Add --set segment.method={stored_method}.")
    return description["shape"]


def tensors_of(module: Any) -> dict[str, np.ndarray]:
    """Return a torch module's weights by name, as arrays."""
    return {name: tensor.numpy() for name, tensor in module.state_dict().items()}


class TrainedSegmenter:
    """The base of the segmenters that read a network from a file. A subclass supplies `cut`."""

    # The method's name, as users give it and as its files record it.
    method: ClassVar[str]
    # The weights that come with the package, if any do.
    shipped: ClassVar[Path | None] = None

    def __init__(self, weights: Path | None = None) -> None:
        path = weights or self.shipped
        if not path:
            raise ConfigError(
                f"Method {self.method} comes untrained. Run `topicflow train INPUT --method {self.method} -o FILE`, "
                "and then add --set segment.weights=FILE."
            )
        self.weights = path
        self.shape = _read_shape(path, self.method)

    @cached_property
    def identity(self) -> str:
        """The method's name and version, and a hash of its weights."""
        return f"{self.method} 1 {file_key(self.weights)}"

    @cached_property
    def tensors(self) -> dict[str, np.ndarray]:
        """The weights by name, read when they are first needed."""
        return load_file(self.weights)
