"""What each training idea does for the attention segmenter, and how it carries over to a kind of text it has not seen.

    python benchmarks/segmenter_training.py articles=wiki.jsonl,manuals dialogue=chats.jsonl ...

Each argument names a kind and its training corpora; list a corpus twice to double its weight. A fifth of each corpus
is held out, and all scores are on that. Log loss is that of each gap's probability, and is less noisy than Pk.
"""

import argparse
import multiprocessing
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from corpora import print_table

from topicflow.commands.train.corpora import read_corpora, split_corpus
from topicflow.config import Config
from topicflow.metrics.boundaries import boundary_scores
from topicflow.pipeline.executors.progress import Progress
from topicflow.segmenters.attention.expected_error import WIDTHS, decode
from topicflow.segmenters.attention.features import gap_features
from topicflow.segmenters.protocol import Limits
from topicflow.segmenters.training.trainer import prepare, train

IDEAS = ["tssp", "cssl", "same-topic", "next-sentence", "patterns"]
# Filled before the workers are forked, which saves copying it to them.
CORPORA = []


def measure(network, held):
    results, losses = [], []
    for document, features in held:
        probabilities = network.probabilities(features, document.units.vectors) if network else None
        cuts = decode(probabilities, WIDTHS, document.units.tokens, Limits()).boundaries if network else []
        results.append((len(document.units), document.boundaries, cuts))
        if network:
            starts = np.isin(np.arange(len(probabilities)), document.boundaries)
            losses += (-np.log(np.where(starts, probabilities[:, 0], 1 - probabilities[:, 0]) + 1e-6))[1:].tolist()
    scores = boundary_scores(results)
    return scores["pk"], scores["f1"], fmean(losses or [0])


def trial(ideas, left_out, steps):
    prepared = [corpus["prepared"] for corpus in CORPORA if corpus["kind"] != left_out]
    network = train(prepared, CORPORA[0]["encoder"], ideas, steps, 0)
    return np.array([measure(network, corpus["held"]) for corpus in CORPORA])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="+")
    parser.add_argument("--steps", type=int, default=700)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    config, kinds = Config(), dict(kind.split("=") for kind in arguments.kinds)
    for kind, paths in kinds.items():
        corpora, encoder = read_corpora([Path(path) for path in paths.split(",")], config)
        for corpus in corpora:
            taught, held = split_corpus(corpus, encoder, config, Progress())
            CORPORA.append(
                {"name": corpus.name, "kind": kind, "encoder": encoder.identity}
                | {"prepared": prepare(taught, corpus.repeats, arguments.steps, 0)}
                | {"held": [(document, gap_features(document.units)) for document in held]}
            )
    options = [[], *([idea] for idea in IDEAS), config.train.ideas]
    trials = [*((ideas, None) for ideas in options), *((config.train.ideas, kind) for kind in kinds)]
    with multiprocessing.get_context("fork").Pool() as pool:
        results = pool.starmap(trial, [(*one, arguments.steps) for one in trials], chunksize=1)
    means = [
        [", ".join(ideas) or "none", *own.mean(axis=0).tolist()] for ideas, own in zip(options, results, strict=False)
    ]
    print_table(["Ideas", "Pk", "F1", "Log loss"], [[*row[:3], f"{row[3]:.4f}"] for row in means])
    seen, unseen = results[len(options) - 1], dict(zip(kinds, results[len(options) :], strict=True))
    rows = [
        [c["name"], c["kind"], float(seen[at, 0]), float(unseen[c["kind"]][at, 0]), measure(None, c["held"])[0]]
        for at, c in enumerate(CORPORA)
    ]
    print_table(["Corpus", "Kind", "Pk, kind seen", "Pk, kind left out", "Never cut"], rows)


if __name__ == "__main__":
    main()
