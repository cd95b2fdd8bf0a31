"""From settings to the encoder, segmenter, model and stages that they name."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from topicflow.config import Config, EmbedSettings
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import default_encoder, is_english_only
from topicflow.errors import ConfigError, suggest
from topicflow.llm.chat import Chat
from topicflow.metrics.registry import check_metrics
from topicflow.models import model_class
from topicflow.models.base import TopicModel
from topicflow.notices import notify
from topicflow.pipeline.assignment import Assigner
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.known import read_gates
from topicflow.pipeline.stages import Stage, embed_stage, segment_stage, text_stage
from topicflow.segmenters import make_segmenter
from topicflow.segmenters.protocol import Limits
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Settled, Topic
from topicflow.text.analyzer import Analyzer, check_languages
from topicflow.text.language import detect_languages


def choose_languages(config: Config, texts: Sequence[str]) -> list[str]:
    return check_languages(config.text.languages) or detect_languages(texts)


def choose_encoder(settings: EmbedSettings, languages: list[str]) -> SentenceEncoder:
    name = default_encoder(languages) if settings.encoder == "auto" else settings.encoder
    if languages != ["en"] and is_english_only(name):
        notify(f"The text is in {', '.join(languages)}, but {name} knows only English. Try --encoder auto.")
    return _encoder(settings, name, settings.revision, settings.prefix)


def recorded_encoder(settings: EmbedSettings, recorded: dict[str, Any], user: str) -> SentenceEncoder:
    encoder = _encoder(settings, recorded["name"], recorded["revision"], settings.prefix)
    if encoder.identity != recorded["identity"]:
        raise ConfigError(
            f"Encoder {encoder.name} has changed since {user} was fitted, so its vectors would not match. "
            "Restore it, or fit again."
        )
    return encoder


def _encoder(settings: EmbedSettings, name: str, revision: str | None, prefix: str | None) -> SentenceEncoder:
    options = settings.model_dump(include={"variant", "device", "backend", "threads"})
    return SentenceEncoder(name, revision=revision, prefix=prefix, **options)


def unfitted_model(config: Config) -> TopicModel:
    """Building it checks the model's settings, so do that before any slow stage."""
    cls = model_class(config.model.name)
    options = cls().get_params().keys() - TopicModel().get_params().keys() - {"llm"}
    if config.model.guides and "guides" not in options:
        raise ConfigError(f"model.guides: {cls.name} cannot be guided. Use graph or topicgpt, or remove the guides.")
    for key in config.model.options.keys() - (options - {"guides"}):
        raise ConfigError(f"model.options: {cls.name} has no option {key!r}. {suggest(key, sorted(options))}")
    guides: dict[str, Any] = {"guides": config.model.guides} if config.model.guides else {}
    model = cls(
        n_topics=config.model.topics,
        max_samples=config.model.sample,
        random_state=config.seed,
        **config.text.model_dump(include={"stop_words", "min_documents", "max_terms", "phrases"}),
        **config.model.options | guides,
    )
    model.check_params()
    return model


def make_chat(config: Config, progress: Progress) -> Chat:
    return Chat(config.llm, device=config.embed.device, track=progress.track)


def check_settings(config: Config) -> None:
    """Refuse bad settings before any slow work. A fitted project's segmenter is its own, so that is not checked."""
    unfitted_model(config)
    check_metrics(config.score.extra)
    if config.llm.endpoint:
        make_chat(config, Progress())
    if config.embed.variant == "int8" and (
        config.embed.backend == "torch" or config.embed.device not in ("auto", "cpu")
    ):
        raise ConfigError(
            "embed.variant int8 runs on the CPU, with ONNX Runtime. Leave the device and back end on auto."
        )
    if config.model.unit == "segment" and not config.segment.enabled:
        raise ConfigError("model.unit is 'segment', but segmentation is off. Drop --no-segment, or change the unit.")


class Components:
    """The parts that the settings came to. Nothing is loaded until a stage has work for it."""

    def __init__(self, folder: ProjectFolder, config: Config, settled: Settled) -> None:
        self.folder, self.config, self.settled = folder, config, settled

    @classmethod
    def settle(
        cls, folder: ProjectFolder, config: Config, languages: list[str], *, needs_encoder: bool
    ) -> "Components":
        components = cls(folder, config, Settled(languages=languages))
        if needs_encoder or config.segment.enabled or model_class(config.model.name).uses_embeddings:
            encoder = components.encoder = choose_encoder(config.embed, components.settled.languages)
            components.settled.encoder = {
                "name": encoder.name,
                "revision": encoder.revision,
                "pooling": encoder.card.pooling,
                "prefix": encoder.card.prefix,
                "window": encoder.window,
                "identity": encoder.identity,
            }
        if config.segment.enabled:
            segmenter = make_segmenter(config.segment.method, config.segment.weights)
            components.settled.segmenter = segmenter.identity
            if segmenter.weights:
                components.settled.segmenter_weights = folder.keep_copy(segmenter.weights, "models/segmenter")
        return components

    @cached_property
    def encoder(self) -> SentenceEncoder | None:
        recorded = self.settled.encoder
        return recorded_encoder(self.config.embed, recorded, "this project") if recorded else None

    @property
    def cached_encoder(self) -> CachedEncoder | None:
        return CachedEncoder(self.encoder) if self.encoder else None

    def stages(self) -> list[Stage]:
        """The per-row stages that come before the model."""
        stages = [text_stage(Analyzer(self.settled.languages, spacy_model=self.config.text.spacy_model))]
        if self.encoder:
            stages.append(embed_stage(self.encoder))
        if self.encoder and self.config.segment.enabled:
            settings = self.config.segment
            limits = Limits(min_units=settings.min_sentences, granularity=settings.granularity)
            weights = self.settled.segmenter_weights
            if weights and not self.folder.has(weights):
                raise self.folder.damaged(self.folder.path / weights)
            segmenter = make_segmenter(settings.method, self.folder.path / weights if weights else None)
            stages.append(segment_stage(segmenter, limits, self.encoder.space))
        return stages

    def load_model(self, name: str) -> TopicModel:
        return TopicModel.load(self.folder.path / name, encoder=self.cached_encoder)

    def assigning(self, model: str, tables: dict[str, str], topics: Sequence[Topic]) -> tuple[Assigner, Stage]:
        """The assigner of a stored model with its gates, and the last per-row stage, which applies it."""
        assigner = Assigner(self.load_model(model), read_gates(self.folder, tables), topics, self.settled.unit)
        return assigner, assigner.stage(model, tables)
