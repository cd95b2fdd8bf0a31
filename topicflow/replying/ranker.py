"""The reply ranker: a trained network with its token weights, and its file."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from topicflow.errors import ConfigError
from topicflow.files import atomic
from topicflow.replying.contexts import Context, TextTable
from topicflow.replying.evaluation import last_turn_cosine
from topicflow.replying.features import match
from topicflow.replying.network import ReplyNetwork

# Trained with the default English encoder, as docs/replies.md says.
SHIPPED = Path(__file__).with_name("weights.safetensors")

# The weights in `general_scores`. They did best when training on one corpus and scoring on others.
_SEQUEL_WEIGHT = 0.5
_COSINE_WEIGHT = 4.0

# The version of a ranker's file, so that a later layout is refused and not misread.
_FORMAT = 1
_HEADER_KEY = "topicflow-ranker"
_ENCODER_FIELDS = ("name", "revision", "identity", "space", "prefix", "variant")


@dataclass(frozen=True)
class Ranker:
    """Scores candidate replies to a conversation.

    Attributes:
        network: The trained network.
        document_frequencies: How many of the training turns have each token, of shape (vocabulary,).
        n_turns: How many training turns there were.
        encoder: The `name`, `revision`, `identity`, `space`, `prefix` and `variant` of the encoder that it reads.
    """

    network: ReplyNetwork
    document_frequencies: np.ndarray
    n_turns: int
    encoder: dict[str, Any]

    @cached_property
    def idf(self) -> np.ndarray:
        """Each token's inverse document frequency."""
        return np.log((self.n_turns + 1) / (self.document_frequencies + 1)).astype(np.float32)

    def scores(self, context: Context, candidates: np.ndarray, table: TextTable) -> np.ndarray:
        """Score candidates, which are rows of the table. A candidate's score does not depend on the others."""
        with torch.inference_mode():
            return self.network(match([context], candidates, table, self.idf))[0].numpy()

    def general_scores(self, context: Context, candidates: np.ndarray, table: TextTable) -> np.ndarray:
        """Score candidates in dialogues that may be unlike those of training, by trusting less what was learned."""
        matches = match([context], candidates, table, self.idf)
        with torch.inference_mode():
            learned = self.network.match_scores(matches) + _SEQUEL_WEIGHT * self.network.sequel_scores(matches)
        return learned[0].numpy() + _COSINE_WEIGHT * last_turn_cosine(context, candidates, table)


def shipped_ranker(space: str) -> Ranker | None:
    """Return the ranker that comes with the package, if it was trained on vectors of this space."""
    ranker = load_ranker(SHIPPED)
    return ranker if ranker.encoder["space"] == space else None


def save_ranker(ranker: Ranker, path: Path) -> None:
    """Write a ranker as one safetensors file."""
    arrays = {name: tensor.numpy() for name, tensor in ranker.network.state_dict().items()}
    arrays["document_frequencies"] = ranker.document_frequencies.astype(np.int32)
    header = json.dumps({"format": _FORMAT, "turns": ranker.n_turns, "encoder": ranker.encoder})
    with atomic(path) as scratch:
        scratch.write_bytes(save(arrays, metadata={_HEADER_KEY: header}))


def load_ranker(path: Path) -> Ranker:
    """Read a ranker. Raise ConfigError if the file is not a usable one."""
    unusable = f"{path} is missing, damaged or not a reply ranker. Give a file made by `topicflow train --replies`."
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[_HEADER_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        is_newer = header["format"] > _FORMAT
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        raise ConfigError(unusable) from None
    if is_newer:
        raise ConfigError(f"{path} was saved in a newer format ({header['format']}). Upgrade topicflow.")

    try:
        frequencies = arrays.pop("document_frequencies")
        # Building the network draws random weights, which must not move the caller's generator.
        with torch.random.fork_rng(devices=[]):
            network = ReplyNetwork(dimension=arrays["offered.1.weight"].shape[1])
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        encoder = {field: header["encoder"][field] for field in _ENCODER_FIELDS}
        return Ranker(network.eval(), frequencies, header["turns"], encoder)
    except (KeyError, IndexError, TypeError, RuntimeError):
        raise ConfigError(unusable) from None
