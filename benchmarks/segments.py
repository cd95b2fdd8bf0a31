"""Pk and boundary F1 of every segmenter, beside never cutting and the percentile rule of semantic chunkers.

    python benchmarks/segments.py FOLDER... [--train FILE]

Each JSON Lines file has `units` and `boundaries` in every record. The methods that come untrained are trained on
FILE, or left out.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import fmean

import numpy as np
from corpora import corpora, print_table

import topicflow
from topicflow.commands.train.corpora import read_corpora
from topicflow.config import Config
from topicflow.metrics.boundaries import boundary_scores
from topicflow.segmenters import METHODS, TRAINED, make_segmenter
from topicflow.segmenters.likeness import cosines
from topicflow.segmenters.protocol import Limits
from topicflow.segmenters.training.labelled import embedded


def percentile_rule(units):
    """Cut at the 5% of gaps where a sentence, with its two neighbours, is least like the next."""
    padded = np.pad(units.vectors, ((1, 1), (0, 0)))
    windows = padded[:-2] + padded[1:-1] + padded[2:]
    distances = 1 - cosines(windows[:-1], windows[1:])
    return (1 + np.flatnonzero(distances > np.percentile(distances, 95))).tolist()


def systems(training, scratch):
    yield "never cut", lambda units: []
    yield "percentile rule", percentile_rule
    for method in METHODS:
        weights = None
        if method in TRAINED and not TRAINED[method].shipped:
            if not training:
                continue
            weights = Path(scratch, f"{method}.safetensors")
            topicflow.train(training, weights, method=method, settings={"train.holdout": 0})
        segmenter = make_segmenter(method, weights)
        yield f"`{method}`", lambda units, segmenter=segmenter: segmenter.cut(units, Limits()).boundaries


def scores(cut, documents):
    try:
        return boundary_scores([(len(d.units), d.boundaries, cut(d.units)) for d in documents])
    except topicflow.ConfigError:  # It was trained with another encoder than this corpus needs.
        return None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--train", type=Path)
    arguments, data, rows = parser.parse_args(), {}, []
    for name, path in corpora(arguments.folders).items():
        (corpus,), encoder = read_corpora(path, Config())
        data[name] = embedded(corpus.documents, encoder, lambda characters: None)
    with tempfile.TemporaryDirectory() as scratch:
        for name, cut in systems(arguments.train, scratch):
            found = [scores(cut, documents) for documents in data.values()]
            means = [fmean(own[metric] for own in found if own) for metric in ("pk", "f1")]
            rows.append([name, *(own["pk"] if own else "" for own in found), *means])
    print_table(["Method", *data, "Mean Pk", "Mean F1"], rows)


if __name__ == "__main__":
    main()
