"""A fitted model apart from its estimator: what it has learned, and how it checks, embeds and reads new texts.

Nothing here imports scikit-learn, which would double the time of one `assign`.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import default_encoder, full_name
from topicflow.embed.outside import embedding_function
from topicflow.errors import ConfigError, InputError
from topicflow.models.common.classifier import Classifier
from topicflow.models.common.features import Features, FeatureSpace, NoveltyTest
from topicflow.models.common.hierarchy import Hierarchy
from topicflow.models.common.persistence import SavedModel, restore
from topicflow.support.arrays import unit_rows
from topicflow.text.analyzer import Analyzer
from topicflow.text.vocabulary import Vocabulary

# The words of each text, in order.
Words = Sequence[Sequence[str]]
# A function from texts to unit vectors of shape (texts, dimensions).
Embed = Callable[[Sequence[str]], np.ndarray]


class _TextEncoding:
    """A mixin that embeds texts with the user's encoder object, or with a named encoder loaded on first use."""

    uses_embeddings: ClassVar[bool]
    # The constructor argument: None for the default, a name, a folder or an object with `encode(texts)`.
    encoder: Any
    # The arguments of `SentenceEncoder` that the fit used, or None if no named encoder is used.
    encoder_: dict[str, Any] | None

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Embed texts as unit vectors, of shape (texts, dimensions)."""
        if embed := embedding_function(self.encoder):
            return unit_rows(np.asarray(embed(list(texts)), np.float32))
        return unit_rows(self._named_encoder().encode(texts))

    def _named_encoder(self) -> CachedEncoder:
        """Return the encoder that `encoder_` describes, loading it anew only if those settings have changed."""
        if self.encoder_ is None:
            raise ConfigError(
                "This model was fitted with an encoder object, or on a project's own vectors. "
                "Pass the encoder to `load` as encoder=, or give embeddings=."
            )
        if getattr(self, "_loaded_settings", None) != self.encoder_:
            self._loaded_encoder = CachedEncoder(SentenceEncoder(**self.encoder_))
            self._loaded_settings = self.encoder_
        return self._loaded_encoder

    def _encoder_settings(self, languages: list[str]) -> dict[str, Any] | None:
        """Return the value for `encoder_`: the named or default encoder, or None for an encoder object."""
        if self.encoder is None or isinstance(self.encoder, str | os.PathLike):
            return {"name": full_name(os.fspath(self.encoder or default_encoder(languages)))}
        return None

    def _encoder_to_save(self) -> dict[str, Any] | None:
        """Return the `encoder_` of a saved copy. A project's encoder is an object, but one that can be named."""
        if not self.uses_embeddings:
            return None
        if isinstance(self.encoder, CachedEncoder) and isinstance(self.encoder.encoder, SentenceEncoder):
            return self.encoder.encoder.arguments
        return self.encoder_

    def _relocate_encoder(self) -> None:
        """Make `encoder_` name the encoder that `encoder` does, with the prefix and variant of the fit."""
        if isinstance(self.encoder, CachedEncoder):
            self.encoder_ = None
        elif isinstance(self.encoder, str | os.PathLike):
            self.encoder_ = (self.encoder_ or {}) | {"name": full_name(os.fspath(self.encoder))}


class FittedModel(_TextEncoding):
    """The learned attributes of every topic model, and the features and shares that they give new texts."""

    name: ClassVar[str]
    uses_embeddings: ClassVar[bool] = True

    spacy_model: str | None

    components_: np.ndarray
    n_topics_: int
    seed_: int
    languages_: list[str]
    vocabulary_: Vocabulary
    space_: FeatureSpace
    hierarchy_: Hierarchy
    familiarity_: NoveltyTest
    # The unit of a text's likeness to its topic; see `confidence.fit_spread`.
    spread_: float

    def features(self, X: Iterable[str], *, embeddings: Any = None, words: Words | None = None) -> Features:
        """Turn texts into the term counts and vectors that the fitted model reads."""
        self._check_fitted()
        texts = as_texts(X, words)
        embeddings = as_embeddings(embeddings, len(texts))
        if not texts:
            raise InputError("There are no texts. Give at least one.")
        embeddings = self._embeddings(texts, embeddings)
        if embeddings is not None:
            check_dimension(embeddings, len(self.space_.meaning_mean))
        if words is None:
            words = self._tokenize(texts)
        return self.space_.features(self.vocabulary_.count(words), embeddings)

    def shares(self, features: Features) -> np.ndarray:
        """Return shares of shape (texts, topics) from features that are already worked out."""
        return self._shares(features)

    @property
    def codes(self) -> list[int]:
        """The topics that are a codebook's codes. Only the model of a codebook has any."""
        return []

    @property
    def uncoded(self) -> int | None:
        """The topic of the texts that have none of those codes."""
        return None

    def code_log_odds(self, features: Features) -> np.ndarray:
        """Return the log odds that each text has each of `codes`. A text may have several."""
        return np.zeros((len(features), 0))

    def known_shares(self, features: Features, words: Words) -> np.ndarray:
        """Return how much of each text the model can read, from 0 to 1. An encoder reads all of it."""
        return np.ones(len(features))

    def with_supplied_groups(self, features: Features, groups: Sequence[str]) -> Features:
        """Return the features with each text's group from the user's column, if the model uses groups."""
        return features

    def _shares(self, features: Features) -> np.ndarray:
        """Return shares of shape (texts, topics). Each row sums to 1 and depends on its text alone."""
        raise NotImplementedError

    def _tokenize(self, texts: list[str]) -> Words:
        """Split texts into words, as the fitted texts were. They are lemmas if a spaCy model is named."""
        if self.spacy_model:
            _refuse_other_packages(self.spacy_model)
        analyzer = Analyzer(self.languages_, spacy_model=self.spacy_model)
        return [analyzer.analyze(text).words for text in texts]

    def wording_vectors(self, texts: list[str], words: Words | None = None) -> np.ndarray:
        """Return unit vectors of the texts' wording alone, which need no encoder."""
        counts = self.vocabulary_.count(self._tokenize(texts) if words is None else words)
        return self.space_.features(counts, None).vectors

    def _embeddings(self, texts: list[str], supplied: np.ndarray | None) -> np.ndarray | None:
        """Return unit embeddings, the supplied ones or else the encoder's; None if the model uses none."""
        if not self.uses_embeddings:
            return None
        return self.encode(texts) if supplied is None else unit_rows(supplied)

    def _check_fitted(self) -> None:
        """Refuse a model that has not been fitted. Only an estimator can be one."""


class FittedGraph(FittedModel):
    """The part of the `graph` model that gives texts their shares."""

    name = "graph"

    classifier_: Classifier
    wording_rank_: int
    wording_weight_: float

    @classmethod
    def restored(cls, saved: SavedModel, encoder: Any) -> Self:
        """Build it from a saved `graph` model, with the encoder object that it was fitted with, if any."""
        model = cls()
        model.encoder = encoder
        model.spacy_model = saved.params.get("spacy_model")
        restore(model, saved.learned)
        model._relocate_encoder()
        return model

    def _shares(self, features: Features) -> np.ndarray:
        return self.classifier_.shares(self._vectors(features), features.counts)

    def _vectors(self, features: Features) -> np.ndarray:
        """Blend meaning and wording as the fit chose to."""
        return features.blend(self.wording_rank_, self.wording_weight_)


class NoEncoder:
    """Stands in for the encoder of a project with the user's own vectors, so that no default one is recorded."""

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Refuse, since nothing can put a text among those vectors."""
        raise ConfigError("This needs an encoder, and a project with your own vectors has none.")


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


def _refuse_other_packages(spacy_model: str) -> None:
    """Refuse a package that is no spaCy pipeline. spaCy would import it, and the name may come from a saved model."""
    from spacy.util import get_installed_models, is_package

    if is_package(spacy_model) and spacy_model not in get_installed_models():
        raise ConfigError(f"spacy_model is {spacy_model!r}, which is no spaCy pipeline. Name one, or its folder.")
