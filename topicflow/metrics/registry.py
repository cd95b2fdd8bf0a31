"""Every measure of topics, by name, and what each may draw on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from topicflow.errors import ConfigError, suggest
from topicflow.llm.chat import Chat
from topicflow.metrics import judged, membership, semantic
from topicflow.metrics.coherence import MEASURES, Reference
from topicflow.metrics.cpmi import ClozeModel, cpmi
from topicflow.metrics.diversity import diversity, inverted_rbo


@dataclass
class Evidence:
    """`topics` are lists of lower-case words. Beside them, only what a metric `needs` has to be there."""

    topics: Sequence[Sequence[str]]
    texts: Sequence[Sequence[str]]
    stop_words: set[str]
    embed: semantic.Embed
    cloze: ClozeModel
    chat: Callable[[], Chat]
    samples: int = 20
    seed: int = 0
    # Each text's position in `topics`, and those that fits with other seeds give.
    labels: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    refits: Callable[[], Iterable[np.ndarray]] = tuple

    @cached_property
    def lowered(self) -> list[list[str]]:
        return [[word.lower() for word in words if word] for words in self.texts]

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.topics, self.lowered)


class Metric(NamedTuple):
    """`measure` gives one value per topic. The overall value is their mean, or their sum, or their mean by size."""

    measure: Callable[[Evidence], Sequence[float | None]]
    needs: tuple[str, ...] = ()
    overall: str = "mean"


def _stability(found: Evidence) -> list[float]:
    return np.mean([membership.best_f1(found.labels, other, len(found.topics)) for other in found.refits()], 0).tolist()


def _cpmi(found: Evidence) -> list[float]:
    natural = [list(filter(None, words)) for words in found.texts]
    return cpmi(found.topics, natural, found.cloze, samples=found.samples, seed=found.seed)


METRICS = {
    "quality": Metric(lambda e: semantic.quality(e.topics, e.embed, e.stop_words), ("encoder",)),
    **{name: Metric(partial(lambda name, e: e.reference.coherence(name), name), ("texts",)) for name in MEASURES},
    "missing-words": Metric(lambda e: e.reference.missing(), ("texts",), "sum"),
    "embedding": Metric(lambda e: semantic.embedding_coherence(e.topics, e.embed), ("encoder",)),
    "diversity": Metric(lambda e: diversity(e.topics), overall="by words"),
    "inverted-rbo": Metric(lambda e: inverted_rbo(e.topics)),
    "coverage": Metric(lambda e: membership.coverage(e.topics, e.lowered, e.labels), ("project",), "by size"),
    "information-gain": Metric(
        lambda e: membership.information_gain(e.topics, e.lowered, e.labels), ("project",), "sum"
    ),
    "stability": Metric(_stability, ("project", "time")),
    "ctc-cpmi": Metric(_cpmi, ("texts", "time")),
    "ctc-rating": Metric(lambda e: judged.ctc_rating(e.topics, e.chat()), ("chat", "time")),
    "ctc-intrusion": Metric(lambda e: judged.ctc_intrusion(e.topics, e.chat()), ("chat", "time")),
    "intrusion": Metric(lambda e: judged.planted_intrusion(e.topics, e.chat(), e.seed), ("chat", "time")),
}
AGREEMENT = ("ami", "nmi", "ari", "purity")


def check_metrics(names: Iterable[str], also: Sequence[str] = ()) -> None:
    for name in set(names) - {*METRICS, *also}:
        raise ConfigError(f"There is no metric {name!r}. {suggest(name, [*METRICS, *also])}")


def overall_value(name: str, values: Sequence[float | None], found: Evidence) -> float | None:
    """Topics that a chat model failed on are left out."""
    sizes = {"by size": np.bincount(found.labels, minlength=len(values)), "by words": list(map(len, found.topics))}
    weights = np.array(sizes.get(METRICS[name].overall, [1] * len(values))) * [value is not None for value in values]
    total = float(weights @ [value or 0 for value in values])
    return total if METRICS[name].overall == "sum" else total / float(weights.sum()) if weights.any() else None
