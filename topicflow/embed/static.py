"""Static token vectors: a text's vector is the weighted mean of its tokens' vectors, with no transformer pass."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from tokenizers import Tokenizer

from topicflow.embed.hub import cached_first, locate, quiet_libraries
from topicflow.embed.protocol import Backend, TokenIds
from topicflow.support.arrays import unit_rows

# The `a` of smooth inverse frequency weighting: a token with this share of all text gets half the full weight.
_SIF_SMOOTHING = 1e-4

# A context with no subject, which almost any word can follow.
_NEUTRAL_PHRASE = "people often ask about the"

# Distilling this many tokens at a time bounds the memory that a large vocabulary takes.
_TOKENS_PER_BATCH = 8192


class StaticBackend:
    """Encodes a text by adding up its tokens' rows of a (vocabulary, dimension) table."""

    concurrency = 1

    def __init__(self, table: np.ndarray) -> None:
        self.table = table

    def encode(self, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray:
        """Return (texts, dimension) sums of token vectors."""
        return count_ids(token_ids, len(self.table)) @ self.table


class LayeredBackend:
    """Runs a static `SentenceTransformer` that has layers after its token vectors, which no table can stand for."""

    concurrency = 1

    def __init__(self, model: Any) -> None:
        self.model = model

    def encode(self, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray:
        """Return (texts, dimension) vectors."""
        return self.model.encode(list(texts), prompt="", show_progress_bar=False)


def count_ids(token_ids: TokenIds, vocabulary_size: int) -> sparse.csr_matrix:
    """Count each token in each sequence, as a (sequences, vocabulary) matrix."""
    row_offsets = np.cumsum([0, *map(len, token_ids)])
    tokens = np.fromiter(chain.from_iterable(token_ids), np.int32, row_offsets[-1])
    ones = np.ones(len(tokens), np.float32)
    counts = sparse.csr_matrix((ones, tokens, row_offsets), shape=(len(token_ids), vocabulary_size))
    counts.sum_duplicates()
    return counts


def distil(backend: Backend, tokenizer: Tokenizer) -> np.ndarray:
    """Distil a (vocabulary, dimension) table of token vectors from a transformer, model2vec-style.

    Each token that has a letter is encoded alone and after a neutral phrase; other tokens get zeros. A token weighs
    more if it is rare, and if it moves the phrase's vector far, which shows that the encoder attends to it.

    There is no PCA, whose axes could turn with a library's version and leave stored vectors in another space.
    For the same reason, any change here needs a new `SentenceEncoder.space`.
    """
    vocabulary_size = tokenizer.get_vocab_size()
    token_texts = tokenizer.decode_batch([[token] for token in range(vocabulary_size)])
    is_word = np.array([any(map(str.isalpha, text)) for text in token_texts])
    words = np.flatnonzero(is_word).tolist()

    phrase = tokenizer.encode(_NEUTRAL_PHRASE)
    text_positions = [position for position, is_special in enumerate(phrase.special_tokens_mask) if not is_special]
    text_start = text_positions[0]
    text_end = text_positions[-1] + 1
    opening = phrase.ids[:text_start]
    opening_and_phrase = phrase.ids[:text_end]
    closing = phrase.ids[text_end:]

    alone = _encode_ids(backend, tokenizer, [[*opening, word, *closing] for word in words])
    in_phrase = _encode_ids(backend, tokenizer, [[*opening_and_phrase, word, *closing] for word in words])
    phrase_vector = _encode_ids(backend, tokenizer, [phrase.ids])

    squared_shifts = np.sum((in_phrase - phrase_vector) ** 2, axis=1)
    weights = squared_shifts / (1 + _zipf_probabilities(len(words)) / _SIF_SMOOTHING)
    directions = _centred_unit_rows(alone) + _centred_unit_rows(in_phrase)
    table = np.zeros((vocabulary_size, alone.shape[1]), np.float32)
    table[is_word] = directions * weights[:, None]
    return table


def _encode_ids(backend: Backend, tokenizer: Tokenizer, token_ids: list[list[int]]) -> np.ndarray:
    """Return (sequences, dimension) unit vectors for sequences of token ids."""
    vectors = []
    for start in range(0, len(token_ids), _TOKENS_PER_BATCH):
        batch = token_ids[start : start + _TOKENS_PER_BATCH]
        vectors.append(unit_rows(backend.encode(tokenizer.decode_batch(batch), batch)))
    return np.vstack(vectors)


def _zipf_probabilities(n_words: int) -> np.ndarray:
    """Estimate each word's share of all text by Zipf's law, taking its place in the vocabulary as its rank."""
    frequencies = 1 / (np.arange(n_words) + 3)
    return frequencies / frequencies.sum()


def _centred_unit_rows(vectors: np.ndarray) -> np.ndarray:
    return unit_rows(vectors - vectors.mean(axis=0))


def published_table(name: str, revision: str) -> np.ndarray:
    """Load the (vocabulary, dimension) token vectors of a published static model, with any weights folded in.

    The model is a model2vec one, or of sentence-transformers' static kind.
    """
    from huggingface_hub import snapshot_download
    from model2vec import StaticModel

    folder = locate(name, revision)

    def load(offline: bool) -> StaticModel:
        patterns = ["*.json", "*model.safetensors"]
        snapshot = snapshot_download(name, revision=revision, allow_patterns=patterns, local_files_only=offline)
        return StaticModel.from_pretrained(snapshot)

    with quiet_libraries():
        model = StaticModel.from_pretrained(folder) if Path(folder).is_dir() else cached_first(load)
    table = model.embedding
    if model.token_mapping is not None:
        table = table[model.token_mapping]
    table = table.astype(np.float32)
    if model.weights is not None:
        table *= model.weights[:, None]
    if model.unk_token_id is not None:
        table[model.unk_token_id] = 0
    return table
