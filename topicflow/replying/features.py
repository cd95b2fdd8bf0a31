"""How well candidate replies match each part of a conversation, in meaning and in wording."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from topicflow.arrays import unit_rows
from topicflow.replying.contexts import Context, TextTable, incidence

# The latest turns are also matched one by one: the message to answer, the replier's own last, and the one before.
RECENT_TURNS = 3

# The columns of a match vector that weigh the segments, and the number of columns.
COSINE = 0
WORD_OVERLAP = 1
N_FEATURES = 6

# Brings the logarithms of token weights and of turn counts to about the range of a cosine.
_LOG_SCALE = 0.25


@dataclass(frozen=True)
class Matches:
    """All that the network reads of some contexts and candidates. Padding is zero.

    Attributes:
        segments: Each segment's match with each candidate, of shape (contexts, candidates, segments, features).
        n_segments: How many of those segments are real, of shape (contexts,).
        recent: The same for the latest turns, last first, of shape (contexts, candidates, RECENT_TURNS, features).
        recent_vectors: Those turns' embeddings, of shape (contexts, RECENT_TURNS, dimension).
        candidate_vectors: Of shape (candidates, dimension).
    """

    segments: np.ndarray
    n_segments: np.ndarray
    recent: np.ndarray
    recent_vectors: np.ndarray
    candidate_vectors: np.ndarray


def match(contexts: Sequence[Context], candidates: np.ndarray, table: TextTable, idf: np.ndarray) -> Matches:
    """Match every context with every candidate, which are rows of the table. `idf` has a weight for each token."""
    n_segments = np.array([len(context.boundaries) + 1 for context in contexts])
    padding = np.zeros(0, np.int64)
    parts: list[np.ndarray] = []
    for context in contexts:
        latest_first = context.turns[::-1]
        parts.extend(latest_first[age : age + 1] for age in range(RECENT_TURNS))
        segments = context.segments
        parts.extend(segments)
        parts.extend([padding] * (n_segments.max() - len(segments)))

    part_vectors = unit_rows(incidence(parts, len(table.texts)) @ table.vectors)
    features = _match_vectors(parts, part_vectors, candidates, table, idf)
    features = features.reshape(len(contexts), -1, len(candidates), N_FEATURES).swapaxes(1, 2)
    part_vectors = part_vectors.reshape(len(contexts), -1, table.vectors.shape[1])
    return Matches(
        segments=features[:, :, RECENT_TURNS:],
        n_segments=n_segments,
        recent=features[:, :, :RECENT_TURNS],
        recent_vectors=part_vectors[:, :RECENT_TURNS],
        candidate_vectors=table.vectors[candidates],
    )


def _match_vectors(
    parts: list[np.ndarray], part_vectors: np.ndarray, candidates: np.ndarray, table: TextTable, idf: np.ndarray
) -> np.ndarray:
    """Return the (parts, candidates, features) matches of parts, each of which is some rows of the table."""
    candidate_vectors = table.vectors[candidates]
    cosine = part_vectors @ candidate_vectors.T
    nearest_turn = np.zeros_like(cosine)
    for position, turns in enumerate(parts):
        if len(turns):
            nearest_turn[position] = (table.vectors[turns] @ candidate_vectors.T).max(axis=0)

    part_tokens = (incidence(parts, len(table.texts)) @ table.tokens).sign()
    candidate_tokens = table.tokens[candidates]
    candidate_tokens.data = idf[candidate_tokens.indices]
    shared_weight = (part_tokens @ candidate_tokens.T).toarray()
    part_weight = np.maximum(part_tokens @ idf, 1)[:, None]
    candidate_weight = np.maximum(np.asarray(candidate_tokens.sum(axis=1)).T, 1)

    n_turns = np.array([len(turns) for turns in parts])[:, None]
    columns = [
        cosine,
        shared_weight / candidate_weight,
        shared_weight / part_weight,
        _LOG_SCALE * np.log1p(shared_weight),
        nearest_turn,
        np.broadcast_to(_LOG_SCALE * np.log1p(n_turns), cosine.shape),
    ]
    return np.stack(columns, axis=-1, dtype=np.float32)
