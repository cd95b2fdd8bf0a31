"""Resolving the "auto" settings of a `run`: boilerplate, languages, opinions, encoder, segmenter, unit and student."""

from contextlib import nullcontext
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from topicflow.coding.sentiment.named import NamedClassifier
from topicflow.coding.sentiment.shipped import has_opinions
from topicflow.coding.subjects import holds_several_subjects
from topicflow.config import Config
from topicflow.embed.cache import PHRASES, CachedEncoder
from topicflow.embed.devices import choose_devices
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import ENGLISH_ENCODER
from topicflow.errors import ConfigError
from topicflow.models import CODEBOOK, LEXICAL_MODELS, model_class
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.ray import connected
from topicflow.pipeline.factories import choose_encoder_name, choose_languages, make_cleaner, open_encoder
from topicflow.pipeline.sampling import sample_texts
from topicflow.pipeline.teaching import saves_time, store_student
from topicflow.pipeline.user_inputs import check_groups
from topicflow.segmentation.methods import make_segmenter
from topicflow.store import approvals
from topicflow.store.manifest import Manifest, ResolvedSettings
from topicflow.support.notices import notify
from topicflow.support.progress import Progress
from topicflow.text.cleaning import learning
from topicflow.text.cleaning.cleaner import Cleaner
from topicflow.text.cleaning.settings import CleanSettings
from topicflow.text.language import SAMPLE_SIZE

# A document is long from about three pages. In UTF-8, a Chinese or Japanese character counts for three.
_LONG_DOCUMENT_BYTES = 8_000

# With this share of long documents, much of the corpus would be blurred by giving each of them one topic.
_LONG_CORPUS_SHARE = 0.25

# In articles longer than this many bytes, some clause would match nearly every code in passing.
_LONGEST_CODED_BY_CLAUSE = 1_500
# A review goes from subject to subject. A text with no opinions, such as a bill's summary, mostly keeps to one.
_LONGEST_FACTUAL_BY_CLAUSE = 400

# This many texts give that share to within a few points.
_TEXTS_TO_MEASURE = 1_000

_SCHEMA = pa.schema({"key": pa.string(), "text": pa.string(), "share": pa.float32()})


def resolve_auto_settings(
    corpus: Corpus,
    config: Config,
    progress: Progress,
    previous: Manifest | None = None,
    *,
    needs_encoder: bool = False,
    given_dimension: int | None = None,
) -> tuple[ResolvedSettings, SentenceEncoder | None]:
    """Resolve the "auto" settings for a newly read corpus, and return them with the encoder that they name.

    `needs_encoder` adds one even if the model would not use it. A corpus whose rows have the user's own vectors, of
    `given_dimension`, gets none.
    """
    if config.model.from_column:
        check_groups(corpus, config.model.from_column)
    if previous:
        _check_same_kind_of_vectors(corpus, previous, given_dimension)
    with progress.stage("Learning boilerplate") if config.clean.enabled else nullcontext():
        resolved = ResolvedSettings(languages=[], boilerplate=store_boilerplate(corpus, config.clean))
    # A disclaimer in another language or a long log says nothing about the corpus, so the rest goes by clean text.
    cleaner = make_cleaner(corpus.folder, config, resolved)
    sample = _clean_sample(corpus, cleaner, SAMPLE_SIZE)
    resolved.languages = choose_languages(config, sample)
    resolved.has_opinions = _has_opinions(config, resolved.languages, sample)
    if config.sentiment.classifier:
        classifier = NamedClassifier(config.sentiment.classifier)
        classifier.check()
        resolved.sentiment_model = classifier.name
    encoder = None
    if given_dimension:
        resolved.given_dimension = given_dimension
    elif needs_encoder or config.segment.enabled or model_class(config.model.name).uses_embeddings:
        name = choose_encoder_name(config.embed, resolved.languages)
        encoder = open_encoder(config.embed, name, config.embed.revision, choose_variant(config, name, previous))
        resolved.encoder = _encoder_record(encoder)
    if config.segment.enabled:
        segmenter = make_segmenter(config.segment.method, config.segment.weights)
        resolved.segmenter = segmenter.identity
        if segmenter.weights:
            resolved.segmenter_weights = corpus.folder.keep_copy(segmenter.weights, "models/segmenter")
    resolved.unit = _unit(corpus, config, cleaner, resolved.has_opinions)
    if encoder and resolved.unit == "document" and _suits_clauses(config, resolved, sample, encoder):
        notify(
            "Many texts speak of several subjects, so topics are fitted on their clauses. "
            "--set model.unit=document undoes this."
        )
        resolved.unit = "clause"
    if encoder and _needs_a_student(corpus, config, resolved, encoder, sample, previous):
        resolved.student = store_student(corpus, config, resolved, encoder, progress)

    # The settings and the input of a first fit come from the user, and none from a stored project.
    approvals.grant(
        [*approvals.of_settings(config, resolved), *approvals.of_sources(corpus.sources)], corpus.folder.path
    )
    return resolved, encoder


def _has_opinions(config: Config, languages: list[str], sample: list[str]) -> bool | None:
    """Tell whether the texts praise and complain, or return None if there is no model for their language."""
    settings = config.sentiment
    if settings.model or settings.opinions is False:
        # Whoever names a model has texts for it.
        return settings.opinions is not False
    if "en" not in languages:
        if settings.opinions is True:
            notify("The built-in sentiment model reads only English. Name another with --set sentiment.model=NAME.")
        return None
    return settings.opinions is True or has_opinions(sample)


def _check_same_kind_of_vectors(corpus: Corpus, previous: Manifest, given_dimension: int | None) -> None:
    """Refuse a change to or from the user's own vectors. Matching would need the old texts among the new vectors."""
    if given_dimension != previous.resolved.given_dimension:
        raise ConfigError(
            f"{corpus.folder.path} was fitted on another kind of vectors, so its topics cannot be matched. "
            "Give --embeddings as in the first run, or write to a new folder."
        )


def _clean_sample(corpus: Corpus, cleaner: Cleaner, count: int) -> list[str]:
    return [cleaner.clean_text(text).text for text in sample_texts(corpus, count)]


def _encoder_record(encoder: SentenceEncoder) -> dict[str, Any]:
    """Return what a manifest keeps of an encoder, to find it again and to notice if it has changed."""
    return {
        "name": encoder.name,
        "revision": encoder.revision,
        "variant": encoder.variant,
        "pooling": encoder.card.pooling,
        "prefix": encoder.card.prefix,
        "identity": encoder.identity,
    }


def _unit(corpus: Corpus, config: Config, cleaner: Cleaner, opinions: bool | None) -> str:
    """Return whether topics are fitted on each "document" or on each "segment"."""
    if config.model.unit != "auto":
        return config.model.unit
    if config.model.name == CODEBOOK:
        return _unit_to_code(corpus, config, cleaner, opinions)
    if config.segment.enabled and not config.model.from_column and _is_mostly_long(corpus, cleaner):
        notify("The documents are long, so topics are fitted on their segments. --set model.unit=document undoes this.")
        return "segment"
    return "document"


def _suits_clauses(config: Config, resolved: ResolvedSettings, sample: list[str], encoder: SentenceEncoder) -> bool:
    """Tell whether the settings leave the unit open, and the sampled texts commonly hold several subjects."""
    model = config.model
    # A clause has too few words for a lexical model, and a language model would be asked several times for each text.
    if model.unit != "auto" or model.from_column or model.name in (*LEXICAL_MODELS, "topicgpt"):
        return False
    cache = CachedEncoder(encoder, PHRASES)
    return holds_several_subjects(sample, resolved.languages, cache, has_opinions=resolved.has_opinions)


def _unit_to_code(corpus: Corpus, config: Config, cleaner: Cleaner, opinions: bool | None) -> str:
    """Return what a codebook is applied to."""
    texts = [text for text in _clean_sample(corpus, cleaner, _TEXTS_TO_MEASURE) if text.strip()]
    longest = _LONGEST_FACTUAL_BY_CLAUSE if opinions is False else _LONGEST_CODED_BY_CLAUSE
    if 2 * sum(len(text.encode()) > longest for text in texts) <= len(texts):
        return "clause"
    return "segment" if config.segment.enabled else "document"


def _is_mostly_long(corpus: Corpus, cleaner: Cleaner) -> bool:
    texts = [text for text in sample_texts(corpus, _TEXTS_TO_MEASURE) if text.strip()]
    # Cleaning only shortens a text, and the start of a very long one is enough to tell.
    long_texts = [text[: 5 * _LONG_DOCUMENT_BYTES] for text in texts if _is_long(text)]
    n_long = sum(_is_long(cleaner.clean_text(text).text) for text in long_texts)
    return n_long >= max(1, _LONG_CORPUS_SHARE * len(texts))


def _is_long(text: str) -> bool:
    return len(text.encode()) >= _LONG_DOCUMENT_BYTES


def choose_variant(config: Config, encoder_name: str, previous: Manifest | None) -> str:
    """Return the variant that `embed.variant` names. For "auto" it is "int8" on a CPU, and otherwise "full"."""
    settings = config.embed
    if settings.variant != "auto":
        return settings.variant
    # What int8 costs in quality is measured for this encoder alone.
    if encoder_name != ENGLISH_ENCODER or settings.backend == "torch":
        return "full"
    # Another variant would embed a project's texts again, and move its topics for no reason.
    if previous and previous.encoder_variant in ("full", "int8"):
        return previous.encoder_variant
    return "full" if _would_use_a_gpu(config) else "int8"


def _needs_a_student(
    corpus: Corpus,
    config: Config,
    resolved: ResolvedSettings,
    encoder: SentenceEncoder,
    sample: list[str],
    previous: Manifest | None,
) -> bool:
    """Tell whether `embed.student` asks for a student. For "auto", that is on a CPU wherever it saves time."""
    # A student starts from its teacher's weights, which an outside encoder does not show.
    if encoder.is_static or encoder.is_outside or config.embed.student == "none":
        return False
    if config.embed.student != "auto":
        return True
    # These judge single sentences, for which a student is much worse than for the mean of many.
    if resolved.has_opinions or resolved.unit == "clause" or config.model.codebook:
        return False
    # Rows that the transformer has read already, as on a GPU, leave no time to save.
    if previous and previous.resolved.encoder == resolved.encoder and not previous.resolved.student:
        stored = {shard.rows for shard in previous.shards}
        if stored.issuperset(shard.rows for shard in corpus.shards):
            return False
    n_texts = corpus.n_rows if len(sample) == SAMPLE_SIZE else len(sample)
    return saves_time(encoder, sample, n_texts) and not _would_use_a_gpu(config)


def _would_use_a_gpu(config: Config) -> bool:
    """Tell whether the encoder would run on a GPU, here or on the cluster."""
    if config.embed.asks_for_cpu:
        return False
    if not config.cluster.is_external:
        return choose_devices(config.embed.device) != ["cpu"]
    with connected(str(config.cluster.address)) as ray:
        return bool(ray.cluster_resources().get("GPU"))


def store_boilerplate(corpus: Corpus, settings: CleanSettings) -> str | None:
    """Learn the boilerplate of a sample of the corpus. Return the name of its table, or None if there is none."""
    if "boilerplate" not in settings.kinds:
        return None
    learned = learning.learn_boilerplate(sample_texts(corpus, learning.SAMPLE_SIZE), Cleaner(settings), settings.keep)
    rows = [asdict(line) for line in learned]
    if not rows:
        return None
    return corpus.folder.ensure_table("boilerplate", rows, lambda: pa.Table.from_pylist(rows, _SCHEMA))
