"""`project.model`: a version of a project as a scikit-learn estimator, numbered by its topic ids."""

import os
import tempfile
import weakref
from collections.abc import Iterable
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import pyarrow as pa

from topicflow.config import build_config
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import full_name
from topicflow.errors import ConfigError, InputError, ProjectError
from topicflow.exports.model_tables import StoredFit, components_by_id
from topicflow.exports.tables import Tables
from topicflow.models import PROJECT, model_class
from topicflow.models.base import TopicModel
from topicflow.models.common import persistence
from topicflow.models.common.fitted import Words, as_embeddings, as_texts
from topicflow.pipeline.assign import Predictor
from topicflow.pipeline.topic_tables import ADDED_TOPICS, correction_files
from topicflow.store import ledger
from topicflow.store.folder import ProjectFolder, delete_temporary
from topicflow.store.manifest import Manifest
from topicflow.store.paths import is_shared_name
from topicflow.text.vocabulary import Vocabulary

# What `predict` gives a text with no words, for which `assign` has a null.
_NO_TOPIC = -1

# The key of a project's file among the saved arrays starts with this.
_FILE = "file:"

# The settings that can change a text's topic.
_ASSIGNING_SECTIONS = ("preset", "seed", "clean", "text", "embed", "segment", "model")


class ProjectModel(TopicModel):
    """A project's cleaning, segmenter, fitted model and corrections. It gives texts the topics that `assign` does.

    Row `i` of `components_` and column `i` of `transform` are topic `i`, and are zeros if that topic has ended. It
    holds a copy of the files that it needs, so it outlives the project's folder.
    """

    name = PROJECT

    def __init__(self, saved: persistence.SavedModel, encoder: Any = None) -> None:
        """`saved` must name only what is approved. `encoder` is as for `TopicModel.load`."""
        self._saved = saved
        self._encoder = encoder
        self._predictors: dict[int | None, Predictor] = {}
        learned = saved.learned
        self.components_ = learned["components_"]
        self.n_topics_ = len(self.components_)
        names = [field.name for field in fields(Vocabulary) if f"vocabulary_.{field.name}" in learned]
        self.vocabulary_ = Vocabulary(**{name: learned[f"vocabulary_.{name}"] for name in names})
        self.languages_ = learned["languages_"]
        self.encoder_ = learned["encoder_"]
        self.seed_ = learned["seed_"]
        if self.encoder_ and isinstance(encoder, str | os.PathLike):
            self.encoder_ = self.encoder_ | {"name": full_name(os.fspath(encoder))}
        unfitted = model_class(learned["estimator"])(**saved.params)
        self.__dict__.update(
            {name: getattr(unfitted, name) for name in saved.params}, encoder=encoder or unfitted.encoder
        )

    @classmethod
    def of_version(cls, tables: Tables) -> Self:
        """Take from a project all that is needed to give a text its topic."""
        fit = StoredFit(tables)
        fitted = fit.topic_set.model
        manifest = _for_assigning(tables.manifest)
        config = build_config(manifest.config)
        encoder = manifest.resolved.encoder
        learned = {
            "components_": components_by_id(fit),
            "vocabulary_": fit.vocabulary,
            "languages_": fitted.languages_,
            "encoder_": (fitted.encoder_ or {}) | {"name": encoder["name"]} if encoder else None,
            "seed_": fitted.seed_,
            "estimator": fitted.name,
            "manifest": manifest.model_dump(mode="json"),
        }
        params = fitted.as_saved().params | {"encoder": encoder and encoder["name"]}
        params["spacy_model"] = config.text.spacy_model
        files = {}
        for name in manifest.files():
            path = tables.folder.verified(name)
            for file in path.iterdir() if path.is_dir() else [path]:
                if is_shared_name(stored_name := file.relative_to(tables.folder.path).as_posix()):
                    files[_FILE + stored_name] = np.frombuffer(file.read_bytes(), np.uint8)
        return cls(persistence.SavedModel(PROJECT, params, persistence.flatten(learned) | files))

    def predict(self, X: Iterable[str], *, embeddings: Any = None, words: Words | None = None) -> np.ndarray:
        """Return each text's topic id, or -1 if it has no words."""
        _, tables = self._assigned(X, embeddings, words)
        return np.concatenate([table["topic"].fill_null(_NO_TOPIC).to_numpy() for table in tables]).astype(np.int64)

    def transform(self, X: Iterable[str], *, embeddings: Any = None, words: Words | None = None) -> np.ndarray:
        """Return each text's shares as the table `document-topic` has them, of shape (texts, topic ids)."""
        predictor, tables = self._assigned(X, embeddings, words)
        parts = []
        for table in tables:
            shares = np.zeros((len(table), self.n_topics_), np.float32)
            rows = np.flatnonzero(table["topic"].is_valid())
            if len(rows):
                shares[np.ix_(rows, predictor.assigner.ids)] = predictor.shares_of(table.take(rows))
            parts.append(shares)
        return np.concatenate(parts)

    def top_terms(self, count: int = 10) -> list[list[str]]:
        """List the `count` heaviest terms of each topic id, heaviest first. A topic that has ended has none."""
        listed = super().top_terms(count)
        return [terms if row.any() else [] for terms, row in zip(listed, self.components_, strict=True)]

    def fit(self, *_: Any, **__: Any) -> NoReturn:
        """Refuse, since a new fit would number its topics otherwise than the project does."""
        raise ConfigError(
            "A project's model is fitted by `run` or `refresh(refit=True)`. "
            "For a new estimator with its parameters, fit sklearn.base.clone(project.model)."
        )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters of the estimator that the project fitted."""
        return {name: getattr(self, name) for name in self._saved.params}

    def as_saved(self) -> persistence.SavedModel:
        """Return what a folder holds of the model."""
        params = self._saved.params | {"encoder": self.encoder_ and self.encoder_["name"]}
        return persistence.SavedModel(PROJECT, params, self._saved.learned | {"encoder_": self.encoder_})

    def __sklearn_clone__(self) -> TopicModel:
        return model_class(self._saved.learned["estimator"])(**self.get_params())

    def __repr__(self, *_: Any) -> str:
        return f"<ProjectModel: {self._saved.learned['estimator']}, with topic ids below {self.n_topics_}>"

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what has been loaded, so that the model can be copied or sent to another process."""
        return {name: value for name, value in vars(self).items() if name != "_folder"} | {"_predictors": {}}

    def _check_fitted(self) -> None:
        """Do nothing, since it is always fitted."""

    def _assigned(self, X: Iterable[str], embeddings: Any, words: Words | None) -> tuple[Predictor, list[pa.Table]]:
        """Put texts through the project's stages."""
        if words is not None:
            raise ConfigError("A project's model cleans the texts and finds their words itself. Leave out words=.")
        texts = as_texts(X)
        if not texts:
            raise InputError("There are no texts. Give at least one.")
        if not model_class(self._saved.learned["estimator"]).uses_embeddings:
            embeddings = None
        elif embeddings is None:
            embeddings = self._outside_embeddings(texts)
        vectors = as_embeddings(embeddings, len(texts))
        predictor = self._predictor(None if vectors is None else vectors.shape[1])
        return predictor, list(predictor.staged_texts(texts, vectors))

    def _outside_embeddings(self, texts: list[str]) -> Any:
        """Embed texts with the encoder that `load` was given, unless that is the project's own in another place."""
        if isinstance(self._encoder, str | os.PathLike):
            return None if self.encoder_ else SentenceEncoder(full_name(os.fspath(self._encoder))).encode(texts)
        return self._encoder.encode(texts) if self._encoder else None

    def _predictor(self, given_dimension: int | None) -> Predictor:
        """Load the stages: for the project's own encoder, or for ready-made embeddings of this dimension."""
        if given_dimension not in self._predictors:
            manifest = Manifest.model_validate(self._saved.learned["manifest"])
            resolved = manifest.resolved
            if given_dimension:
                resolved.encoder = None
                resolved.given_dimension = given_dimension
            elif resolved.encoder and self.encoder_:
                resolved.encoder = resolved.encoder | {"name": self.encoder_["name"]}
            self._predictors[given_dimension] = Predictor(self._folder, manifest, build_config(manifest.config))
        return self._predictors[given_dimension]

    @cached_property
    def _folder(self) -> ProjectFolder:
        """A temporary folder with the project's files in it, where the stages look for them."""
        path = Path(tempfile.mkdtemp(prefix="topicflow-"))
        weakref.finalize(self, delete_temporary, path, os.getpid())
        folder = ProjectFolder(path)
        for key, content in self._saved.learned.items():
            if key.startswith(_FILE):
                name = key.removeprefix(_FILE)
                if not is_shared_name(name):
                    raise ProjectError(f"The saved model is damaged: it has a file {name!r}. Restore it from a copy.")
                with folder.storing(name) as scratch:
                    scratch.write_bytes(content.tobytes())
        # The fitted model still names the place where its encoder was, but is never asked to load it from there.
        references = [*self._saved.encoder_references(), *self.as_saved().encoder_references()]
        ledger.add_for_this_process([*references, *self._saved.package_references()], path)
        return folder


def _for_assigning(manifest: Manifest) -> Manifest:
    """Return a manifest without the documents, their sources, and whatever only describes the topics."""
    needed = {*correction_files(manifest.tables), manifest.tables.get(ADDED_TOPICS)}
    config = {section: manifest.config[section] for section in _ASSIGNING_SECTIONS if section in manifest.config}
    # Only the resolved encoder is loaded, so no other need be approved.
    config["embed"] = config["embed"] | {"encoder": "auto"}
    return Manifest(
        action=manifest.action,
        config=config,
        resolved=manifest.resolved,
        sources=[],
        shards=[],
        model=manifest.model,
        topics=[topic.model_copy(update={"description": ""}) for topic in manifest.topics],
        tables={kind: name for kind, name in manifest.tables.items() if name in needed},
        counts={"described": 0},
    )
