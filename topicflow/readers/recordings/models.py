"""Load the speech and vision models, by name or from a folder."""

from typing import Any

from topicflow.embed.devices import place
from topicflow.embed.hub import cached_first, failure_advice, quiet_libraries, resolve_revision
from topicflow.errors import ConfigError


def revision_of(name: str, setting: str) -> str:
    """Return a model's commit, or its folder's hash, which names its results in the cache."""
    try:
        return resolve_revision(name)
    except ConfigError:
        raise ConfigError(
            f"{setting} is {name!r}, which is neither a folder nor to be had from the Hugging Face Hub. "
            "Check the name and the network."
        ) from None


def load_part(loader: Any, name: str, setting: str, **options: Any) -> Any:
    """Call the `from_pretrained` of one of transformers' classes, with no network if the files are here."""
    with quiet_libraries():
        try:
            return cached_first(lambda offline: loader.from_pretrained(name, local_files_only=offline, **options))
        except (OSError, ValueError, RuntimeError) as error:
            raise ConfigError(f"{setting} {name!r} could not be loaded. {failure_advice(error)}") from None


def load_network(loader: Any, name: str, setting: str, device: str) -> Any:
    """Load a model's network in full precision. transformers would fill any missing weights with random ones."""
    import torch

    network, loading_info = load_part(loader, name, setting, dtype=torch.float32, output_loading_info=True)
    if loading_info["missing_keys"]:
        raise ConfigError(f"{setting} {name!r} is of another kind, or lacks some of its weights. Name another.")
    return place(network.eval(), device)
