"""Checking and preparing the texts, words and embeddings that a model is given."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from topicflow.errors import ConfigError, InputError
from topicflow.hashing import text_key
from topicflow.text.analyzer import Analyzer, has_words

# The words of each text, in order.
Words = Sequence[Sequence[str]]


def as_texts(X: Iterable[str], words: Words | None = None) -> list[str]:
    """Return `X` as a list of strings, checking that `words`, if given, has one list for each."""
    if isinstance(X, str) or getattr(X, "ndim", 1) != 1:
        raise InputError("X must be a list or a column of texts.")
    texts = list(X)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"X[{row}] is {text!r:.40}, not a text. Remove it, or replace it with an empty string.")
    if words is not None and len(words) != len(texts):
        raise InputError(f"`words` has {len(words)} lists for {len(texts)} texts. Give one list per text.")
    return texts


def as_embeddings(embeddings: Any, n_texts: int) -> np.ndarray | None:
    """Return ready-made embeddings as a finite array of shape (texts, dimensions), or None if there are none."""
    if embeddings is None:
        return None
    vectors = np.asarray(embeddings, np.float32)
    if vectors.ndim != 2 or len(vectors) != n_texts or not np.isfinite(vectors).all():
        raise InputError(f"`embeddings` has shape {vectors.shape}. Give {n_texts} rows of finite numbers.")
    return vectors


def check_dimension(embeddings: np.ndarray, fitted_dimension: int) -> None:
    """Raise an `InputError` unless the embeddings have as many dimensions as those of the fit."""
    if embeddings.shape[1] != fitted_dimension:
        raise InputError(
            f"These embeddings have {embeddings.shape[1]} dimensions, and those fitted had "
            f"{fitted_dimension}. Use one encoder throughout, and name it with encoder=."
        )


def tokenize(texts: list[str], languages: list[str], spacy_model: str | None) -> Words:
    """Split each text into its words, which are lemmas if a spaCy model is named."""
    if spacy_model:
        _refuse_other_packages(spacy_model)
    analyzer = Analyzer(languages, spacy_model=spacy_model)
    return [analyzer.analyze(text).words for text in texts]


def _refuse_other_packages(spacy_model: str) -> None:
    """Refuse a package that is no spaCy pipeline. spaCy would import it, and the name may come from a saved model."""
    from spacy.util import get_installed_models, is_package

    if is_package(spacy_model) and spacy_model not in get_installed_models():
        raise ConfigError(f"spacy_model is {spacy_model!r}, which is no spaCy pipeline. Name one, or its folder.")


def rows_to_fit(
    texts: list[str], model_name: str, n_topics: int | Literal["auto"], *, fewest: int, most: int
) -> list[int]:
    """Choose the rows of at most `most` distinct texts, and check that they are enough for the model.

    They come in the order of their hashes, so repeats and row order change neither the sample nor the fit.
    """
    row_of_hash = {text_key(text): row for row, text in enumerate(texts) if has_words(text)}
    rows = [row_of_hash[key] for key in sorted(row_of_hash)[:most]]
    if len(rows) < fewest:
        raise InputError(
            f"Model {model_name} needs at least {fewest} distinct texts, and there are {len(rows)}. "
            "Add documents, or cut text files into several with --split paragraph or --split line."
        )
    if n_topics != "auto" and n_topics > len(rows):
        raise ConfigError(f"Cannot make {n_topics} topics from {len(rows)} distinct texts. Ask for fewer, or for auto.")
    return rows
