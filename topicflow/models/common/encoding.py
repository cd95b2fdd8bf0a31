"""How a model gets embeddings from its `encoder` argument."""

import os
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from topicflow.arrays import unit_rows
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import default_encoder, full_name
from topicflow.errors import ConfigError


class NoEncoder:
    """Stands in for the encoder of a project with the user's own vectors, so that no default one is recorded."""

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Refuse, since nothing can put a text among those vectors."""
        raise ConfigError("This needs an encoder, and a project with your own vectors has none.")


class TextEncoding:
    """A mixin that embeds texts with the user's encoder object, or with a named encoder loaded on first use."""

    uses_embeddings: ClassVar[bool]
    # The constructor argument: None for the default, a name, a folder or an object with `encode(texts)`.
    encoder: Any
    # The arguments of `SentenceEncoder` that the fit settled on, or None if no named encoder is used.
    encoder_: dict[str, Any] | None

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Embed texts as unit vectors, of shape (texts, dimensions)."""
        is_encoder_object = hasattr(self.encoder, "encode") and not isinstance(self.encoder, str)
        if is_encoder_object:
            return unit_rows(np.asarray(self.encoder.encode(list(texts)), np.float32))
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
