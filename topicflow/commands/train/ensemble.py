"""Training the attention segmenter's ensemble on many kinds of text, so that it carries over to others."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from topicflow.commands.train.corpora import Corpus, CorpusSplit, read_corpora, split_corpus
from topicflow.config import Config
from topicflow.errors import InputError
from topicflow.hashing import text_key
from topicflow.pipeline.executors.progress import Progress
from topicflow.readers.document import Document
from topicflow.readers.finding import as_paths
from topicflow.readers.labels import true_boundaries
from topicflow.segmenters.attention.ensemble import Ensemble
from topicflow.segmenters.attention.network import Network
from topicflow.segmenters.attention.wording import read_wording
from topicflow.segmenters.attention.wording_network import WordingNetworks
from topicflow.segmenters.training.combiner import CombinerExamples, combiner_examples, train_combiner
from topicflow.segmenters.training.labelled import without_vectors
from topicflow.segmenters.training.wording import WordingExample, choose_cues, train_wording_network

# The corpora are dealt into this many groups, and each wording network is trained without one of them.
N_GROUPS = 4

# The wording networks read this many bytes of each corpus. More would add little to a corpus's weight in a step.
_READ_BYTES = 2_400_000

# The combiner has few weights, so only this many bytes of each corpus are embedded for it.
_EMBEDDED_BYTES = 300_000

# The default for each wording network. Longer training did worse on left-out kinds of text.
_WORDING_STEPS = 400

# Enough for the combiner's loss on left-out kinds of text to stop falling.
COMBINER_STEPS = 300


@dataclass(frozen=True)
class EnsembleCorpus:
    """One kind of text: a sample that is embedded, and a larger one for the wording networks."""

    corpus: Corpus
    split: CorpusSplit
    wording: list[WordingExample]


def read_ensemble_corpora(data: Any, config: Config, progress: Progress) -> list[EnsembleCorpus]:
    """Read each path as a corpus, in order of name, and embed a sample with the encoder for its language."""
    paths = sorted(set(as_paths(data) or []), key=lambda path: path.name)
    if len(paths) < N_GROUPS:
        raise InputError(
            f"train.ensemble learns by leaving kinds of text out, and there are {len(paths)}. "
            f"Give at least {N_GROUPS} files or folders, or leave the setting out to adapt the shipped weights."
        )
    return [_read_corpus(path, config, progress) for path in paths]


def train_ensemble(corpora: list[EnsembleCorpus], transformer: Network, config: Config, progress: Progress) -> Ensemble:
    """Train wording networks and a combiner to go with a transformer."""
    wording = train_wording_networks(corpora, config, progress)
    examples = left_out_examples(corpora, transformer, wording, config.seed, progress)
    combiner = train_combiner(examples, [1] * len(examples), COMBINER_STEPS, config.seed)
    return Ensemble(wording, combiner, uses_length_prior=True)


def group_numbers(n_corpora: int) -> list[int]:
    """Return each corpus's group. Neighbours by name, such as `talks` and `talks-es`, mostly share one."""
    groups = np.array_split(np.arange(n_corpora), N_GROUPS)
    return [number for number, group in enumerate(groups) for _ in group]


def train_wording_networks(corpora: list[EnsembleCorpus], config: Config, progress: Progress) -> WordingNetworks:
    """Train one wording network for each group of corpora, on all the other groups."""
    vocabulary = choose_cues([corpus.wording for corpus in corpora])
    groups = group_numbers(len(corpora))
    steps = config.train.steps or _WORDING_STEPS
    networks = []
    with progress.stage("Training", N_GROUPS * steps) as advance:
        for left_out in range(N_GROUPS):
            seen = [corpus.wording for corpus, group in zip(corpora, groups, strict=True) if group != left_out]
            networks.append(train_wording_network(seen, vocabulary, steps, config.seed + left_out, partial(advance, 1)))
    return WordingNetworks(
        vocabulary, {name: np.stack([network[name] for network in networks]) for name in networks[0]}
    )


def left_out_examples(
    corpora: list[EnsembleCorpus],
    transformer: Network,
    wording: WordingNetworks,
    seed: int,
    progress: Progress,
) -> list[CombinerExamples]:
    """Describe each corpus by the wording network that has not seen it, as a new kind of text will be."""
    examples = []
    for corpus, group in progress.track("Preparing", list(zip(corpora, group_numbers(len(corpora)), strict=True))):
        examples.append(combiner_examples(corpus.split.training, transformer, wording.only(group), seed))
    return examples


def _read_corpus(path: Any, config: Config, progress: Progress) -> EnsembleCorpus:
    (corpus,), encoder = read_corpora(path, config)
    if not corpus.labelled:
        raise InputError(
            f"{path}: train.ensemble needs true boundaries. Give `boundaries`, or documents with headings."
        )
    corpus = replace(corpus, name=path.name.split(".")[0])
    documents = sorted(corpus.documents, key=lambda document: text_key(document.text))
    sample = replace(corpus, documents=_first_bytes(documents, _EMBEDDED_BYTES))
    split = split_corpus(sample, encoder, config, progress)

    # The held-out documents are the first in this order.
    wording = []
    for document in _first_bytes(documents[len(split.held_out) :], _READ_BYTES):
        units = without_vectors(document)
        if len(units) > 1:
            wording.append(WordingExample(read_wording(units), true_boundaries(document)))
    return EnsembleCorpus(sample, split, wording)


def _first_bytes(documents: list[Document], n_bytes: int) -> list[Document]:
    """Return the documents up to the one that reaches this size."""
    ends = np.cumsum([len(document.text.encode("utf-8", "replace")) for document in documents])
    return documents[: int(np.searchsorted(ends, n_bytes)) + 1]
