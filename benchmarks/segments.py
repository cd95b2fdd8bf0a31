"""Pk and boundary F1 of every segmenter, beside never cutting and the percentile rule of semantic chunkers.

    python benchmarks/segments.py FOLDER... [--train FILE] [--variant int8]

Each JSON Lines file has `units` and `boundaries` in every record. The methods that come untrained are trained on
FILE, or left out.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from corpora import corpora, print_table

import topicflow
from topicflow.config import build_config
from topicflow.segmentation.evaluate import boundary_scores
from topicflow.segmentation.methods import METHODS, TRAINED, make_segmenter
from topicflow.segmentation.methods.protocol import Limits, cosines
from topicflow.segmentation.training.corpora import embed_labelled, read_corpora

# The usual default of semantic chunkers: they cut at the 5% of gaps with the largest distance.
_CUT_PERCENTILE = 95


def never_cut(units):
    """Leave the document whole."""
    return []


def percentile_rule(units):
    """Cut at the gaps where a sentence, with its two neighbours, is least similar to the next."""
    padded = np.pad(units.vectors, ((1, 1), (0, 0)))
    windows = padded[:-2] + padded[1:-1] + padded[2:]
    distances = 1 - cosines(windows[:-1], windows[1:])
    is_cut = distances > np.percentile(distances, _CUT_PERCENTILE)
    return (1 + np.flatnonzero(is_cut)).tolist()


def default_boundaries(segmenter, units):
    """Return a segmenter's boundaries when the user sets no limits."""
    return segmenter.cut(units, Limits()).boundaries


def systems(training_file, scratch):
    """Yield the name of each system to compare, and its function from units to boundaries."""
    yield "never cut", never_cut
    yield "percentile rule", percentile_rule
    for method in METHODS:
        weights = None
        comes_untrained = method in TRAINED and not TRAINED[method].shipped
        if comes_untrained:
            if not training_file:
                continue
            weights = Path(scratch, f"{method}.safetensors")
            topicflow.train(training_file, weights, method=method, settings={"train.holdout": 0})
        yield f"`{method}`", partial(default_boundaries, make_segmenter(method, weights))


def embedded_corpus(path, variant="full"):
    """Read a file of labelled records, and embed their units with the encoder for their language."""
    (corpus,), encoder = read_corpora(path, build_config({"embed.variant": variant}))
    return embed_labelled(corpus.documents, encoder, lambda characters: None)


def score_corpus(cut, documents):
    """Score a system on one corpus. Return None if it was trained with another encoder than the corpus needs."""
    try:
        results = [(len(document.units), document.boundaries, cut(document.units)) for document in documents]
    except topicflow.ConfigError:
        return None
    return boundary_scores(results)


def score_system(cut, documents_by_corpus):
    """Return a system's Pk on each corpus, and then its mean Pk and mean F1."""
    scores_by_corpus = [score_corpus(cut, documents) for documents in documents_by_corpus.values()]
    pk_cells = [scores["pk"] if scores else "" for scores in scores_by_corpus]
    mean_pk = fmean(scores["pk"] for scores in scores_by_corpus if scores)
    mean_f1 = fmean(scores["f1"] for scores in scores_by_corpus if scores)
    return [*pk_cells, mean_pk, mean_f1]


def main():
    """Print the table of methods by corpora."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--train", type=Path)
    parser.add_argument("--variant", default="full", choices=["full", "int8", "static"])
    arguments = parser.parse_args()

    paths = corpora(arguments.folders)
    documents_by_corpus = {name: embedded_corpus(path, arguments.variant) for name, path in paths.items()}
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, cut in systems(arguments.train, scratch):
            rows.append([name, *score_system(cut, documents_by_corpus)])
    print_table(["Method", *documents_by_corpus, "Mean Pk", "Mean F1"], rows)


if __name__ == "__main__":
    main()
