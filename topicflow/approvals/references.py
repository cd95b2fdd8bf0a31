"""What a project or a tagger can name outside itself: servers, paths, and things that get imported or loaded."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from topicflow.config import Config, ScoreSettings, build_config
from topicflow.embed.hub import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, full_name
from topicflow.llm.settings import LOCAL_MODEL
from topicflow.media import SPEECH_MODEL, VISION_MODEL
from topicflow.readers.finding import matches
from topicflow.store.manifest import Manifest, Settled, Source

# Each kind of reference, and what its use does.
_EFFECTS = {
    "endpoint": "would be sent your text and TOPICFLOW_LLM_KEY",
    "cluster": "would be connected to, and could run code here",
    "source": "would be read into the project",
    "package": "would be imported",
    "model": "would be loaded",
}

# The models that topicflow itself chooses.
_DEFAULT_MODELS = {
    ENGLISH_ENCODER,
    MULTILINGUAL_ENCODER,
    LOCAL_MODEL,
    SPEECH_MODEL,
    VISION_MODEL,
    ScoreSettings().cpmi_model,
}


@dataclass(frozen=True)
class Reference:
    """One thing that needs approval. `kind` is endpoint, cluster, source, package or model."""

    kind: str
    value: str

    def describe(self) -> str:
        """Say what it is and what its use does. The value is quoted, so that it cannot pass for more of the message."""
        return f"{self.kind} {self.value!r} {_EFFECTS[self.kind]}"


def of_manifest(manifest: Manifest) -> list[Reference]:
    """Return all that a version of a project names."""
    return [*of_settings(build_config(manifest.config), manifest.settled), *of_sources(manifest.sources)]


def of_settings(config: Config, settled: Settled | None = None) -> list[Reference]:
    """Return all that settings name."""
    return [*of_language_model(config), *of_cluster(config), *of_models(config, settled)]


def of_language_model(config: Config) -> list[Reference]:
    """Return the endpoint, or else the local language model."""
    if config.llm.endpoint:
        return [Reference("endpoint", config.llm.endpoint)]
    return _loadable("model", config.llm.model)


def of_cluster(config: Config) -> list[Reference]:
    """Return the address of the Ray cluster, unless it is one that this process would start."""
    if not config.cluster.is_external:
        return []
    return [Reference("cluster", str(config.cluster.address))]


def of_models(config: Config, settled: Settled | None = None) -> list[Reference]:
    """Return all that the stages load, bar the language model: a spaCy pipeline, the encoder and other models."""
    references = _loadable("package", config.text.spacy_model) + _loadable("model", config.score.cpmi_model)
    references += of_input(config.input.model_dump())
    if config.embed.encoder != "auto":
        references += of_encoder(config.embed.encoder)
    if settled and settled.encoder:
        references += of_encoder(settled.encoder["name"])
    return references


def of_input(settings: dict[str, Any]) -> list[Reference]:
    """Return the models that some input settings name for recordings."""
    return _loadable("model", settings.get("speech_model")) + _loadable("model", settings.get("vision_model"))


def of_encoder(name: str) -> list[Reference]:
    """Return the encoder of this name or folder."""
    return _loadable("model", name if is_network_path(name) else full_name(name))


def of_fitted_model(model: Any) -> list[Reference]:
    """Return the spaCy pipeline and the encoder that a saved model names, which its manifest need not."""
    references = _loadable("package", model.spacy_model)
    if model.encoder_:
        references += of_encoder(model.encoder_["name"])
    return references


def of_tagger(metadata: dict[str, Any]) -> list[Reference]:
    """Return the spaCy pipeline and the encoder in a tagger's metadata."""
    return _loadable("package", metadata["spacy_model"]) + of_encoder(metadata["encoder"]["name"])


def of_sources(sources: Iterable[Source]) -> list[Reference]:
    """Return each file, folder and pattern of the sources, and the models that would read them."""
    references: list[Reference] = []
    for source in sources:
        references.extend(Reference("source", path) for path in source.paths)
        references.extend(of_input(source.settings))
    return references


def is_harmless(reference: Reference) -> bool:
    """Tell whether a reference needs no approval: a path with nothing there, or a hub model that the user has."""
    if reference.kind == "source":
        return not is_network_path(reference.value) and not matches(Path(reference.value))
    return reference.kind == "model" and _is_downloaded(reference.value)


def is_network_path(path: str) -> bool:
    """Tell whether a path names a server. On Windows, even looking at one signs in to that server."""
    return path.replace("\\", "/").startswith("//")


def _loadable(kind: str, name: str | None) -> list[Reference]:
    """Return the reference for a name that is loaded, if any. A folder wins over a name, as it does in the loaders."""
    if not name:
        return []
    if is_network_path(name):
        return [Reference(kind, name)]
    if os.path.isdir(name):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return [Reference(kind, str(Path(name).resolve()))]
    if kind == "model" and name in _DEFAULT_MODELS:
        return []
    return [Reference(kind, name)]


def _is_downloaded(name: str) -> bool:
    """Tell whether a model of this name is in the user's Hugging Face cache."""
    from huggingface_hub import try_to_load_from_cache

    if Path(name).is_absolute():
        return False
    try:
        return any(isinstance(try_to_load_from_cache(name, file), str) for file in ("config.json", "modules.json"))
    except (OSError, ValueError):
        return False
