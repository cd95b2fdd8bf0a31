"""Training documents assembled from labelled ones, so that the network meets many lengths and kinds of segment."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, repeat

import numpy as np

from topicflow.arrays import unit_rows
from topicflow.segmenters.protocol import Units

_LONGEST, _LONG_SECTION = 700, 8


@dataclass(frozen=True)
class Labelled:
    """`follows` is True where a unit truly came after the one before it. `shuffled` documents serve TSSP alone.

    `labels` name the sections, where the data do.
    """

    units: Units
    boundaries: list[int]
    follows: np.ndarray | None = None
    shuffled: bool = False
    labels: list[str] | None = None

    @property
    def sections(self) -> list["Section"]:
        spans, labels = pairwise([0, *self.boundaries, len(self.units)]), chain(self.labels or [], repeat(""))
        return [Section(self.units, list(range(*span)), label) for span, label in zip(spans, labels, strict=False)]


@dataclass(frozen=True)
class Section:
    source: Units
    rows: list[int]
    label: str = ""

    def shortened(self, length: int, rng: random.Random) -> "Section":
        """Mostly its opening, which is how a section really starts; sometimes with its true end too."""
        if length >= len(self.rows):
            return self
        start = 0 if rng.random() < 0.7 else rng.randrange(len(self.rows) - length + 1)
        return replace(self, rows=self.rows[start : start + length])


def joined(sections: Sequence[Section], *, speakers: bool, times: bool, shuffled: bool = False) -> Labelled:
    places = [(section.source, row) for section in sections for row in section.rows]
    who = [source.speakers[row] for source, row in places if source.speakers]
    waits = [
        (source.start_seconds[row] or 0) - (source.start_seconds[max(0, row - 1)] or 0)
        for source, row in places
        if source.start_seconds
    ]
    units = Units(
        texts=[source.texts[row] for source, row in places],
        vectors=np.array([source.vectors[row] for source, row in places]),
        tokens=np.array([source.tokens[row] for source, row in places]),
        speakers=who if speakers and len(who) == len(places) else None,
        start_seconds=np.cumsum(waits).tolist() if times and len(waits) == len(places) else None,
        encoder=places[0][0].encoder,
    )
    follows = np.array([False, *(a is b and i + 1 == j for (a, i), (b, j) in pairwise(places))])
    return Labelled(
        units, np.cumsum([len(section.rows) for section in sections[:-1]]).astype(int).tolist(), follows, shuffled
    )


def spliced(texts: Sequence[Units], count: int, rng: random.Random) -> list[Labelled]:
    """Documents with known boundaries from texts that have none: passages of different texts, end to end."""
    whole = [Section(units, list(range(len(units)))) for units in texts]
    chosen = (rng.sample(whole, min(len(whole), rng.randint(3, 8))) for _ in range(count))
    return [joined([s.shortened(rng.randint(4, 30), rng) for s in own], speakers=False, times=False) for own in chosen]


def assemble(
    documents: Sequence[Labelled], n_units: int, shuffled_share: float, rng: random.Random, *, foreign: bool = False
) -> Iterator[Labelled]:
    """Variations on one corpus, until they hold `n_units` units.

    `foreign` ones stand in for another encoder or language. Less is known of such text, so their lengths vary more.
    """
    by_document = [document.sections for document in documents]
    pool = [section for sections in by_document for section in sections]
    recipes = [_whole, _excerpt, _shortened, _lengthened, _recombined, _coarsened, _condensed, _single]
    # How long a section runs differs most between the kinds of text whose sections are long.
    lengthened = 3.5 if np.median([len(section.rows) for section in pool]) >= _LONG_SECTION else 0.3
    weights = [3, 1, 0.5, 3, 1.5, 3, 1, 3] if foreign else [6, 1, 1.5, lengthened, 2, 1.6, 1, 1]
    while n_units > 0:
        (recipe,) = rng.choices(recipes, weights)
        sections = _within_limit(recipe(rng.choice(by_document), pool, rng))
        if shuffled := rng.random() < shuffled_share:
            sections = _disordered(sections, rng)
        if sum(len(section.rows) for section in sections) > 1:
            # Who speaks when says little once a conversation has been cut up.
            odds = {_whole: 0.8, _excerpt: 0.8, _single: 0.5, _condensed: 0}.get(recipe, 0.5 if foreign else 0.1)
            speakers, times = rng.random() < odds, rng.random() < 0.7
            made = joined(sections, speakers=speakers, times=times and speakers, shuffled=shuffled)
            n_units -= len(made.units)
            yield replace(made, units=_as_if_another_encoder(made.units, rng)) if foreign else made


def _as_if_another_encoder(units: Units, rng: random.Random) -> Units:
    """Other encoders use fewer directions, know the subject less well, or put all texts close together."""
    draw, dimension = np.random.default_rng(rng.getrandbits(32)), units.vectors.shape[1]
    noise, common = (draw.normal(0, dimension**-0.5, shape) for shape in (units.vectors.shape, dimension))
    stretched = unit_rows(
        (units.vectors + rng.uniform(0, 1) * noise) * draw.lognormal(0, rng.uniform(0, 0.8), dimension)
    )
    return replace(units, vectors=unit_rows(stretched + 2 * rng.random() ** 2 * common).astype(np.float32), encoder="")


def _within_limit(sections: list[Section]) -> list[Section]:
    ends = np.cumsum([len(section.rows) for section in sections])
    return sections[: 1 + int(np.searchsorted(ends, 2 * _LONGEST))]


def _whole(own: list[Section], pool: list[Section], rng: random.Random) -> list[Section]:
    return own


def _excerpt(own: list[Section], pool: list[Section], rng: random.Random) -> list[Section]:
    start = rng.randrange(len(own))
    return own[start : start + rng.randint(2, 5)]


def _shortened(own: list[Section], pool: list[Section], rng: random.Random) -> list[Section]:
    share = rng.uniform(0.15, 0.9)
    return [section.shortened(max(2, round(share * len(section.rows))), rng) for section in own]


def _lengthened(own: list[Section], pool: list[Section], rng: random.Random) -> list[Section]:
    """Only the longer sections, or the network would learn that a segment is soon over."""
    least = np.quantile([len(section.rows) for section in own], rng.uniform(0.3, 0.75))
    return [section for section in own if len(section.rows) >= least]


def _recombined(own: list[Section], pool: list[Section], rng: random.Random) -> list[Section]:
    """Sections of unrelated documents, at a typical length drawn anew each time."""
    typical = 4 * 12 ** rng.random() ** 2
    lengths = [max(2, round(typical * rng.uniform(0.4, 1.7))) for _ in range(rng.randint(2, 12))]
    # Of a few sections, the one nearest the wanted length needs the least cutting.
    return [min(rng.choices(pool, k=3), key=lambda s: abs(len(s.rows) - n)).shortened(n, rng) for n in lengths]


def _coarsened(own: list[Section], pool: list[Section], rng: random.Random) -> list[Section]:
    """Long runs of unrelated documents. Beside such changes, those within a run are too small to count."""
    typical = 4 * 10 ** rng.random() ** 2
    runs = []
    for section in rng.choices(pool, k=rng.randint(3, 8)):
        start = 0 if rng.random() < 0.5 else section.rows[0]
        length = max(len(section.rows) // 2, round(typical * rng.uniform(0.6, 1.8)))
        runs.append(replace(section, rows=list(range(start, min(start + length, len(section.source))))))
    return runs


def _condensed(own: list[Section], pool: list[Section], rng: random.Random) -> list[Section]:
    """Without its short turns and its speakers, a meeting reads like a talk."""
    kept = (replace(section, rows=[r for r in section.rows if section.source.tokens[r] >= 10]) for section in own)
    return [section for section in kept if section.rows]


def _single(own: list[Section], pool: list[Section], rng: random.Random) -> list[Section]:
    return [max(rng.choices(own, k=2), key=lambda section: len(section.rows)).shortened(rng.randint(4, 80), rng)]


def _disordered(sections: list[Section], rng: random.Random) -> list[Section]:
    """Yu et al. 2023: shuffle the sections, and each one's units but the last."""
    mixed = [replace(s, rows=[*rng.sample(s.rows[:-1], len(s.rows) - 1), s.rows[-1]]) for s in sections]
    return rng.sample(mixed, len(mixed))
