"""The estimator contract that every topic model shares."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_type_hints

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from topicflow.arrays import unit_rows
from topicflow.clustering.communities import choose_count
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import default_encoder
from topicflow.errors import ConfigError, InputError
from topicflow.hashing import text_key
from topicflow.models import model_class
from topicflow.models.common import persistence
from topicflow.models.common.familiarity import Familiarity, fit_familiarity
from topicflow.models.common.features import Features, Space, fit_space
from topicflow.models.common.hierarchy import Hierarchy, fit_hierarchy
from topicflow.text.analyzer import Analyzer, has_words
from topicflow.text.language import detect_languages
from topicflow.text.stop_words import stop_words
from topicflow.text.vocabulary import Vocabulary, build_vocabulary

Count = Annotated[int, Field(ge=1)]
Words = Sequence[Sequence[str]]


class Fitted:
    """What `fit` learns. It is declared apart so that none of it becomes a constructor argument."""

    components_: np.ndarray
    n_topics_: int
    languages_: list[str]
    encoder_: dict[str, Any] | None
    vocabulary_: Vocabulary
    space_: Space
    hierarchy_: Hierarchy
    familiarity_: Familiarity


@dataclass(kw_only=True, eq=False, repr=False)
class TopicModel(Fitted, TransformerMixin, BaseEstimator):
    """Texts in; shares of topics out. A subclass supplies `_fit` and `_shares`.

    `embeddings` (one row per text) and `words` (one list per text) stand in for the encoder and the tokeniser.
    `encoder` is a name, a folder or an object with `encode(texts)`. `components_` has shape (topics, terms).
    """

    name: ClassVar[str]
    uses_embeddings: ClassVar[bool] = True
    fewest_texts: ClassVar[int] = 5
    # Whether `components_` is the method's own account of a topic, which its keywords should then follow.
    has_own_keywords: ClassVar[bool] = True
    has_two_poles: ClassVar[bool] = False
    # The values of its options that `tune` tries.
    search_space: ClassVar[dict[str, list]] = {}

    n_topics: Count | Literal["auto"] = "auto"
    encoder: Any = None
    languages: Sequence[str] | None = None
    stop_words: Sequence[str] = ()
    min_documents: Count = 2
    max_terms: Count = 30_000
    phrases: bool = True
    max_samples: Count = 20_000
    random_state: Annotated[int, Field(ge=0, lt=2**31)] = 0

    @property
    def given_names(self) -> list[str]:
        """Names that the user gave to the first topics."""
        return []

    def given_words(self, topic: int) -> list[str]:
        """What the user said of a topic, which describes it while it has no texts."""
        return []

    def proposed_heading(self, topic: int) -> tuple[str, str]:
        """A name and a description, where the model has its own."""
        return "", ""

    @property
    def subtopic_names(self) -> dict[int, str]:
        return {}

    def _learn(self, texts: list[str], words: Words, features: Features) -> np.ndarray:
        """For a model that needs the texts themselves, or the order of their words."""
        return self._fit(features)

    def _hierarchy(self, features: Features, topics: np.ndarray) -> Hierarchy:
        return fit_hierarchy(features.vectors, topics, self.n_topics_, self.random_state)

    def _fit(self, features: Features) -> np.ndarray:
        """Learn from distinct texts in a canonical order, and return the components."""
        raise NotImplementedError

    def _shares(self, features: Features) -> np.ndarray:
        """Rows that sum to 1, each depending on its own text alone."""
        raise NotImplementedError

    def fit(self, X: Iterable[str], y: None = None, *, embeddings: Any = None, words: Words | None = None) -> Self:
        self.check_params()
        texts, embeddings = _checked(X, embeddings, words)
        rows = self._rows_to_fit(texts)
        texts = [texts[row] for row in rows]
        self.languages_ = list(self.languages or detect_languages(texts))
        self.encoder_ = self._encoder_settings()
        chosen = self._words(texts) if words is None else [words[row] for row in rows]
        self.vocabulary_ = build_vocabulary(
            chosen,
            self.all_stop_words(),
            min_documents=self.min_documents,
            max_terms=self.max_terms,
            phrases=self.phrases,
        )
        if not self.vocabulary_.terms:
            raise InputError("The texts hold only numbers and symbols. Check the text column, which --text names.")
        counts = self.vocabulary_.count(chosen)
        vectors = self._embeddings(texts, None if embeddings is None else embeddings[rows])
        self.space_ = fit_space(counts, vectors, self.vocabulary_, self.languages_[0], self.random_state)
        features = self.space_.features(counts, vectors)
        self.components_ = self._learn(texts, chosen, features).astype(np.float32)
        self.n_topics_ = len(self.components_)
        topics = self._shares(features).argmax(axis=1)
        self.hierarchy_ = self._hierarchy(features, topics)
        subtopics = self.hierarchy_.subtopics(features.vectors, topics)
        self.familiarity_ = fit_familiarity(features, subtopics, len(self.hierarchy_.parents))
        return self

    def transform(self, X: Iterable[str], *, embeddings: Any = None, words: Words | None = None) -> np.ndarray:
        """Shares of shape (texts, topics)."""
        return self.shares(self.features(X, embeddings=embeddings, words=words))

    def fit_transform(self, X: Iterable[str], y: None = None, **inputs: Any) -> np.ndarray:
        texts = _checked(X, None, None)[0]
        return self.fit(texts, **inputs).transform(texts, **inputs)

    def predict(self, X: Iterable[str], *, embeddings: Any = None, words: Words | None = None) -> np.ndarray:
        """Each text's row in `components_`."""
        return self.shares(self.features(X, embeddings=embeddings, words=words)).argmax(axis=1)

    def features(self, X: Iterable[str], *, embeddings: Any = None, words: Words | None = None) -> Features:
        check_is_fitted(self, "familiarity_")
        texts, embeddings = _checked(X, embeddings, words)
        if not texts:
            raise InputError("There are no texts. Give at least one.")
        vectors = self._embeddings(texts, embeddings)
        if vectors is not None:
            self._check_dimension(vectors)
        return self.space_.features(self.vocabulary_.count(self._words(texts) if words is None else words), vectors)

    def shares(self, features: Features) -> np.ndarray:
        return self._shares(features)

    def top_terms(self, count: int = 10) -> list[list[str]]:
        """The heaviest terms of each topic, heaviest first."""
        check_is_fitted(self, "familiarity_")
        order = np.argsort(-self.components_, axis=1, kind="stable")[:, :count]
        return [[self.vocabulary_.terms[term] for term in row] for row in order]

    def save(self, folder: str | os.PathLike) -> None:
        check_is_fitted(self, "familiarity_")
        params = self.get_params(deep=False) | {"encoder": self.encoder if isinstance(self.encoder, str) else None}
        params.pop("llm", None)  # Only a fit needs it.
        learned = {name: value for name, value in vars(self).items() if name.endswith("_") and name[0] != "_"}
        persistence.write_model(Path(folder), self.name, params, learned)

    @staticmethod
    def load(folder: str | os.PathLike, *, encoder: Any = None) -> "TopicModel":
        """Open any saved model. One fitted with an encoder object needs that object again, or embeddings."""
        name, params, learned = persistence.read_model(Path(folder))
        model = model_class(name)(**params | ({"encoder": encoder} if encoder else {}))
        persistence.restore(model, learned)
        return model

    def check_params(self) -> None:
        hints = get_type_hints(type(self), include_extras=True)
        for name, value in self.get_params(deep=False).items():
            try:
                plain = value.item() if isinstance(value, np.generic) else value
                TypeAdapter(hints[name]).validate_python(plain, strict=isinstance(plain, str | float))
            except ValidationError as error:
                problem = error.errors()[0]
                place = "".join(f".{part}" for part in problem["loc"]) if name == "guides" else ""
                given, cause = problem["input"], problem["msg"]
                raise ConfigError(f"{name}{place} is {given!r:.60} in model {self.name}: {cause}.") from None

    def all_stop_words(self) -> set[str]:
        return stop_words(self.languages_) | {word.lower() for word in self.stop_words}

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors from the model's encoder."""
        if not hasattr(self.encoder, "encode") or isinstance(self.encoder, str):
            if self.encoder_ is None:
                raise ConfigError("This model was fitted with an encoder object. Pass it to `load` as encoder=.")
            if getattr(self, "_loaded_for", None) != self.encoder_:
                self._loaded, self._loaded_for = CachedEncoder(SentenceEncoder(**self.encoder_)), self.encoder_
            return unit_rows(self._loaded.encode(texts))
        return unit_rows(np.asarray(self.encoder.encode(list(texts)), np.float32))

    def _embed_beside_texts(self, phrases: Sequence[str]) -> np.ndarray:
        """For words and descriptions, which must lie in the space of the texts' embeddings."""
        vectors = self.encode(phrases)
        self._check_dimension(vectors)
        return vectors

    def _check_dimension(self, vectors: np.ndarray) -> None:
        if vectors.shape[1] != len(self.space_.meaning_mean):
            raise InputError(
                f"These embeddings have {vectors.shape[1]} dimensions, and those fitted had "
                f"{len(self.space_.meaning_mean)}. Use one encoder throughout, and name it with encoder=."
            )

    def _encoder_settings(self) -> dict[str, Any] | None:
        if self.encoder is None or isinstance(self.encoder, str):
            return {"name": self.encoder or default_encoder(self.languages_)} if self.uses_embeddings else None
        return None

    def _embeddings(self, texts: list[str], given: np.ndarray | None) -> np.ndarray | None:
        if not self.uses_embeddings:
            return None
        return self.encode(texts) if given is None else unit_rows(given)

    def _words(self, texts: list[str]) -> Words:
        analyzer = Analyzer(self.languages_)
        return [analyzer.analyze(text).words for text in texts]

    def _rows_to_fit(self, texts: list[str]) -> list[int]:
        """Distinct texts in the order of their hashes: repeats, row order and sampling then change nothing."""
        distinct = {text_key(text): row for row, text in enumerate(texts) if has_words(text)}
        rows = [distinct[key] for key in sorted(distinct)[: self.max_samples]]
        if len(rows) < self.fewest_texts:
            raise InputError(
                f"Model {self.name} needs at least {self.fewest_texts} distinct texts, and there are {len(rows)}. "
                "Add documents, or cut text files into several with --split paragraph or --split line."
            )
        if self.n_topics != "auto" and self.n_topics > len(rows):
            raise ConfigError(
                f"Cannot make {self.n_topics} topics from {len(rows)} distinct texts. Ask for fewer, or for auto."
            )
        return rows

    def _topic_count(self, features: Features) -> int:
        return self._natural_count(features) if self.n_topics == "auto" else int(self.n_topics)

    def _natural_count(self, features: Features) -> int:
        return choose_count(features.joined(50, 0.35), self.random_state)


def _checked(X: Iterable[str], embeddings: Any, words: Words | None) -> tuple[list[str], np.ndarray | None]:
    if isinstance(X, str) or getattr(X, "ndim", 1) != 1:
        raise InputError("X must be a list or a column of texts.")
    texts = list(X)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"X[{row}] is {text!r:.40}, not a text. Remove it, or replace it with an empty string.")
    if words is not None and len(words) != len(texts):
        raise InputError(f"`words` has {len(words)} lists for {len(texts)} texts. Give one list per text.")
    if embeddings is None:
        return texts, None
    vectors = np.asarray(embeddings, np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise InputError(f"`embeddings` has shape {vectors.shape}. Give {len(texts)} rows of finite numbers.")
    return texts, vectors
