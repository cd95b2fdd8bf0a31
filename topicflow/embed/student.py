"""A student: a table of token vectors that is distilled from a transformer on one corpus's sentences.

A text's vector is a weighted sum of its tokens' vectors, so it costs little more than tokenising. Every token starts
from the transformer's own input embedding, through one linear map, which also serves words that the corpus lacked.
The tokens that were taught are then corrected one by one, by ridge regression.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from safetensors.numpy import load_file, save_file
from scipy import sparse

from topicflow.embed import static
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.protocol import SHORT_TEXT_TOKENS
from topicflow.support.arrays import unit_rows

# The `a` of smooth inverse frequency weighting: a token with this share of the text gets half the full weight.
_SIF_SMOOTHING = 1e-3

# The ridge penalties of the map and of the corrections, by the cosine with the teacher on sentences left out.
_MAP_PENALTY = 5.0
_CORRECTION_PENALTY = 0.5

# Steps of conjugate gradients. More leave that cosine as it is.
_STEPS = 10

# The correction of a token that one text alone has would be a trace of that text, and predicts nothing.
_FEWEST_TEXTS = 2

# A student that reads all texts is asked for speed, so it leaves texts of up to two pages unsegmented.
_WHOLE_TOKENS = 1024

# Dividing by at least this keeps an exact fit, or a text with no tokens, from becoming NaN.
_TINY = 1e-12


@dataclass(frozen=True)
class TokenTable:
    """What a student has learned.

    Attributes:
        tokens: The ids of the taught tokens, in rising order.
        weights: The weight of each. Any other token weighs 1.
        corrections: What is added to the vector of each, of shape (tokens, dimension).
        projection: The map from a token's input embedding to its vector, of shape (inputs, dimension).
        intercept: What is added to every text's sum of vectors.
        mean: The mean of the teacher's vectors.
    """

    tokens: np.ndarray
    weights: np.ndarray
    corrections: np.ndarray
    projection: np.ndarray
    intercept: np.ndarray
    mean: np.ndarray

    @classmethod
    def load(cls, path: Path) -> "TokenTable":
        """Read a table from a safetensors file."""
        return cls(**load_file(path))

    def save(self, path: Path) -> None:
        """Write the table as a safetensors file."""
        save_file({name: np.ascontiguousarray(array) for name, array in vars(self).items()}, path)

    def keeping(self, tokens: np.ndarray) -> "TokenTable":
        """Return the table without what it was taught of any other token. A text of these tokens keeps its vector."""
        kept = np.isin(self.tokens, tokens)
        return replace(self, tokens=self.tokens[kept], weights=self.weights[kept], corrections=self.corrections[kept])


@dataclass(frozen=True)
class Student:
    """An encoder that gives vectors in its teacher's space from a `TokenTable`.

    Unless it `reads_all`, it is meant only for the sentences of long texts.
    """

    teacher: SentenceEncoder
    table: TokenTable
    identity: str
    reads_all: bool

    # This also keeps its vectors out of the cache.
    is_static = True

    @property
    def space(self) -> str:
        """The teacher's vector space."""
        return self.teacher.space

    @property
    def dimension(self) -> int:
        """The length of a vector."""
        return self.teacher.dimension

    @property
    def window(self) -> int:
        """The tokens up to which a text is embedded whole."""
        return _WHOLE_TOKENS if self.reads_all else SHORT_TEXT_TOKENS

    def count_tokens(self, texts: Sequence[str]) -> np.ndarray:
        """Count each text's tokens. The result has shape (texts,)."""
        return row_sums(bags_of_tokens(self.teacher, texts))

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return unit vectors of shape (texts, dimension)."""
        return self.encode_bags(bags_of_tokens(self.teacher, texts))

    def encode_bags(self, bags: sparse.csr_matrix) -> np.ndarray:
        """Return unit vectors for the rows of `bags_of_tokens`."""
        table = self.table
        tokens = np.unique(bags.indices)
        _, taught, rows = np.intersect1d(tokens, table.tokens, assume_unique=True, return_indices=True)
        weights = np.ones(len(tokens), np.float32)
        weights[taught] = table.weights[rows]
        weighted = _weighted(bags[:, tokens], weights)
        # A batch has far fewer texts than tokens, so the sums are projected. In single precision, the rounding of
        # that product would depend on the batch.
        inputs = (weighted @ _input_embeddings(self.teacher, tokens)).astype(np.float64)
        corrections = weighted[:, taught] @ table.corrections[rows].astype(np.float32)
        deviations = (inputs @ table.projection).astype(np.float32) + corrections + table.intercept
        # A regression shrinks towards the mean, which would make all of the student's texts alike beside the teacher's.
        spread = np.sqrt(max(1 - np.sum(table.mean**2), _TINY), dtype=np.float32)
        return unit_rows(table.mean + spread * unit_rows(deviations))


def teach(teacher: SentenceEncoder, bags: sparse.csr_matrix, vectors: np.ndarray) -> TokenTable:
    """Fit a table to the teacher's `vectors` of some texts, given as their `bags_of_tokens`."""
    tokens = np.unique(bags.indices)
    bags = bags[:, tokens]
    is_taught = np.bincount(bags.indices, minlength=len(tokens)) >= _FEWEST_TEXTS
    shares = row_sums(bags.T) / max(bags.sum(), 1)
    weights = np.where(is_taught, _SIF_SMOOTHING / (_SIF_SMOOTHING + shares), 1).astype(np.float32)
    weighted = _weighted(bags, weights)

    inputs = weighted @ _input_embeddings(teacher, tokens)
    input_mean, mean = inputs.mean(axis=0), vectors.mean(axis=0)
    inputs, targets = inputs - input_mean, vectors - mean
    projection = _fit_projection(inputs, targets)

    corrections = _sparse_ridge(weighted[:, is_taught], targets - inputs @ projection).astype(np.float16)
    return TokenTable(tokens[is_taught], weights[is_taught], corrections, projection, -input_mean @ projection, mean)


def bags_of_tokens(encoder: SentenceEncoder, texts: Sequence[str]) -> sparse.csr_matrix:
    """Count each token in each text, as a (texts, vocabulary) matrix. Each distinct word is tokenised only once."""
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pa.array(texts, pa.large_string())))
    numbered = words.flatten().dictionary_encode()
    # With the space before it, which is part of a word's first token in some vocabularies.
    distinct = [f" {word}" for word in numbered.dictionary.to_pylist()]
    encodings = encoder.tokenizer.encode_batch_fast(distinct, add_special_tokens=False)
    tokens_of_words = static.count_ids([encoding.ids for encoding in encodings], encoder.tokenizer.get_vocab_size())
    ones = np.ones(len(numbered), np.float32)
    word_counts = (ones, numbered.indices.to_numpy(), words.offsets.to_numpy())
    return sparse.csr_matrix(word_counts, shape=(len(texts), len(distinct))) @ tokens_of_words


def row_sums(counts: sparse.spmatrix) -> np.ndarray:
    """Return the total of each row of a sparse matrix of counts."""
    return np.asarray(counts.sum(axis=1), np.int64).ravel()


def _input_embeddings(teacher: SentenceEncoder, tokens: np.ndarray) -> np.ndarray:
    return unit_rows(teacher.input_embeddings[tokens].astype(np.float32))


def _weighted(bags: sparse.csr_matrix, weights: np.ndarray) -> sparse.csr_matrix:
    """Weight the counts, and scale each row to length 1. Sorted columns are summed in one order in any batch."""
    weighted = bags.sorted_indices()
    weighted.data *= weights[weighted.indices]
    lengths = np.sqrt(weighted.power(2) @ np.ones(len(weights), np.float32))
    weighted.data /= np.repeat(lengths, np.diff(weighted.indptr))
    return weighted


def _fit_projection(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Ridge regression of centred arrays, towards a multiple of the identity.

    Residual connections carry a token's input embedding to the output, so that is the best guess for the directions
    that the sample has little of, such as a new subject's.
    """
    identity = np.eye(inputs.shape[1], targets.shape[1], dtype=np.float32)
    copied = inputs @ identity
    prior = identity * (np.sum(copied * targets) / max(np.sum(copied**2), _TINY))
    gram = inputs.T @ inputs + _MAP_PENALTY * np.eye(inputs.shape[1], dtype=np.float32)
    return (prior + np.linalg.solve(gram, inputs.T @ (targets - inputs @ prior))).astype(np.float32)


def _sparse_ridge(design: sparse.csr_matrix, targets: np.ndarray) -> np.ndarray:
    """Ridge regression by Jacobi-preconditioned conjugate gradients, for all columns of `targets` at once."""
    transposed = design.T.tocsr()
    diagonal = (transposed.power(2) @ np.ones(len(targets), np.float32) + _CORRECTION_PENALTY)[:, None]
    residual = transposed @ targets
    solution = np.zeros_like(residual)
    direction = residual / diagonal
    error = np.einsum("ij,ij->j", residual, direction)
    for _ in range(_STEPS):
        product = transposed @ (design @ direction) + _CORRECTION_PENALTY * direction
        step = error / (np.einsum("ij,ij->j", direction, product) + _TINY)
        solution += step * direction
        residual -= step * product
        scaled = residual / diagonal
        last_error, error = error, np.einsum("ij,ij->j", residual, scaled)
        direction = scaled + error / (last_error + _TINY) * direction
    return solution
