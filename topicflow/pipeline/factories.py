"""Building the encoder, cleaner, analyzer, topic model and language model that the settings name."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from topicflow.config import Config, EmbedSettings, ModelSettings
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import default_encoder, full_name, is_english_only
from topicflow.errors import ConfigError, suggest
from topicflow.llm.chat import Chat
from topicflow.store import approvals
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import ResolvedSettings
from topicflow.support.language_names import language_names
from topicflow.support.notices import notify
from topicflow.support.progress import Progress
from topicflow.text.analyzer import Analyzer, check_languages
from topicflow.text.cleaning.cleaner import Cleaner
from topicflow.text.language import detect_languages

# Models and metrics are imported where they are used. They bring scikit-learn, which `segment` does without.
if TYPE_CHECKING:
    from topicflow.models.base import TopicModel

# The models that read the texts' vectors, and embed nothing else.
_MODELS_OF_GIVEN_VECTORS = ("graph", "bertopic", "sstm", "groups")


def project_encoder(settings: EmbedSettings, resolved: ResolvedSettings) -> SentenceEncoder | None:
    """Return the encoder that a project was fitted with, if it has one. The caller checks that it is approved."""
    return recorded_encoder(settings, resolved.encoder, "this project") if resolved.encoder else None


def make_chat(config: Config, progress: Progress) -> Chat:
    """Build the language model that the settings describe. Nothing is loaded or sent until it is asked something."""
    chat = Chat(config.llm, device=config.embed.device, track=progress.track)
    _ = chat.backend  # Making it refuses bad settings before any slow work.
    return chat


def project_chat(folder: ProjectFolder, config: Config, progress: Progress) -> Chat:
    """Return a project's language model, which needs approval only once there is a question for it."""
    chat = Chat(config.llm, device=config.embed.device, track=progress.track)
    chat.before_asking = partial(approvals.require, approvals.of_language_model(config), folder.path)
    return chat


def make_judge(chat: Chat, config: Config) -> Chat:
    """Return the language model that scores topics: the one that the settings name, or else the local judge."""
    from topicflow.evaluation.metrics.chat_scores import LOCAL_JUDGE

    if config.llm.model or config.llm.endpoint:
        return chat
    return Chat(config.llm.model_copy(update={"model": LOCAL_JUDGE}), device=config.embed.device, track=chat.track)


def choose_languages(config: Config, texts: Sequence[str]) -> list[str]:
    """Return the languages that the settings give, or else those of the texts."""
    return check_languages(config.text.languages) or detect_languages(texts)


def make_cleaner(folder: ProjectFolder, config: Config, resolved: ResolvedSettings) -> Cleaner:
    """Build a project's cleaner, from its settings and its stored boilerplate."""
    if not resolved.boilerplate:
        return Cleaner(config.clean)
    return Cleaner(config.clean, folder.read_table(resolved.boilerplate, ["key"])["key"].to_pylist())


def make_analyzer(config: Config, languages: list[str], keep: Collection[str] = ()) -> Analyzer:
    """Build the splitter of sentences and words that the settings describe."""
    return Analyzer(languages, spacy_model=config.text.spacy_model, keep=keep)


def choose_encoder(settings: EmbedSettings, languages: list[str]) -> SentenceEncoder:
    """Return the encoder that the settings name, or else the default one for these languages."""
    return open_encoder(settings, choose_encoder_name(settings, languages), settings.revision)


def choose_encoder_name(settings: EmbedSettings, languages: list[str]) -> str:
    """Return the full name of the encoder that `choose_encoder` gives."""
    name = default_encoder(languages) if settings.encoder == "auto" else settings.encoder
    if languages != ["en"] and is_english_only(name):
        notify(f"The text is in {language_names(languages)}, but {name} knows only English. Try --encoder auto.")
    return full_name(name)


def open_encoder(
    settings: EmbedSettings, name: str, revision: str | None, auto_variant: str = "full"
) -> SentenceEncoder:
    """Return the named encoder with these settings. `auto_variant` is what the variant "auto" stands for."""
    variant = auto_variant if settings.variant == "auto" else settings.variant
    options = settings.model_dump(include={"prefix", "dimensions", "device", "backend", "threads"})
    return SentenceEncoder(name, revision=revision, variant=variant, **options)


def recorded_encoder(settings: EmbedSettings, recorded: dict[str, Any], user: str) -> SentenceEncoder:
    """Return the encoder that something was fitted with, unless it has changed. `user` names that in the error."""
    encoder = open_encoder(settings, recorded["name"], recorded["revision"], recorded.get("variant", "full"))
    if encoder.identity != recorded["identity"]:
        raise ConfigError(
            f"Encoder {encoder.name} has changed since {user} was fitted, so its vectors would not match. "
            "Restore it, or fit again."
        )
    return encoder


def unfitted_model(config: Config) -> "TopicModel":
    """Build the topic model that the settings describe, and check its options."""
    from topicflow.models import model_class
    from topicflow.models.base import TopicModel

    model_type = model_class(config.model.name)
    known_options = model_type().get_params().keys() - TopicModel().get_params().keys() - {"llm"}
    if config.model.codebook and "guides" not in known_options:
        raise ConfigError(f"Model {model_type.name} cannot apply a codebook. Leave out --model, or use topicgpt.")
    if config.model.guides and "guides" not in known_options:
        raise ConfigError(
            f"model.guides: {model_type.name} cannot be guided. Use graph or topicgpt, or remove the guides."
        )
    for key in config.model.options:
        if key == "guides" or key not in known_options:
            advice = suggest(key, sorted(known_options))
            raise ConfigError(f"model.options: {model_type.name} has no option {key!r}. {advice}")

    options = dict(config.model.options)
    if config.model.guides:
        options["guides"] = config.model.guides
    if config.model.codebook and "generate" in known_options:
        options.setdefault("generate", False)
    model = model_type(
        n_topics=config.model.topics,
        max_samples=config.model.sample,
        random_state=config.seed,
        **config.text.model_dump(include={"stop_words", "min_documents", "max_terms", "phrases"}),
        **options,
    )
    model.check_params()
    return model


def check_settings(config: Config, given_dimension: int | None = None) -> None:
    """Refuse bad settings before any slow work. A fitted project's segmenter is its own, so that is not checked."""
    from topicflow.evaluation.metrics import check_metrics

    if config.model.codebook and config.model.from_column:
        raise ConfigError("--codebook and --from-column each say what the topics are. Give one of them.")
    unfitted_model(config)
    check_metrics(config.score.extra)
    if config.llm.endpoint:
        make_chat(config, Progress())
    if config.model.unit == "segment" and not config.segment.enabled:
        raise ConfigError("model.unit is 'segment', but segmentation is off. Drop --no-segment, or change the unit.")
    _check_settings_for_groups(config.model)
    if given_dimension:
        _check_settings_for_given_vectors(config)


def _check_settings_for_given_vectors(config: Config) -> None:
    """Refuse the settings that need an encoder, or that would leave the user's own vectors unused."""
    if config.model.name == "codebook":
        raise ConfigError("A codebook needs an encoder, and your own vectors come without one. Remove either.")
    if config.model.name not in _MODELS_OF_GIVEN_VECTORS:
        raise ConfigError(
            f"Model {config.model.name} cannot be fitted on your own vectors, since it reads none or must embed "
            "words too. Use graph, bertopic or sstm."
        )
    if config.model.unit == "clause":
        raise ConfigError("model.unit is 'clause', and your own vectors are of whole rows. Remove either.")
    if config.model.guides:
        raise ConfigError("model.guides need an encoder, and your own vectors come without one. Remove either.")
    if config.segment.enabled or config.embed.encoder != "auto" or config.embed.variant not in ("auto", "full"):
        raise ConfigError("Your own vectors take the place of the encoder and of segmenting. Remove those settings.")


def _check_settings_for_groups(settings: ModelSettings) -> None:
    from topicflow.models import GROUPS

    if not settings.from_column:
        if settings.name == GROUPS:
            raise ConfigError("Model groups needs your own groups. Name their column with --from-column.")
        return
    if settings.name != GROUPS or settings.topics != "auto" or settings.unit in ("segment", "clause"):
        raise ConfigError(
            f"The topics are the groups of whole rows in column {settings.from_column!r}. "
            "Leave out --model, --topics and model.unit."
        )
