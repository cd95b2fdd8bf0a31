"""One thing that a project or a model file names outside itself: a server, a path, a package or a model."""

import os
from dataclasses import dataclass
from pathlib import Path

from topicflow.embed.hub import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, full_name

# Each kind of reference, and what its use does.
_EFFECTS = {
    "endpoint": "would be sent your text and TOPICFLOW_LLM_KEY",
    "cluster": "would be connected to, and could run code here",
    "source": "would be read into the project",
    "package": "would be imported",
    "model": "would be loaded",
}


@dataclass(frozen=True)
class Reference:
    """One thing that needs approval. `kind` is endpoint, cluster, source, package or model."""

    kind: str
    value: str

    def describe(self) -> str:
        """Say what it is and what its use does. The value is quoted, so that it cannot pass for more of the message."""
        return f"{self.kind} {self.value!r} {_EFFECTS[self.kind]}"


def of_loadable(kind: str, name: str | None, *defaults: str) -> list[Reference]:
    """Return the reference for a name that is loaded, unless it is one of topicflow's own `defaults`.

    A folder wins over a name, as it does in the loaders.
    """
    if not name:
        return []
    if is_network_path(name):
        return [Reference(kind, name)]
    if os.path.isdir(name):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return [Reference(kind, str(Path(name).resolve()))]
    return [] if name in defaults else [Reference(kind, name)]


def of_encoder(name: str) -> list[Reference]:
    """Return the encoder of this name or folder."""
    name = name if is_network_path(name) else full_name(name)
    return of_loadable("model", name, ENGLISH_ENCODER, MULTILINGUAL_ENCODER)


def is_network_path(path: str) -> bool:
    """Tell whether a path names a server. On Windows, even looking at one signs in to that server."""
    return path.replace("\\", "/").startswith("//")
