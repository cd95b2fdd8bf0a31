"""Train the attention segmenter's ensemble on many kinds of text, so that it carries over to others.

    python -m training.ensemble CORPUS... -o FILE [--transformer FILE] [--steps N] [--holdout SHARE]

The transformer is kept as it is. Each CORPUS is a file or folder of labelled documents, as for `topicflow train`.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.corpora import print_table
from topicflow.config import Config, build_config
from topicflow.errors import InputError
from topicflow.exports.writing import check_weights_file
from topicflow.readers.document import Document
from topicflow.readers.labels import true_boundaries
from topicflow.segmentation.methods.attention import AttentionSegmenter
from topicflow.segmentation.methods.attention.ensemble import LOG_ODDS_DIVISOR, LOG_ODDS_SHIFT, Ensemble
from topicflow.segmentation.methods.attention.expected_error import WINDOW_WIDTHS
from topicflow.segmentation.methods.attention.network import Network
from topicflow.segmentation.methods.attention.wording import WordingNetworks, read_wording
from topicflow.segmentation.methods.protocol import Units
from topicflow.segmentation.methods.weights import save_weights
from topicflow.segmentation.training.combiner import CombinerExamples, combiner_examples, train_combiner
from topicflow.segmentation.training.corpora import Corpus, CorpusSplit, paragraphs_of, read_corpora, split_corpus
from topicflow.segmentation.training.train import held_out_scores
from topicflow.support.files import text_key
from topicflow.support.progress import Progress
from topicflow.text.sentences import pieces
from training.wording_networks import WordingExample, choose_cues, train_wording_network

# The corpora are dealt into this many groups, and each wording network is trained without one of them.
N_GROUPS = 4

# The wording networks read this many bytes of each corpus. More would add little to a corpus's weight in a step.
_READ_BYTES = 2_400_000

# The combiner has few weights, so only this many bytes of each corpus are embedded for it.
_EMBEDDED_BYTES = 300_000

# The default for each wording network. Longer training did worse on left-out kinds of text.
_WORDING_STEPS = 400

# Enough for the combiner's loss on left-out kinds of text to stop falling.
_COMBINER_STEPS = 300

# The size of the combiner's hidden layer. With a few thousand boundaries to learn from, a larger one does no better.
_COMBINER_WIDTH = 16

# Before training, the result is the mean of the two log-odds, with this share for the transformer's.
_INITIAL_TRANSFORMER_SHARE = 0.7


@dataclass(frozen=True)
class EnsembleCorpus:
    """One kind of text: a sample that is embedded, and a larger one for the wording networks."""

    corpus: Corpus
    split: CorpusSplit
    wording: list[WordingExample]


def read_ensemble_corpora(paths: Sequence[Path], config: Config, progress: Progress) -> list[EnsembleCorpus]:
    """Read each path as a corpus, in order of name, and embed a sample with the encoder for its language."""
    paths = sorted(set(paths), key=lambda path: path.name)
    if len(paths) < N_GROUPS:
        raise InputError(f"The ensemble learns by leaving kinds of text out. Give at least {N_GROUPS} corpora.")
    return [_read_corpus(path, config, progress) for path in paths]


def train_ensemble(corpora: list[EnsembleCorpus], transformer: Network, config: Config, progress: Progress) -> Ensemble:
    """Train wording networks and a combiner to go with a transformer."""
    wording = train_wording_networks(corpora, config, progress)
    examples = left_out_examples(corpora, transformer, wording, config.seed, progress)
    return Ensemble(wording, new_combiner(examples, config.seed), uses_length_prior=True)


def new_combiner(examples: list[CombinerExamples], seed: int) -> dict[str, np.ndarray]:
    """Train a combiner from scratch, with every corpus counting alike."""
    rng = np.random.default_rng(seed)
    start = _initial_combiner(examples[0].features.shape[1], rng)
    return train_combiner(examples, [1] * len(examples), start, _COMBINER_STEPS, rng)


def one_network(networks: WordingNetworks, index: int) -> WordingNetworks:
    """Return one of the wording networks, without the others."""
    return WordingNetworks(networks.vocabulary, {name: array[[index]] for name, array in networks.tensors.items()})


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
        examples.append(combiner_examples(corpus.split.training, transformer, one_network(wording, group), seed))
    return examples


def _read_corpus(path: Path, config: Config, progress: Progress) -> EnsembleCorpus:
    (corpus,), encoder = read_corpora(path, config)
    if not corpus.labelled:
        raise InputError(f"{path}: the ensemble needs true boundaries. Give `boundaries`, or documents with headings.")
    corpus = replace(corpus, name=path.name.split(".")[0])
    documents = sorted(corpus.documents, key=lambda document: text_key(document.text))
    sample = replace(corpus, documents=_first_bytes(documents, _EMBEDDED_BYTES))
    split = split_corpus(sample, encoder, config, progress)

    # The held-out documents are the first in this order.
    wording = []
    for document in _first_bytes(documents[len(split.held_out) :], _READ_BYTES):
        units = _without_vectors(document)
        if len(units) > 1:
            wording.append(WordingExample(read_wording(units), true_boundaries(document)))
    return EnsembleCorpus(sample, split, wording)


def _first_bytes(documents: list[Document], n_bytes: int) -> list[Document]:
    """Return the documents up to the one that reaches this size."""
    ends = np.cumsum([len(document.text.encode("utf-8", "replace")) for document in documents])
    return documents[: int(np.searchsorted(ends, n_bytes)) + 1]


def _without_vectors(document: Document) -> Units:
    """Return a document's units for the wording networks. Nothing is embedded or tokenised."""
    texts = pieces(document.text, document.unit_starts or [0])
    return Units(texts, np.empty(0), np.empty(0), document.speakers, paragraph_starts=paragraphs_of(document))


def _initial_combiner(n_features: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Return the weights of a combiner that takes a weighted mean of the two log-odds."""
    n_widths = len(WINDOW_WIDTHS)
    of_transformer = np.eye(n_features, n_widths)
    of_wording = np.eye(n_features, n_widths, -n_widths)
    mean = _INITIAL_TRANSFORMER_SHARE * of_transformer + (1 - _INITIAL_TRANSFORMER_SHARE) * of_wording
    return {
        "direct": LOG_ODDS_DIVISOR * mean,
        "hidden": rng.normal(0, n_features**-0.5, (n_features, _COMBINER_WIDTH)),
        "hidden_bias": np.zeros(_COMBINER_WIDTH),
        "output": np.zeros((_COMBINER_WIDTH, n_widths)),
        "output_bias": np.full(n_widths, -LOG_ODDS_SHIFT),
    }


def main(argv: Sequence[str] | None = None) -> None:
    """Write the weights, and print their scores on any held-out documents."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("-o", "--output", required=True, type=Path)
    parser.add_argument("--transformer", type=Path, help="weights whose transformer to keep (default: the shipped)")
    parser.add_argument("--steps", type=int, help=f"for each wording network (default: {_WORDING_STEPS})")
    parser.add_argument("--holdout", type=float, default=0.2, help="the share of documents to score on")
    arguments = parser.parse_args(argv)
    check_weights_file(arguments.output)
    config = build_config(None, {"train.steps": arguments.steps, "train.holdout": arguments.holdout})
    progress = Progress(True)

    start = AttentionSegmenter(arguments.transformer)
    corpora = read_ensemble_corpora(arguments.corpora, config, progress)
    ensemble = train_ensemble(corpora, start.network, config, progress)
    save_weights(start.tensors | ensemble.as_tensors(), start.network.shape, "attention", arguments.output)

    splits = [corpus.split for corpus in corpora]
    trained = AttentionSegmenter(arguments.output)
    scores = held_out_scores(trained, [corpus.corpus for corpus in corpora], splits, splits)
    print_table(scores.columns, [[row[column] for column in scores.columns] for row in scores.rows])


if __name__ == "__main__":
    main()
