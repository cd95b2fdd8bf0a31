"""TADAM-style greedy segmentation of dialogue (Xu, Zhao and Zhang 2021), on pooled sentence vectors."""

import numpy as np

from topicflow.segmentation.methods.decoding import cuts_by_margin
from topicflow.segmentation.methods.protocol import Cuts, Limits, Units, similarity_across_gaps
from topicflow.support.arrays import unit_rows

# Segments grow by an exchange: one turn, and the answer to it.
_TURNS_PER_EXCHANGE = 2

# At granularity 1, a segment has at most three exchanges. The method is meant for short service dialogues.
_MAX_SEGMENT_TURNS = 6

# A candidate segment is compared with one exchange on each side of it.
_CONTEXT_TURNS = 2

# Stands in for that comparison when the candidate is the whole dialogue. Lower leaves more short dialogues whole.
_SIMILARITY_WITHOUT_CONTEXT = 0.6

# Just over the largest cosine, so that subtracting a cosine ranks the gaps and never changes a margin's sign.
_BASE_MARGIN = 1.01


class TadamSegmenter:
    """Cuts a dialogue of strictly paired turns: always after a whole exchange, and at least every six turns."""

    identity = "tadam 1"
    weights = None

    def cut(self, units: Units, limits: Limits) -> Cuts:
        """Segment one document within the limits."""
        max_turns = max(_TURNS_PER_EXCHANGE, round(_MAX_SEGMENT_TURNS / limits.granularity))
        is_chosen = np.isin(np.arange(len(units)), greedy_cuts(units.vectors, max_turns))
        similarity = similarity_across_gaps(units.vectors, _CONTEXT_TURNS)
        margins = np.where(is_chosen, _BASE_MARGIN, -_BASE_MARGIN) - similarity
        return cuts_by_margin(margins, units.tokens, limits)


def greedy_cuts(vectors: np.ndarray, max_turns: int) -> list[int]:
    """Cut from left to right, each time after the run of 2, 4, ... turns that is least similar to its context.

    `vectors` has shape (turns, dimension).
    """
    n_turns = len(vectors)
    # With an odd count, the first turn is set aside, and ends up in the first segment.
    first_turn = n_turns % _TURNS_PER_EXCHANGE
    start = first_turn
    segment_ends = []
    while start < n_turns:
        before = vectors[max(first_turn, start - _CONTEXT_TURNS) : start]
        last_end = min(n_turns, start + max_turns)
        similarity_by_end = {}
        for end in range(start + _TURNS_PER_EXCHANGE, last_end + 1, _TURNS_PER_EXCHANGE):
            after = vectors[end : end + _CONTEXT_TURNS]
            similarity_by_end[end] = _similarity_to_context(vectors[start:end], before, after)
        start = min(similarity_by_end, key=lambda end: similarity_by_end[end])
        segment_ends.append(start)
    return segment_ends[:-1]


def _similarity_to_context(segment: np.ndarray, before: np.ndarray, after: np.ndarray) -> float:
    """Return the higher of a segment's cosines with the turns before it and with those after it."""
    centroid = unit_rows(segment.sum(axis=0))
    similarities = []
    for context in (before, after):
        if len(context):
            similarities.append(float(centroid @ unit_rows(context.sum(axis=0))))
    return max(similarities, default=_SIMILARITY_WITHOUT_CONTEXT)
