"""The file of a trained segmenter: safetensors, with its method and shape as metadata."""

import json
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from safetensors import SafetensorError, safe_open

from topicflow.errors import ConfigError
from topicflow.files import atomic
from topicflow.hashing import file_key


def save_weights(network: Any, method: str, path: Path) -> None:
    from safetensors.torch import save

    # One key, because the order of several is not fixed and the file's hash should be.
    about = json.dumps({"method": method, "shape": asdict(network.shape)})
    with atomic(path) as scratch:
        scratch.write_bytes(save(network.state_dict(), metadata={"topicflow": about}))


class Trained:
    """A segmenter that reads its network from a file when it is first needed. A subclass supplies `_build`."""

    method: ClassVar[str]
    shipped: ClassVar[Path | None] = None

    def __init__(self, weights: Path | None = None) -> None:
        if not (path := weights or self.shipped):
            raise ConfigError(
                f"Method {self.method} comes untrained. Run `topicflow train INPUT --method {self.method} -o FILE`, "
                "and then add --set segment.weights=FILE."
            )
        self.weights = path
        try:
            with safe_open(path, "np") as file:
                about = json.loads(file.metadata()["topicflow"])
        except (SafetensorError, KeyError, TypeError, ValueError):
            raise ConfigError(f"{path} does not hold a segmenter. Give a file made by `topicflow train`.") from None
        if about["method"] != self.method:
            raise ConfigError(
                f"{path} was trained for method {about['method']}. Add --set segment.method={about['method']}."
            )
        self.shape = about["shape"]

    @cached_property
    def identity(self) -> str:
        return f"{self.method} 1 {file_key(self.weights)}"

    @cached_property
    def network(self) -> Any:
        import torch
        from safetensors.torch import load_file

        # Building the layers draws random numbers, which must not disturb the caller's.
        with torch.random.fork_rng(devices=[]):
            network = self._build()
        network.load_state_dict(load_file(self.weights))
        return network.eval()

    def _build(self) -> Any:
        raise NotImplementedError
