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
_RARITY = 1e-3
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
    """Model2vec-style: each token encoded alone, centred, and weighted by the rarity that its rank implies.

    There is no PCA, whose axes could turn with a library's version and leave stored vectors in another space.
    """
    size, probe = tokenizer.get_vocab_size(), tokenizer.encode("a")
    own = [at for at, is_special in enumerate(probe.special_tokens_mask) if not is_special]
    before, after = probe.ids[: own[0]], probe.ids[own[-1] + 1 :]
    parts = (range(start, min(size, start + _TOKENS_AT_ONCE)) for start in range(0, size, _TOKENS_AT_ONCE))
    table = unit_rows(
        np.vstack(
            [
                backend.encode([tokenizer.decode([id_]) for id_ in part], [[*before, id_, *after] for id_ in part])
                for part in parts
            ]
        )
    )
    is_word = np.array([any(map(str.isalpha, text)) for text in tokenizer.decode_batch([[i] for i in range(size)])])
    frequency = 1 / (np.cumsum(is_word) + 2)
    weights = is_word * _RARITY / (_RARITY + frequency / frequency.sum())
    return ((table - table[is_word].mean(axis=0)) * weights[:, None]).astype(np.float32)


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
