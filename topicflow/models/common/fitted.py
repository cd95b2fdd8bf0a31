"""Using what a fit has learned. Nothing here imports scikit-learn, which would double the time of one `assign`."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from topicflow.errors import InputError
from topicflow.models.common.classifier import Classifier
from topicflow.models.common.features import Familiarity, Features, Space
from topicflow.models.common.hierarchy import Hierarchy
from topicflow.models.common.inputs import TextEncoding, Words, as_embeddings, as_texts, check_dimension, tokenize
from topicflow.models.common.persistence import SavedModel, restore
from topicflow.support.arrays import unit_rows
from topicflow.text.vocabulary import Vocabulary


class FittedModel(TextEncoding):
    """What every topic model learns, and how it reads new texts with that."""

    name: ClassVar[str]
    uses_embeddings: ClassVar[bool] = True

    spacy_model: str | None

    components_: np.ndarray
    n_topics_: int
    seed_: int
    languages_: list[str]
    vocabulary_: Vocabulary
    space_: Space
    hierarchy_: Hierarchy
    familiarity_: Familiarity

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

    def with_given_groups(self, features: Features, groups: Sequence[str]) -> Features:
        """Return the features with the groups that the user gave to their texts, if the model has a use for those."""
        return features

    def _shares(self, features: Features) -> np.ndarray:
        """Return shares of shape (texts, topics). Each row sums to 1 and depends on its text alone."""
        raise NotImplementedError

    def _tokenize(self, texts: list[str]) -> Words:
        """Split texts into words, as the fitted texts were."""
        return tokenize(texts, self.languages_, self.spacy_model)

    def _wording_vectors(self, texts: list[str], words: Words | None = None) -> np.ndarray:
        """Return unit vectors of the texts' wording alone, which need no encoder."""
        counts = self.vocabulary_.count(self._tokenize(texts) if words is None else words)
        return self.space_.features(counts, None).vectors

    def _embeddings(self, texts: list[str], given: np.ndarray | None) -> np.ndarray | None:
        """Return unit embeddings, the given ones or else the encoder's; None if the model uses none."""
        if not self.uses_embeddings:
            return None
        return self.encode(texts) if given is None else unit_rows(given)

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
        return features.joined(self.wording_rank_, self.wording_weight_)
