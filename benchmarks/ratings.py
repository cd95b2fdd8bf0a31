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
from topicflow.metrics.semantic import quality_features
from topicflow.readers.word_lists import read_word_lists
from topicflow.text.stop_words import stop_words


def fit(records):
    features = quality_features(
        read_word_lists(records, 10)[1], CachedEncoder(SentenceEncoder()).encode, stop_words(["en"])
    )
    ranks = rankdata([record["rating"] for record in records]) / len(records)
    weights = Ridge(10).fit(features / features.std(axis=0), ranks).coef_ / features.std(axis=0)
    print(np.round([*weights, ranks.mean() - features.mean(axis=0) @ weights], 2).tolist())


def main():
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
        return fit([record for record in records if record["corpus"] == arguments.fit])
    ratings, sources = (np.array([record[key] for record in records]) for key in ("rating", "corpus"))
    rows, options = [], {"top": 10, "reference": arguments.reference, "settings": parse_assignments(arguments.set)}
    for metric in arguments.metric or ["quality", "embedding"]:
        started = time.perf_counter()
        values = topicflow.score(records, metric, **options).value.to_numpy(float)
        found = [
            float(spearmanr(ratings[sources == s], values[sources == s], nan_policy="omit")[0])
            for s in np.unique(sources)
        ]
        rows.append(
            [metric, len(records), *found, float(np.mean(found)), (time.perf_counter() - started) / len(records)]
        )
    return print_table(["Metric", "Topics", *np.unique(sources), "Mean", "Seconds a topic"], rows)


if __name__ == "__main__":
    main()
