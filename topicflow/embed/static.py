"""Static token vectors: a text's vector is the weighted mean of its tokens', with no transformer pass."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from scipy import sparse
from tokenizers import Tokenizer

from topicflow.arrays import unit_rows
from topicflow.embed.hub import quiet_libraries
from topicflow.embed.protocol import Backend, TokenIds

# A text of more tokens than this is split into sentences and segmented.
WINDOW = 1024
_RARITY = 1e-4
_PHRASE = "people often ask about the"
_TOKENS_AT_ONCE = 8192


class StaticBackend:
    lanes = 1

    def __init__(self, table: np.ndarray) -> None:
        self.table = table

    def encode(self, texts: Sequence[str], token_ids: TokenIds) -> np.ndarray:
        ends = np.cumsum([0, *map(len, token_ids)])
        tokens = np.fromiter(chain.from_iterable(token_ids), np.int32, ends[-1])
        counts = sparse.csr_matrix((np.ones(len(tokens), np.float32), tokens, ends), (len(texts), len(self.table)))
        counts.sum_duplicates()
        return counts @ self.table


def distil(backend: Backend, tokenizer: Tokenizer) -> np.ndarray:
    """Model2vec-style: each token is encoded alone and after a bland phrase, and weighted by the rarity of its rank.

    It also weighs as much as it moves that phrase's vector, which says how much the encoder heeds it.
    There is no PCA, whose axes could turn with a library's version and leave stored vectors in another space.
    For the same reason, any change here needs a new `SentenceEncoder.space`.
    """
    size, phrase = tokenizer.get_vocab_size(), tokenizer.encode(_PHRASE)
    is_word = np.array([any(map(str.isalpha, text)) for text in tokenizer.decode_batch([[i] for i in range(size)])])
    own = [at for at, is_special in enumerate(phrase.special_tokens_mask) if not is_special]

    def encoded(texts: list[list[int]]) -> np.ndarray:
        return unit_rows(backend.encode(tokenizer.decode_batch(texts), texts))

    def each_word_after(before: list[int]) -> np.ndarray:
        texts = [[*before, word, *phrase.ids[own[-1] + 1 :]] for word in np.flatnonzero(is_word).tolist()]
        return np.vstack([encoded(texts[at : at + _TOKENS_AT_ONCE]) for at in range(0, len(texts), _TOKENS_AT_ONCE)])

    alone, in_phrase = each_word_after(phrase.ids[: own[0]]), each_word_after(phrase.ids[: own[-1] + 1])
    frequency = 1 / (np.arange(len(alone)) + 3)
    weights = np.sum((in_phrase - encoded([phrase.ids])) ** 2, axis=1) / (1 + frequency / frequency.sum() / _RARITY)
    table = np.zeros((size, alone.shape[1]), np.float32)
    table[is_word] = sum(unit_rows(part - part.mean(axis=0)) for part in (alone, in_phrase)) * weights[:, None]
    return table


def published_table(name: str, revision: str) -> np.ndarray:
    """The vectors of a model2vec model, or of sentence-transformers' static kind, with any weights folded in."""
    from huggingface_hub import snapshot_download
    from model2vec import StaticModel

    with quiet_libraries():
        wanted = ["*.json", "*model.safetensors"]
        folder = name if Path(name).is_dir() else snapshot_download(name, revision=revision, allow_patterns=wanted)
        model = StaticModel.from_pretrained(folder)
    table = (model.embedding if model.token_mapping is None else model.embedding[model.token_mapping]).astype(
        np.float32
    )
    if model.weights is not None:
        table *= model.weights[:, None]
    if model.unk_token_id is not None:
        table[model.unk_token_id] = 0
    return table
