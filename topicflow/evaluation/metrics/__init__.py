"""The table of topic metrics, `METRICS`, and their input, `Evidence`. `topicflow.evaluation` says how to add one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from topicflow.errors import ConfigError, suggest
from topicflow.evaluation.metrics import chat_scores, membership, semantic
from topicflow.evaluation.metrics.attention import AttentionModel, topic_attention
from topicflow.evaluation.metrics.coherence import MEASURES, Reference
from topicflow.evaluation.metrics.controls import MIN_TOLD, run_controls
from topicflow.evaluation.metrics.cpmi import ClozeModel, cpmi
from topicflow.evaluation.metrics.diversity import diversity, inverted_rbo
from topicflow.evaluation.metrics.exclusivity import exclusivity
from topicflow.evaluation.metrics.likelihood import parts_by_topic
from topicflow.llm.chat import Chat
from topicflow.support.arrays import best_f1
from topicflow.support.language_names import language_names
from topicflow.support.notices import notify


@dataclass
class Evidence:
    """The topics to score, and all that a metric may draw on. Only what the metric `needs` has to be filled in."""

    # Each topic's words, in lower case and best first.
    topics: Sequence[Sequence[str]]
    # The reference corpus, as the words of each text.
    texts: Sequence[Sequence[str]]
    stop_words: set[str]
    embed: semantic.Embed
    languages: Sequence[str]
    # A function, so that no encoder is looked up unless a metric uses it.
    is_default_encoder: Callable[[], bool]
    cloze: ClozeModel
    is_default_cloze: bool
    attention: AttentionModel
    # A function, so that no chat model is set up unless a metric asks for it.
    chat: Callable[[], Chat]
    # How many co-occurrences CPMI samples for each topic.
    samples: int = 20
    seed: int = 0
    # The position in `topics` of each text's topic.
    labels: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    # Each topic's name, and a function that gives the texts' vectors, of shape (texts, dimensions).
    names: Sequence[str] = ()
    text_vectors: Callable[[], np.ndarray] = lambda: np.zeros((0, 0))
    # Fits the model again to subsets of the texts, and yields each fit's labels.
    refits: Callable[[], Iterable[np.ndarray]] = tuple
    # Gives each topic's distribution over the terms, of shape (topics, terms).
    term_weights: Callable[[], np.ndarray] = lambda: np.zeros((0, 0))
    # Fits the model again without some texts, and gives each text's likelihood, which is NaN unless it was held out.
    likelihoods: Callable[[], np.ndarray] = lambda: np.zeros(0)

    @cached_property
    def lowercase_texts(self) -> list[list[str]]:
        """The texts' words in lower case, without empty strings."""
        return [[word.lower() for word in words if word] for words in self.texts]

    @cached_property
    def reference(self) -> Reference:
        """Where the topics' words occur in the texts, which all the co-occurrence metrics share."""
        return Reference(self.topics, self.lowercase_texts)


@dataclass(frozen=True)
class Metric:
    """One way to score topics."""

    # Gives one value for each topic, or None where there is too little to go by.
    measure: Callable[[Evidence], Sequence[float | None]]
    # Any of "encoder", "cloze", "chat", "texts" (a reference corpus), "project" (each text's topic) and "time" (slow).
    needs: tuple[str, ...] = ()
    # How the topics' values combine: a mean, a sum, or a mean weighted by each topic's texts or by its words.
    overall: Literal["mean", "sum", "by size", "by words"] = "mean"


def _coherence_metric(name: str) -> Metric:
    """The metric for one of the co-occurrence measures."""
    return Metric(lambda evidence: evidence.reference.coherence(name), needs=("texts",))


def _text_match(evidence: Evidence) -> list[float | None]:
    """How well each topic's name picks its texts out from those of its neighbours. Its words stand in for none."""
    descriptions = [name or ", ".join(words) for name, words in zip(evidence.names, evidence.topics, strict=True)]
    return membership.text_match(evidence.embed(descriptions), evidence.text_vectors(), evidence.labels)


def _stability(evidence: Evidence) -> list[float]:
    """Each topic's best F1 with a topic of another fit, averaged over fits to random subsets of the texts."""
    n_topics = len(evidence.topics)
    f1_by_refit = [best_f1(evidence.labels, labels, n_topics) for labels in evidence.refits()]
    return np.mean(f1_by_refit, axis=0).tolist()


def _cpmi(evidence: Evidence) -> list[float]:
    """Each topic's CPMI. The texts keep their case, since a language model reads them."""
    texts = [[word for word in words if word] for words in evidence.texts]
    return cpmi(evidence.topics, texts, evidence.cloze, samples=evidence.samples, seed=evidence.seed)


def _attention(evidence: Evidence) -> list[float | None]:
    """How much more each topic's words attend to each other than to other topics' words."""
    return topic_attention(evidence.topics, evidence.texts, evidence.attention, seed=evidence.seed).scores


METRICS = {
    "quality": Metric(
        lambda evidence: semantic.quality(evidence.topics, evidence.embed, evidence.stop_words),
        needs=("encoder",),
    ),
    **{name: _coherence_metric(name) for name in MEASURES},
    "missing-words": Metric(lambda evidence: evidence.reference.missing(), needs=("texts",), overall="sum"),
    "embedding": Metric(
        lambda evidence: semantic.embedding_coherence(evidence.topics, evidence.embed),
        needs=("encoder",),
    ),
    "diversity": Metric(lambda evidence: diversity(evidence.topics), overall="by words"),
    "inverted-rbo": Metric(lambda evidence: inverted_rbo(evidence.topics)),
    "coverage": Metric(
        lambda evidence: membership.coverage(evidence.topics, evidence.lowercase_texts, evidence.labels),
        needs=("project",),
        overall="by size",
    ),
    "text-match": Metric(_text_match, needs=("project", "encoder")),
    "information-gain": Metric(
        lambda evidence: membership.information_gain(evidence.topics, evidence.lowercase_texts, evidence.labels),
        needs=("project",),
        overall="sum",
    ),
    "exclusivity": Metric(lambda evidence: exclusivity(evidence.term_weights()), needs=("project",)),
    "held-out": Metric(
        lambda evidence: parts_by_topic(evidence.likelihoods(), evidence.labels, len(evidence.topics)),
        needs=("project", "time"),
        overall="sum",
    ),
    "stability": Metric(_stability, needs=("project", "time")),
    "attention": Metric(_attention, needs=("encoder", "texts", "time")),
    "ctc-cpmi": Metric(_cpmi, needs=("cloze", "texts", "time")),
    "ctc-rating": Metric(
        lambda evidence: chat_scores.ctc_rating(evidence.topics, evidence.chat()),
        needs=("chat", "time"),
    ),
    "ctc-intrusion": Metric(
        lambda evidence: chat_scores.ctc_intrusion(evidence.topics, evidence.chat()),
        needs=("chat", "time"),
    ),
    "intrusion": Metric(
        lambda evidence: chat_scores.planted_intrusion(evidence.topics, evidence.chat(), evidence.seed),
        needs=("chat", "time"),
    ),
}

# These compare the texts' topics with known labels, and have no value for a single topic.
AGREEMENT = ("ami", "nmi", "ari", "purity")


def check_metrics(names: Iterable[str], also: Sequence[str] = ()) -> None:
    """Raise ConfigError for a name that is in neither `METRICS` nor `also`."""
    known = [*METRICS, *also]
    for name in names:
        if name not in known:
            raise ConfigError(f"There is no metric {name!r}. {suggest(name, known)}")


class Scores(NamedTuple):
    """A metric's value for each topic, and what a reader must know to trust them, if anything."""

    values: Sequence[float | None]
    note: str | None


def measure(name: str, evidence: Evidence, *, required: bool) -> Scores:
    """Apply a metric to the topics, and give any note on its values as a notice too.

    A judge that fails its controls gives no values, which is an error if they are `required`.
    """
    if "chat" in METRICS[name].needs:
        scores = _judged(name, evidence, required=required)
    else:
        scores = Scores(METRICS[name].measure(evidence), untested_note(name, evidence))
    if scores.note:
        notify(f"`{name}`: {scores.note}")
    return scores


def untested_note(name: str, evidence: Evidence) -> str | None:
    """Say what a metric that uses a pretrained model is untested for. All were tested in English, with the default."""
    needs = METRICS[name].needs
    untested = []
    if {"encoder", "cloze"} & set(needs) and (others := [code for code in evidence.languages if code != "en"]):
        untested.append(language_names(others))
    if "encoder" in needs and not evidence.is_default_encoder():
        untested.append("this encoder")
    if "cloze" in needs and not evidence.is_default_cloze:
        untested.append("this score.cpmi_model")
    return f"Untested for {' and for '.join(untested)}, so its values may mean little." if untested else None


def _judged(name: str, evidence: Evidence, *, required: bool) -> Scores:
    """Apply a chat model's metric to planted controls, and to the topics only if it passes them."""
    chat = evidence.chat()

    def judge(topics: Sequence[Sequence[str]]) -> Sequence[float | None]:
        values = METRICS[name].measure(replace(evidence, topics=topics))
        if chat.problem and all(value is None for value in values):
            raise ConfigError(f"No topic could be scored by {name}: {chat.problem}")
        chat.require_replies()
        return values

    controls = run_controls(judge, evidence.topics, evidence.embed, evidence.seed)
    record = f"The judge, {chat.settings.model}, {controls}."
    if controls.passed:
        values = judge(evidence.topics)
        chat.report()
        return Scores(values, record)

    chat.report()
    refusal = (
        f"{record} That is under {MIN_TOLD:.0%}, so it gives no scores. Either it is too weak for these topics, or "
        "they are muddled themselves. Name a stronger llm.model, or use npmi."
    )
    if required:
        raise ConfigError(refusal)
    return Scores([None] * len(evidence.topics), refusal)


def overall_value(name: str, values: Sequence[float | None], evidence: Evidence) -> float | None:
    """Combine a metric's values for each topic into one. Topics with no value are left out of it."""
    overall = METRICS[name].overall
    if overall == "by size":
        weights = np.bincount(evidence.labels, minlength=len(values))
    elif overall == "by words":
        weights = np.array([len(words) for words in evidence.topics])
    else:
        weights = np.ones(len(values), int)
    has_value = [value is not None for value in values]
    weights = np.where(has_value, weights, 0)

    total = float(weights @ [value or 0 for value in values])
    if overall == "sum":
        return total
    if not weights.any():
        return None
    return total / float(weights.sum())
