"""Labelled documents, their sections, and new documents assembled from sections."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from topicflow.segmentation.methods.protocol import Units

# A shortened section usually keeps its opening, since that is how a section really starts.
_KEEP_OPENING_PROBABILITY = 0.7

# The fewest and most passages in a spliced document: several boundaries, from as few as ten texts.
_SPLICED_PASSAGES = (3, 8)

# The fewest and most units in a passage, varied so that length does not give the boundaries away.
_SPLICED_PASSAGE_UNITS = (4, 30)


@dataclass(frozen=True)
class Section:
    """Some units of one document that share a topic. `rows` are their indices in `source`."""

    source: Units
    rows: list[int]
    label: str = ""

    def __len__(self) -> int:
        return len(self.rows)

    def shortened(self, length: int, rng: random.Random) -> "Section":
        """Return at most `length` consecutive units: usually the opening, and otherwise from a random place."""
        if length >= len(self):
            return self
        keeps_opening = rng.random() < _KEEP_OPENING_PROBABILITY
        start = 0 if keeps_opening else rng.randrange(len(self) - length + 1)
        return replace(self, rows=self.rows[start : start + length])


@dataclass(frozen=True)
class LabelledDocument:
    """A document whose true boundaries are known.

    Attributes:
        units: The document.
        boundaries: The indices of the units that start a section, never 0.
        follows: For an assembled document, whether each unit came right after the previous one in its source.
        shuffled: Whether its units were put out of order. It then teaches only the side tasks, not boundaries.
        labels: The sections' topic labels, where the data have them.

    """

    units: Units
    boundaries: list[int]
    follows: np.ndarray | None = None
    shuffled: bool = False
    labels: list[str] | None = None

    @property
    def sections(self) -> list[Section]:
        """The document's sections, in order."""
        labels = self.labels or []
        sections = []
        for index, (start, end) in enumerate(pairwise([0, *self.boundaries, len(self.units)])):
            label = labels[index] if index < len(labels) else ""
            sections.append(Section(self.units, list(range(start, end)), label))
        return sections


def join_sections(
    sections: Sequence[Section], *, keep_speakers: bool, keep_times: bool, shuffled: bool = False
) -> LabelledDocument:
    """Put sections end to end as one document, with a boundary at each join.

    Speakers and times can be kept only if every section has them.
    """
    origins = [(section.source, row) for section in sections for row in section.rows]
    units = Units(
        texts=[source.texts[row] for source, row in origins],
        vectors=np.array([source.vectors[row] for source, row in origins]),
        tokens=np.array([source.tokens[row] for source, row in origins]),
        speakers=_joined_speakers(origins) if keep_speakers else None,
        start_seconds=_joined_start_seconds(origins) if keep_times else None,
        encoder=sections[0].source.encoder,
        paragraph_starts=_joined_paragraph_starts(sections),
    )
    boundaries = list(accumulate(len(section) for section in sections[:-1]))
    follows = [False]
    for (previous_source, previous_row), (source, row) in pairwise(origins):
        follows.append(source is previous_source and row == previous_row + 1)
    return LabelledDocument(units, boundaries, np.array(follows), shuffled)


def splice_documents(texts: Sequence[Units], count: int, rng: random.Random) -> list[LabelledDocument]:
    """Make `count` labelled documents from unlabelled texts, by putting passages of different texts end to end."""
    whole_texts = [Section(units, list(range(len(units)))) for units in texts]
    documents = []
    for _ in range(count):
        n_passages = min(len(whole_texts), rng.randint(*_SPLICED_PASSAGES))
        passages = []
        for text in rng.sample(whole_texts, n_passages):
            length = rng.randint(*_SPLICED_PASSAGE_UNITS)
            passages.append(text.shortened(length, rng))
        documents.append(join_sections(passages, keep_speakers=False, keep_times=False))
    return documents


def _joined_paragraph_starts(sections: Sequence[Section]) -> list[int] | None:
    """Return where paragraphs begin in the joined sections, or None if a section's document lists none."""
    starts = []
    offset = 0
    for section in sections:
        if section.source.paragraph_starts is None:
            return None
        begins_paragraph = np.isin(section.rows, section.source.paragraph_starts)
        begins_paragraph[0] = True
        starts.extend((offset + np.flatnonzero(begins_paragraph)).tolist())
        offset += len(section)
    return starts


def _joined_speakers(origins: Sequence[tuple[Units, int]]) -> list[str | None] | None:
    """Return the speaker of each (document, row), or None if a document has no speakers."""
    speakers = []
    for source, row in origins:
        if not source.speakers:
            return None
        speakers.append(source.speakers[row])
    return speakers


def _joined_start_seconds(origins: Sequence[tuple[Units, int]]) -> list[float | None] | None:
    """Return new start times that keep the interval before each (document, row), or None if a document has none."""
    intervals = []
    for source, row in origins:
        if not source.start_seconds:
            return None
        start = source.start_seconds[row] or 0
        previous_start = source.start_seconds[max(0, row - 1)] or 0
        intervals.append(start - previous_start)
    return np.cumsum(intervals).tolist()
