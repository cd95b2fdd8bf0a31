"""Data augmentation: random variations on labelled documents, so that the network meets many kinds of segment.

The ranges and weights here are tuned. Wider ranges suit more kinds of text, and teach the given corpus less well.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from topicflow.segmentation.methods.protocol import Units
from topicflow.segmentation.training.assembly import LabelledDocument, Section, join_sections
from topicflow.support.arrays import unit_rows

# A variation ends with the section that reaches this many units, so that one long document cannot fill the quota.
_MAX_DOCUMENT_UNITS = 1400

# A corpus whose median section has this many units is one of long sections, such as articles and not chats.
_LONG_SECTION_UNITS = 8

# Among such corpora the length of a section differs most, so they often lose their shorter sections.
_LONG_ONLY_WEIGHT_FOR_LONG_SECTIONS = 3.5

# Other corpora seldom do.
_LONG_ONLY_WEIGHT_FOR_SHORT_SECTIONS = 0.3

# Who speaks when says little once a conversation has been cut up, so most variations seldom keep the speakers.
_KEEP_SPEAKERS_PROBABILITY = 0.1

# With another encoder the network has less else to go on, so they keep them more often.
_KEEP_SPEAKERS_PROBABILITY_FOR_OTHER_ENCODER = 0.5

# Some transcripts have speakers and no times, so some variations that keep the speakers drop the times.
_KEEP_TIMES_PROBABILITY = 0.7

# A section cut down to one unit would have no inside to learn from.
_MIN_SECTION_UNITS = 2

# The fewest and most sections in an excerpt: at least one boundary, and still a short document.
_EXCERPT_SECTIONS = (2, 5)

# The least and greatest share of each section that shortening keeps.
_SHORTENED_SHARE = (0.15, 0.9)

# The range of the quantile of length under which sections are dropped.
_LONG_ONLY_QUANTILE = (0.3, 0.75)

# A document of unrelated parts draws their typical length anew, from this many units upward.
_MIN_TYPICAL_UNITS = 4

# For unrelated sections, the typical length is up to this multiple of that minimum.
_RECOMBINED_MAX_MULTIPLE = 12

# The fewest and most unrelated sections in a document.
_RECOMBINED_SECTIONS = (2, 12)

# Their lengths as multiples of the typical one, so that boundaries are not evenly spaced.
_RECOMBINED_LENGTH_SPREAD = (0.4, 1.7)

# Of this many sections, the one nearest the wanted length is used, since it needs the least cutting.
_RECOMBINED_CANDIDATES = 3

# For unrelated runs, the typical length is up to this multiple of the minimum.
_RUN_MAX_MULTIPLE = 10

# The fewest and most unrelated runs in a document.
_RUNS = (3, 8)

# Their lengths as multiples of the typical one.
_RUN_LENGTH_SPREAD = (0.6, 1.8)

# A run starts at its document's opening as often as at one of its sections.
_RUN_FROM_OPENING_PROBABILITY = 0.5

# A turn of fewer tokens is mostly an acknowledgement or an interruption, which a talk does not have.
_MIN_TALK_TOKENS = 10

# The range of the length to which a lone section is cut, from a note to a long article.
_SINGLE_SECTION_UNITS = (4, 80)

# The most by which a simulated encoder stretches some directions: the standard deviation of the factor's logarithm.
_MAX_LOG_STRETCH = 0.8

# The longest vector that a simulated encoder adds to every unit vector, which brings them all close together.
_MAX_COMMON_OFFSET = 2

# A recipe is given one document's sections and those of the whole corpus, and returns a new document's sections.
Recipe = Callable[[list[Section], list[Section], random.Random], list[Section]]


@dataclass(frozen=True)
class _Variation:
    """A way to vary a document, with its relative frequency and the probability that it keeps the speakers."""

    recipe: Recipe
    weight: float
    keep_speakers: float


def augment(
    documents: Sequence[LabelledDocument],
    n_units: int,
    shuffled_share: float,
    rng: random.Random,
    *,
    other_encoder: bool = False,
) -> Iterator[LabelledDocument]:
    """Yield random variations on one corpus, until they hold `n_units` units.

    About `shuffled_share` of them are put out of order. With `other_encoder`, their vectors are distorted to stand
    in for another encoder or language.
    """
    sections_by_document = [document.sections for document in documents]
    corpus = [section for sections in sections_by_document for section in sections]
    variations = _variations_for_other_encoder() if other_encoder else _variations_for_same_encoder(corpus)
    weights = [variation.weight for variation in variations]
    remaining_units = n_units
    while remaining_units > 0:
        (variation,) = rng.choices(variations, weights)
        original = rng.choice(sections_by_document)
        sections = _truncate(variation.recipe(original, corpus, rng))
        is_shuffled = rng.random() < shuffled_share
        if is_shuffled:
            sections = _shuffle(sections, rng)
        if sum(len(section) for section in sections) < 2:
            continue

        keep_speakers = rng.random() < variation.keep_speakers
        keep_times = rng.random() < _KEEP_TIMES_PROBABILITY and keep_speakers
        document = join_sections(sections, keep_speakers=keep_speakers, keep_times=keep_times, shuffled=is_shuffled)
        if other_encoder:
            document = replace(document, units=_simulate_other_encoder(document.units, rng))
        remaining_units -= len(document.units)
        yield document


def easy_cases(documents: Sequence[LabelledDocument], n_units: int, rng: random.Random) -> Iterator[LabelledDocument]:
    """Yield documents of unrelated parts, and ones of a single section, until they hold `n_units` units."""
    sections_by_document = [document.sections for document in documents]
    corpus = [section for sections in sections_by_document for section in sections]
    # A single section is short, so it is drawn more often.
    recipes = cycle([_unrelated_sections, _single_section, _unrelated_runs, _single_section])
    while n_units > 0:
        sections = _truncate(next(recipes)(rng.choice(sections_by_document), corpus, rng))
        document = join_sections(sections, keep_speakers=False, keep_times=False)
        n_units -= len(document.units)
        yield document


def _variations_for_same_encoder(corpus: list[Section]) -> list[_Variation]:
    """List the usual mix of variations, in which the unchanged document is the commonest."""
    if np.median([len(section) for section in corpus]) >= _LONG_SECTION_UNITS:
        long_only_weight = _LONG_ONLY_WEIGHT_FOR_LONG_SECTIONS
    else:
        long_only_weight = _LONG_ONLY_WEIGHT_FOR_SHORT_SECTIONS
    seldom = _KEEP_SPEAKERS_PROBABILITY
    return [
        _Variation(_unchanged, weight=6, keep_speakers=0.8),
        _Variation(_excerpt, weight=1, keep_speakers=0.8),
        _Variation(_shortened_sections, weight=1.5, keep_speakers=seldom),
        _Variation(_long_sections_only, weight=long_only_weight, keep_speakers=seldom),
        _Variation(_unrelated_sections, weight=2, keep_speakers=seldom),
        _Variation(_unrelated_runs, weight=1.6, keep_speakers=seldom),
        _Variation(_without_short_turns, weight=1, keep_speakers=0),
        _Variation(_single_section, weight=1, keep_speakers=0.5),
    ]


def _variations_for_other_encoder() -> list[_Variation]:
    """List the mix for a simulated encoder. Less is known of the text that it will meet, so lengths vary more."""
    sometimes = _KEEP_SPEAKERS_PROBABILITY_FOR_OTHER_ENCODER
    return [
        _Variation(_unchanged, weight=3, keep_speakers=0.8),
        _Variation(_excerpt, weight=1, keep_speakers=0.8),
        _Variation(_shortened_sections, weight=0.5, keep_speakers=sometimes),
        _Variation(_long_sections_only, weight=3, keep_speakers=sometimes),
        _Variation(_unrelated_sections, weight=1.5, keep_speakers=sometimes),
        _Variation(_unrelated_runs, weight=3, keep_speakers=sometimes),
        _Variation(_without_short_turns, weight=1, keep_speakers=0),
        _Variation(_single_section, weight=3, keep_speakers=0.5),
    ]


def _unchanged(document: list[Section], corpus: list[Section], rng: random.Random) -> list[Section]:
    """Keep the document as it is."""
    return document


def _excerpt(document: list[Section], corpus: list[Section], rng: random.Random) -> list[Section]:
    """Keep a few consecutive sections."""
    start = rng.randrange(len(document))
    n_sections = rng.randint(*_EXCERPT_SECTIONS)
    return document[start : start + n_sections]


def _shortened_sections(document: list[Section], corpus: list[Section], rng: random.Random) -> list[Section]:
    """Cut every section down to the same share of its length."""
    share = rng.uniform(*_SHORTENED_SHARE)
    sections = []
    for section in document:
        length = max(_MIN_SECTION_UNITS, round(share * len(section)))
        sections.append(section.shortened(length, rng))
    return sections


def _long_sections_only(document: list[Section], corpus: list[Section], rng: random.Random) -> list[Section]:
    """Drop the shorter sections, or the network would learn that a segment is soon over."""
    lengths = [len(section) for section in document]
    min_length = np.quantile(lengths, rng.uniform(*_LONG_ONLY_QUANTILE))
    return [section for section in document if len(section) >= min_length]


def _unrelated_sections(document: list[Section], corpus: list[Section], rng: random.Random) -> list[Section]:
    """Draw sections from anywhere in the corpus, and cut them to roughly one length."""
    typical_length = _draw_typical_length(_RECOMBINED_MAX_MULTIPLE, rng)
    lengths = []
    for _ in range(rng.randint(*_RECOMBINED_SECTIONS)):
        length = round(typical_length * rng.uniform(*_RECOMBINED_LENGTH_SPREAD))
        lengths.append(max(_MIN_SECTION_UNITS, length))
    return [_draw_section_of_length(corpus, length, rng) for length in lengths]


def _unrelated_runs(document: list[Section], corpus: list[Section], rng: random.Random) -> list[Section]:
    """Draw runs of units from anywhere in the corpus, and treat each as one section.

    A run may cross its source's boundaries. Beside the changes between runs, those are too small to count.
    """
    typical_length = _draw_typical_length(_RUN_MAX_MULTIPLE, rng)
    runs = []
    for section in rng.choices(corpus, k=rng.randint(*_RUNS)):
        from_opening = rng.random() < _RUN_FROM_OPENING_PROBABILITY
        start = 0 if from_opening else section.rows[0]
        length = round(typical_length * rng.uniform(*_RUN_LENGTH_SPREAD))
        length = max(len(section) // 2, length)
        end = min(start + length, len(section.source))
        runs.append(replace(section, rows=list(range(start, end))))
    return runs


def _without_short_turns(document: list[Section], corpus: list[Section], rng: random.Random) -> list[Section]:
    """Drop the short units. Without them and its speakers, a meeting reads like a talk."""
    sections = []
    for section in document:
        rows = [row for row in section.rows if section.source.tokens[row] >= _MIN_TALK_TOKENS]
        if rows:
            sections.append(replace(section, rows=rows))
    return sections


def _single_section(document: list[Section], corpus: list[Section], rng: random.Random) -> list[Section]:
    """Keep one section, the longer of two drawn, so that the network learns to leave a document whole."""
    section = max(rng.choices(document, k=2), key=len)
    length = rng.randint(*_SINGLE_SECTION_UNITS)
    return [section.shortened(length, rng)]


def _draw_typical_length(max_multiple: int, rng: random.Random) -> float:
    """Draw a length in units between the minimum and `max_multiple` times that, with short ones the most likely."""
    exponent = rng.random() ** 2
    return _MIN_TYPICAL_UNITS * max_multiple**exponent


def _draw_section_of_length(corpus: list[Section], length: int, rng: random.Random) -> Section:
    """Draw a section of about this length, and cut it down if it is longer."""
    candidates = rng.choices(corpus, k=_RECOMBINED_CANDIDATES)
    nearest = min(candidates, key=lambda section: abs(len(section) - length))
    return nearest.shortened(length, rng)


def _truncate(sections: list[Section]) -> list[Section]:
    """Drop the sections after the one that reaches the limit on a document's length."""
    ends = np.cumsum([len(section) for section in sections])
    last = int(np.searchsorted(ends, _MAX_DOCUMENT_UNITS))
    return sections[: last + 1]


def _shuffle(sections: list[Section], rng: random.Random) -> list[Section]:
    """Shuffle the sections, and each one's units but the last (Yu et al. 2023)."""
    shuffled = []
    for section in sections:
        rows = rng.sample(section.rows[:-1], len(section) - 1)
        rows.append(section.rows[-1])
        shuffled.append(replace(section, rows=rows))
    return rng.sample(shuffled, len(shuffled))


def _simulate_other_encoder(units: Units, rng: random.Random) -> Units:
    """Distort the vectors in the ways that other encoders differ, and clear the encoder's name."""
    generator = np.random.default_rng(rng.getrandbits(32))
    dimension = units.vectors.shape[1]
    noise = generator.normal(0, dimension**-0.5, units.vectors.shape)
    common_direction = generator.normal(0, dimension**-0.5, dimension)

    # Another encoder may know the subject less well,
    noisy = units.vectors + rng.uniform(0, 1) * noise
    # use fewer directions,
    stretch = generator.lognormal(0, rng.uniform(0, _MAX_LOG_STRETCH), dimension)
    stretched = unit_rows(noisy * stretch)
    # or put all texts close together.
    offset_length = _MAX_COMMON_OFFSET * rng.random() ** 2
    vectors = unit_rows(stretched + offset_length * common_direction)
    return replace(units, vectors=vectors.astype(np.float32), encoder="")
