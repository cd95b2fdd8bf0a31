"""What each training idea does for the segmenter's transformer, and how it carries over to unseen kinds of text.

    python benchmarks/segmenter_training.py articles=wiki.jsonl,manuals dialogue=chats.jsonl ...

Each argument names a kind and its training corpora; list a corpus twice to double its weight. A fifth of each corpus
is held out, and all scores are on that. Log loss is that of each gap's probability, and is less noisy than Pk.
"""

import argparse
import multiprocessing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from corpora import print_table
from scipy.special import expit

from topicflow.config import Config
from topicflow.segmentation.evaluate import boundary_scores
from topicflow.segmentation.methods.attention.expected_error import TRANSFORMER_THRESHOLDS, GapOdds, decode
from topicflow.segmentation.methods.attention.features import GapFeatures, gap_features
from topicflow.segmentation.methods.protocol import Limits
from topicflow.segmentation.training.assembly import LabelledDocument
from topicflow.segmentation.training.corpora import read_corpora, split_corpus
from topicflow.segmentation.training.transformer import PreparedCorpus, prepare, train_transformer
from topicflow.support.progress import Progress

# The values of `train.ideas`, each of which is tried alone.
IDEAS = ["tssp", "cssl", "same-topic", "next-sentence", "patterns"]

# Keeps the log loss finite where the network gives the truth no chance.
_PROBABILITY_FLOOR = 1e-6


@dataclass(frozen=True)
class BenchmarkCorpus:
    """A corpus of one kind of text: its training examples, and its held-out documents with their features."""

    name: str
    kind: str
    encoder: str
    prepared: PreparedCorpus
    held_out: list[LabelledDocument]
    held_out_features: list[GapFeatures]


@dataclass(frozen=True)
class Trial:
    """One training run: the ideas that it uses, and the kind of text that it does not see, if any."""

    ideas: tuple[str, ...]
    left_out_kind: str | None = None


@dataclass(frozen=True)
class Scores:
    """A network's scores on one corpus's held-out documents."""

    pk: float
    f1: float
    log_loss: float


# Filled before the workers are forked, which saves copying it to them.
CORPORA: list[BenchmarkCorpus] = []


def load_kind(kind, paths, config, steps):
    """Yield the corpora of one kind of text, ready to train on and to score."""
    corpora, encoder = read_corpora(paths, config)
    for corpus in corpora:
        training, held_out = split_corpus(corpus, encoder, config, Progress())
        yield BenchmarkCorpus(
            name=corpus.name,
            kind=kind,
            encoder=encoder.identity,
            prepared=prepare(training, corpus.repeats, steps, seed=0),
            held_out=held_out,
            held_out_features=[gap_features(document.units) for document in held_out],
        )


def gap_log_losses(gap_probabilities, boundaries):
    """Return the log loss at each gap, from the probability that each unit starts a segment."""
    is_boundary = np.isin(np.arange(len(gap_probabilities)), boundaries)
    probability_of_truth = np.where(is_boundary, gap_probabilities, 1 - gap_probabilities)
    losses = -np.log(probability_of_truth + _PROBABILITY_FLOOR)
    # The first unit has no gap before it.
    return losses[1:].tolist()


def score_network(network, corpus):
    """Score a network on a corpus's held-out documents."""
    results = []
    losses = []
    for document, features in zip(corpus.held_out, corpus.held_out_features, strict=True):
        log_odds = network.log_odds(features, document.units.vectors)
        odds = GapOdds(log_odds, np.ones(len(log_odds)), TRANSFORMER_THRESHOLDS)
        cuts = decode(odds, document.units.tokens, Limits())
        results.append((len(document.units), document.boundaries, cuts.boundaries))
        losses.extend(gap_log_losses(expit(log_odds[:, 0]), document.boundaries))
    scores = boundary_scores(results)
    return Scores(scores["pk"], scores["f1"], fmean(losses or [0]))


def never_cut_pk(corpus):
    """Return the Pk of leaving every held-out document whole."""
    results = [(len(document.units), document.boundaries, []) for document in corpus.held_out]
    return boundary_scores(results)["pk"]


def run_trial(trial, steps):
    """Train one network, and return its scores on each corpus."""
    prepared = [corpus.prepared for corpus in CORPORA if corpus.kind != trial.left_out_kind]
    network = train_transformer(prepared, CORPORA[0].encoder, trial.ideas, steps, seed=0)
    return [score_network(network, corpus) for corpus in CORPORA]


def print_ideas(trials, scores_by_trial):
    """Print each trial's scores, averaged over the corpora."""
    rows = []
    for trial in trials:
        by_corpus = scores_by_trial[trial]
        pk = fmean(scores.pk for scores in by_corpus)
        f1 = fmean(scores.f1 for scores in by_corpus)
        log_loss = fmean(scores.log_loss for scores in by_corpus)
        rows.append([", ".join(trial.ideas) or "none", pk, f1, f"{log_loss:.4f}"])
    print_table(["Ideas", "Pk", "F1", "Log loss"], rows)


def print_kinds(ideas, scores_by_trial):
    """Print each corpus's Pk when its kind of text was trained on, and when it was left out."""
    rows = []
    for index, corpus in enumerate(CORPORA):
        seen = scores_by_trial[Trial(ideas)][index]
        unseen = scores_by_trial[Trial(ideas, corpus.kind)][index]
        rows.append([corpus.name, corpus.kind, seen.pk, unseen.pk, never_cut_pk(corpus)])
    print_table(["Corpus", "Kind", "Pk, kind seen", "Pk, kind left out", "Never cut"], rows)


def main():
    """Run every trial, and print the two tables."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="+")
    parser.add_argument("--steps", type=int, default=700)
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    config = Config()
    names_by_kind = dict(argument.split("=") for argument in arguments.kinds)
    for kind, names in names_by_kind.items():
        paths = [Path(name) for name in names.split(",")]
        CORPORA.extend(load_kind(kind, paths, config, arguments.steps))

    default_ideas = tuple(config.train.ideas)
    single_ideas = [Trial((idea,)) for idea in IDEAS]
    idea_trials = [Trial(()), *single_ideas, Trial(default_ideas)]
    kind_trials = [Trial(default_ideas, kind) for kind in names_by_kind]
    trials = idea_trials + kind_trials
    with multiprocessing.get_context("fork").Pool() as pool:
        results = pool.map(partial(run_trial, steps=arguments.steps), trials, chunksize=1)

    scores_by_trial = dict(zip(trials, results, strict=True))
    print_ideas(idea_trials, scores_by_trial)
    print_kinds(default_ideas, scores_by_trial)


if __name__ == "__main__":
    main()
