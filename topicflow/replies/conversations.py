"""Conversations as turns, and their candidate replies.

For the ranker, each distinct text is embedded once as a row of a `TextTable`, and a conversation becomes a `Context`:
its rows, cut into topic segments.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from topicflow.config import Config
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.protocol import Advance
from topicflow.errors import InputError, TextColumnError
from topicflow.readers.document import Document, InputSettings
from topicflow.readers.sources import read_documents
from topicflow.segmentation.methods import cut_all
from topicflow.segmentation.methods.protocol import Limits, Segmenter, Units
from topicflow.support.notices import notify
from topicflow.text.cleaning.cleaner import Cleaner
from topicflow.text.sentences import pieces

# Why a conversation gets no reply.
EMPTY = "empty"

# As in TADAM. The oldest segments of a conversation that has more are joined.
_MAX_SEGMENTS = 10

# The latest turns that are read. TADAM reads 350 tokens, which is about 25 turns of chat.
MAX_TURNS = 32


@dataclass(frozen=True)
class Candidate:
    """A possible reply. Its `id` is a stock answer's own, or its position in a record's `candidates`."""

    id: str
    text: str


def turns_of(document: Document, config: Config) -> list[str]:
    """Return a conversation's turns, without blank ones. A text with no units is one message, and is cleaned."""
    if document.unit_starts is None:
        turns = [Cleaner(config.clean).clean_text(document.text).text]
    else:
        turns = pieces(document.text, _turn_starts(document.unit_starts, document.speakers))
    return [turn.strip() for turn in turns if turn.strip()]


def _turn_starts(unit_starts: list[int], speakers: list[str | None] | None) -> list[int]:
    """Return the offsets at which turns start. A transcript's units are sentences, so one speaker's are joined."""
    if not speakers:
        return unit_starts
    starts = []
    for start, speaker, previous in zip(unit_starts, speakers, [None, *speakers], strict=False):
        if speaker is None or speaker != previous:
            starts.append(start)
    return starts


def latest_turns(documents: Sequence[Document], config: Config, most: int) -> list[list[str]]:
    """Return the last `most` turns of each conversation, and say how many conversations had more."""
    conversations = [turns_of(document, config) for document in documents]
    if n_cut := sum(len(turns) > most for turns in conversations):
        notify(f"{n_cut} conversation(s) have over {most} turns. Only the latest {most} are read.")
    return [turns[-most:] for turns in conversations]


def stock_answers(answers: Any) -> list[Candidate]:
    """Read stock answers: a row of a table each, or a line of a text file."""
    try:
        documents = list(read_documents(answers, InputSettings(split="line", speaker_lines=False)))
    except TextColumnError as error:
        raise InputError(f"{error} That flag is for the conversations: in --answers, call the column `text`.") from None
    candidates = [Candidate(document.id, document.text) for document in documents if document.text.strip()]
    if not candidates:
        raise InputError("--answers holds no text. Give a table with a `text` column, or one answer on each line.")
    if len(candidates) < len(documents):
        notify(f"{len(documents) - len(candidates)} stock answer(s) are blank, and are left out.")
    return candidates


def listed_candidates(document: Document) -> list[Candidate]:
    """Return the candidates that a record lists."""
    where = f"{document.source}, {document.place}"
    texts = document.meta.get("candidates")
    if texts is None:
        raise InputError(
            f"{where}: there is nothing to choose from. Give --answers FILE, or a list `candidates` in each record."
        )
    is_list_of_texts = isinstance(texts, list) and all(isinstance(text, str) and text.strip() for text in texts)
    if not is_list_of_texts or not texts:
        raise InputError(f"{where}: `candidates` must be a list of one or more texts, none of them blank.")
    return [Candidate(str(position), text) for position, text in enumerate(texts)]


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
    token_ids, vocabulary_size = encoder.token_ids(distinct)
    return TextTable(
        texts=distinct,
        vectors=vectors,
        tokens=incidence([sorted(set(ids)) for ids in token_ids], vocabulary_size),
        lengths=np.array([len(ids) for ids in token_ids]),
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
        latest_boundaries = cuts[position].boundaries[-(_MAX_SEGMENTS - 1) :]
        contexts.append(Context(turns, latest_boundaries))
    return contexts
