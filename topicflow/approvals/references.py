"""What a project or a tagger can name outside itself: servers, paths, and things that get imported or loaded."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from topicflow.config import Config, ScoreSettings, build_config
from topicflow.ledger.reference import Reference, is_network_path, of_encoder, of_loadable
from topicflow.llm.settings import LOCAL_MODEL
from topicflow.media import SPEECH_MODEL, VISION_MODEL
from topicflow.readers.finding import as_paths, is_standard_input, matches
from topicflow.store.manifest import Manifest, Settled, Source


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
    return of_loadable("model", config.llm.model, LOCAL_MODEL)


def of_cluster(config: Config) -> list[Reference]:
    """Return the address of the Ray cluster, unless it is one that this process would start."""
    if not config.cluster.is_external:
        return []
    return [Reference("cluster", str(config.cluster.address))]


def of_models(config: Config, settled: Settled | None = None) -> list[Reference]:
    """Return all that the stages load, bar the language model: a spaCy pipeline, the encoder and other models."""
    references = of_loadable("package", config.text.spacy_model)
    references += of_loadable("model", config.score.cpmi_model, ScoreSettings().cpmi_model)
    references += of_input(config.input.model_dump())
    if config.embed.encoder != "auto":
        references += of_encoder(config.embed.encoder)
    if settled and settled.encoder:
        references += of_encoder(settled.encoder["name"])
    return references


def of_input(settings: dict[str, Any]) -> list[Reference]:
    """Return the models that some input settings name for recordings."""
    speech = of_loadable("model", settings.get("speech_model"), SPEECH_MODEL)
    return speech + of_loadable("model", settings.get("vision_model"), VISION_MODEL)


def of_tagger(metadata: dict[str, Any]) -> list[Reference]:
    """Return the spaCy pipeline and the encoder in a tagger's metadata."""
    return of_loadable("package", metadata["spacy_model"]) + of_encoder(metadata["encoder"]["name"])


def of_sources(sources: Iterable[Source]) -> list[Reference]:
    """Return each file, folder and pattern of the sources, and the models that would read them."""
    references: list[Reference] = []
    for source in sources:
        references.extend(Reference("source", path) for path in source.paths)
        references.extend(of_input(source.settings))
    return references


def of_given_paths(data: Any) -> list[Reference]:
    """Return each path in a call's input that has something there, as a project would record it."""
    paths = [path.expanduser().absolute() for path in as_paths(data) or [] if not is_standard_input(path)]
    return [Reference("source", str(path)) for path in paths if matches(path)]


def is_harmless(reference: Reference) -> bool:
    """Tell whether a reference needs no approval, because it is a path with nothing there."""
    return reference.kind == "source" and not is_network_path(reference.value) and not matches(Path(reference.value))
