"""How well each metric agrees with people's ratings of topics, as Spearman's correlation by source corpus.

    python benchmarks/ratings.py FILE [--metric NAME]... [--every N] [--reference INPUT]... [--set KEY=VALUE]...
    python benchmarks/ratings.py FILE --fit CORPUS

FILE is JSON Lines with `words`, `rating` and `corpus`. `--fit` prints the weights of `quality`, from that corpus alone.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from corpora import print_table, read
from scipy.stats import rankdata, spearmanr
from sklearn.linear_model import Ridge

import topicflow
from topicflow.config import parse_assignments
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.evaluation.metrics.semantic import quality_features
from topicflow.evaluation.score import read_word_lists
from topicflow.text.stop_words import stop_words

# A project's topics are scored on their first ten words, so the rated ones are too.
TOP_WORDS = 10


def fit_quality(records):
    """Fit the weights of `quality` to the ranks of the ratings, by ridge regression. The intercept comes last."""
    _, topics = read_word_lists(records, TOP_WORDS)
    features = quality_features(topics, CachedEncoder(SentenceEncoder()).encode, stop_words(["en"]))
    ranks = rankdata([record["rating"] for record in records]) / len(records)
    # Features are scaled for the fit, so that the penalty treats them alike.
    deviations = features.std(axis=0)
    weights = Ridge(alpha=10).fit(features / deviations, ranks).coef_ / deviations
    intercept = ranks.mean() - features.mean(axis=0) @ weights
    return np.round([*weights, intercept], 2).tolist()


def print_correlations(records, metrics, reference, settings):
    """Print a row for each metric, with its correlation with the ratings of each source corpus."""
    ratings = np.array([record["rating"] for record in records])
    sources = np.array([record["corpus"] for record in records])
    rows = []
    for metric in metrics:
        started = time.perf_counter()
        scores = topicflow.score(records, metric, top=TOP_WORDS, reference=reference, settings=settings)
        seconds_per_topic = (time.perf_counter() - started) / len(records)
        values = scores.value.to_numpy(float)
        correlations = []
        for source in np.unique(sources):
            in_source = sources == source
            result = spearmanr(ratings[in_source], values[in_source], nan_policy="omit")
            correlations.append(float(result.statistic))
        rows.append([metric, len(records), *correlations, float(np.mean(correlations)), seconds_per_topic])
    print_table(["Metric", "Topics", *np.unique(sources), "Mean", "Seconds a topic"], rows)


def main():
    """Print the correlations, or with --fit the weights."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--metric", action="append")
    parser.add_argument("--every", type=int, default=1, help="score only every Nth topic")
    parser.add_argument("--reference", action="append", type=Path)
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--fit", metavar="CORPUS")
    arguments = parser.parse_args()

    records = read(arguments.file)[:: arguments.every]
    if arguments.fit:
        print(fit_quality([record for record in records if record["corpus"] == arguments.fit]))
    else:
        metrics = arguments.metric or ["quality", "embedding"]
        print_correlations(records, metrics, arguments.reference, parse_assignments(arguments.set))


if __name__ == "__main__":
    main()
