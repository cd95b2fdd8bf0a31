"""The embed stage: a vector for each *piece*, which is a whole text if that fits the encoder, or else a sentence."""

from functools import partial

import numpy as np
import pyarrow as pa

from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.protocol import Advance, TokenAwareEncoder
from topicflow.pipeline.corpus import INTEGER_LISTS, clean_texts, list_column
from topicflow.pipeline.row_stage import RowStage
from topicflow.store.folder import MAPPED
from topicflow.text.analyzer import has_words

# Part of the stage's fingerprint. Raise it when the same rows and settings would give another result.
_VERSION = 1


def embed(encoder: SentenceEncoder) -> RowStage:
    """Build the stage that adds `piece_starts`, `piece_tokens` and `vectors` to each row."""
    settings = [_VERSION, encoder.identity]
    return RowStage("embed", "Embedding", settings, partial(_embed_rows, encoder), MAPPED, uses_encoder=True)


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
        elif text_tokens[row] <= encoder.window:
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

    cache = CachedEncoder(encoder)
    cache.note_owners(zip(np.repeat(table["id"].to_numpy(), n_pieces), piece_texts, strict=True))
    vectors = cache.encode(piece_texts, advance).astype(np.float16)
    # The encoder reports what it read, and the bar's total is of the stored texts.
    advance(sum(len(text.stored) - len(text.text) for text in texts))
    return pa.table(
        {
            "piece_starts": pa.array(piece_starts, INTEGER_LISTS),
            "piece_tokens": list_column(piece_tokens.astype(np.int32), n_pieces),
            "vectors": list_column(vectors, n_pieces * encoder.dimension),
        }
    )
