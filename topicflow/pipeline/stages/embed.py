"""The embed stage: a vector for each *piece*, which is a whole text if that is short, or else a sentence."""

from functools import partial

import numpy as np
import pyarrow as pa

from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.protocol import SHORT_TEXT_TOKENS, Advance, TokenAwareEncoder
from topicflow.embed.student import Student, bags_of_tokens, row_sums
from topicflow.pipeline.corpus import INTEGER_LISTS, STUDENT_TOKENS, clean_texts, list_column
from topicflow.pipeline.row_stage import RowStage
from topicflow.store.folder import MAPPED
from topicflow.support.arrays import membership
from topicflow.text.analyzer import has_words

# Part of the stage's fingerprint. Raise it when the same rows and settings would give another result.
_VERSION = 2


def embed(encoder: SentenceEncoder) -> RowStage:
    """Build the stage that adds `piece_starts`, `piece_tokens` and `vectors` to each row."""
    settings = [_VERSION, encoder.identity]
    run = partial(_embed_rows, encoder)
    return RowStage("embed", "Embedding", settings, run, MAPPED, uses_encoder=True, uses_gpu=encoder.uses_gpu)


def embed_with_student(student: Student) -> RowStage:
    """Build the stage that adds the same columns in a project with a student, and each row's `STUDENT_TOKENS`."""
    settings = [_VERSION, student.teacher.identity, student.identity]
    return RowStage("embed", "Embedding", settings, partial(_student_rows, student), MAPPED, uses_encoder=True)


def read_vectors() -> RowStage:
    """Build the stage that adds the same columns from the user's own vectors."""
    return RowStage("embed", "Reading vectors", [_VERSION, "given"], _given_vectors, MAPPED)


def _given_vectors(table: pa.Table, advance: Advance) -> pa.Table:
    """Make each row that has words one piece, with the vector that the user gave it."""
    texts = table["text"].to_pylist()
    vectors = np.frombuffer(b"".join(table["given_vector"].to_pylist()), "<f2").reshape(len(texts), -1)
    is_piece = np.array([has_words(text) for text in texts])
    n_pieces = is_piece.astype(np.int64)
    advance(sum(map(len, texts)))
    return pa.table(
        {
            "piece_starts": pa.array([[0] * count for count in n_pieces], INTEGER_LISTS),
            "piece_tokens": list_column(np.zeros(n_pieces.sum(), np.int32), n_pieces),
            "vectors": list_column(vectors[is_piece], n_pieces * vectors.shape[1]),
        }
    )


def _embed_rows(encoder: TokenAwareEncoder, table: pa.Table, advance: Advance) -> pa.Table:
    texts = clean_texts(table)
    text_tokens = encoder.count_tokens([text.text for text in texts])
    given_units = table["unit_starts"].to_pylist()
    sentences = table["sentence_starts"].to_pylist()

    piece_starts: list[list[int]] = []
    piece_texts: list[str] = []
    for row, text in enumerate(texts):
        if not has_words(text.stored):
            starts = []
        elif text_tokens[row] <= SHORT_TEXT_TOKENS:
            starts = [0]
        else:
            starts = given_units[row] or sentences[row]
        piece_starts.append(starts)
        piece_texts.extend(text.pieces(starts))
    n_pieces = np.array([len(starts) for starts in piece_starts])

    # A text in one piece has been counted already.
    piece_tokens = np.repeat(text_tokens, n_pieces)
    uncounted = np.flatnonzero(np.repeat(n_pieces > 1, n_pieces))
    piece_tokens[uncounted] = encoder.count_tokens([piece_texts[piece] for piece in uncounted])

    vectors = _read(encoder, np.repeat(table["id"].to_numpy(), n_pieces), piece_texts, advance)
    # The encoder reports what it read, and the bar's total is of the stored texts.
    advance(sum(len(text.stored) - len(text.text) for text in texts))
    return _columns(piece_starts, piece_tokens, vectors)


def _student_rows(student: Student, table: pa.Table, advance: Advance) -> pa.Table:
    """Embed with the student, but for any short texts that it leaves to its teacher. Each text is tokenised once."""
    texts = clean_texts(table)
    given_units = table["unit_starts"].to_pylist()
    sentences = table["sentence_starts"].to_pylist()
    cuts: list[list[int]] = [
        (given_units[row] or sentences[row]) if has_words(text.stored) else [] for row, text in enumerate(texts)
    ]
    parts = [part for text, starts in zip(texts, cuts, strict=True) if starts for part in text.pieces(starts)]
    part_bags = bags_of_tokens(student.teacher, parts)
    row_of_part = np.repeat(np.arange(len(texts)), [len(starts) for starts in cuts])
    row_bags = (membership(row_of_part, len(texts)) @ part_bags).tocsr().sorted_indices()

    is_whole = row_sums(row_bags) <= student.window
    piece_starts = [[0] if whole and starts else starts for starts, whole in zip(cuts, is_whole, strict=True)]
    starts_piece = ~is_whole[row_of_part] | (np.diff(row_of_part, prepend=-1) > 0)
    rows = row_of_part[starts_piece]
    bags = (membership(np.cumsum(starts_piece) - 1, len(rows)) @ part_bags).tocsr()

    is_read = is_whole[rows] & (not student.reads_all)
    read_texts = [texts[row].text for row in rows[is_read]]
    vectors = np.zeros((len(rows), student.dimension), np.float32)
    if read_texts:
        vectors[is_read] = _read(student.teacher, table["id"].to_numpy()[rows[is_read]], read_texts, advance)
    if not is_read.all():
        vectors[~is_read] = student.encode_bags(bags[~is_read])
    advance(sum(len(text.stored) for text in texts) - sum(map(len, read_texts)))
    tokens = list_column(row_bags.indices.astype(np.int32), np.diff(row_bags.indptr))
    return _columns(piece_starts, row_sums(bags), vectors).append_column(STUDENT_TOKENS, tokens)


def _read(encoder: TokenAwareEncoder, ids: np.ndarray, texts: list[str], advance: Advance) -> np.ndarray:
    """Embed texts through the cache, which is told the document that each is from."""
    cache = CachedEncoder(encoder)
    cache.note_owners(zip(ids, texts, strict=True))
    return cache.encode(texts, advance)


def _columns(piece_starts: list[list[int]], piece_tokens: np.ndarray, vectors: np.ndarray) -> pa.Table:
    n_pieces = np.array([len(starts) for starts in piece_starts])
    return pa.table(
        {
            "piece_starts": pa.array(piece_starts, INTEGER_LISTS),
            "piece_tokens": list_column(piece_tokens.astype(np.int32), n_pieces),
            "vectors": list_column(vectors.astype(np.float16), n_pieces * vectors.shape[1]),
        }
    )
