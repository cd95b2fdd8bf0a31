"""Conversations as the ranker reads them: rows of a table of embedded texts, cut into topic segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from scipy import sparse

from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.protocol import Advance
from topicflow.segmenters import cut_all
from topicflow.segmenters.protocol import Limits, Segmenter, Units

# As in TADAM. The oldest segments of a conversation that has more are joined.
MAX_SEGMENTS = 10

# The latest turns that are read. TADAM reads 350 tokens, which is about 25 turns of chat.
MAX_TURNS = 32


@dataclass(frozen=True)
class TextTable:
    """Distinct turns and candidate replies, each embedded and tokenised once.

    Attributes:
        texts: The texts, by row.
        vectors: Their embeddings, of shape (texts, dimension).
        tokens: Whether each text has each of the encoder's tokens, of shape (texts, vocabulary).
        lengths: Their token counts, of shape (texts,).
        row_of: Each text's row.
        space: Identifies the encoder's vector space.
    """

    texts: list[str]
    vectors: np.ndarray
    tokens: sparse.csr_matrix
    lengths: np.ndarray
    row_of: dict[str, int]
    space: str

    def rows(self, texts: Sequence[str]) -> np.ndarray:
        """Return the rows of these texts."""
        return np.array([self.row_of[text] for text in texts], dtype=np.int64)


@dataclass(frozen=True)
class Context:
    """A conversation so far: its turns as rows of a `TextTable`, and the indices of those that start a segment."""

    turns: np.ndarray
    boundaries: list[int]

    @property
    def segments(self) -> list[np.ndarray]:
        """The turns of each segment, oldest first."""
        edges = [0, *self.boundaries, len(self.turns)]
        return [self.turns[start:end] for start, end in pairwise(edges)]


def text_table(texts: Sequence[str], encoder: SentenceEncoder, advance: Advance = lambda characters: None) -> TextTable:
    """Embed and tokenise the distinct texts. `advance` is given the characters of each finished batch."""
    distinct = list(dict.fromkeys(texts))
    vectors = CachedEncoder(encoder).encode(distinct, advance)
    encodings = encoder.tokenizer.encode_batch_fast(distinct, add_special_tokens=False)
    token_sets = [sorted(set(encoding.ids)) for encoding in encodings]
    return TextTable(
        texts=distinct,
        vectors=vectors,
        tokens=incidence(token_sets, encoder.tokenizer.get_vocab_size()),
        lengths=np.array([len(encoding.ids) for encoding in encodings]),
        row_of={text: row for row, text in enumerate(distinct)},
        space=encoder.space,
    )


def incidence(groups: Sequence[Sequence[int] | np.ndarray], n_columns: int) -> sparse.csr_matrix:
    """Build the (groups, columns) matrix that has a 1 for each member of each group."""
    columns = np.fromiter(chain.from_iterable(groups), np.int64)
    row_starts = np.cumsum([0, *map(len, groups)])
    return sparse.csr_matrix((np.ones(len(columns), np.float32), columns, row_starts), (len(groups), n_columns))


def segmented(conversations: Sequence[np.ndarray], table: TextTable, segmenter: Segmenter) -> list[Context]:
    """Cut the latest turns of conversations, which are rows of the table, into topic segments."""
    conversations = [turns[-MAX_TURNS:] for turns in conversations]
    all_units = []
    for turns in conversations:
        texts = [f"{table.texts[row]}\n" for row in turns]
        all_units.append(Units(texts, table.vectors[turns], table.lengths[turns], encoder=table.space))
    cuts = dict(cut_all(segmenter, all_units, Limits()))
    contexts = []
    for position, turns in enumerate(conversations):
        latest_boundaries = cuts[position].boundaries[-(MAX_SEGMENTS - 1) :]
        contexts.append(Context(turns, latest_boundaries))
    return contexts
