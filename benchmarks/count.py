"""How the rule for the number of topics does on corpora that it was not chosen on, and on skewed ones.

    python benchmarks/count.py rule PROJECT...
    python benchmarks/count.py skewed PROJECT...

Each project is a default run on a corpus with a column `label`. `rule` leaves each corpus out in turn, chooses the
rule's constants on the others, and scores the one left out. `skewed` fits samples of one large class and three small.
"""

import argparse
import random
from collections import Counter
from functools import cache
from itertools import product
from statistics import fmean

import numpy as np
from corpora import print_table
from stored_corpora import read_project

from topicflow.models.common.topic_count import (
    RULE,
    CountRule,
    candidate_counts,
    measure_level,
    resample_texts,
    search_neighbours,
)
from topicflow.models.graph import ClusteringOptions, cluster_texts
from topicflow.support.arrays import best_f1

SEEDS = 3

RULES = [
    CountRule(base_cost=base_cost, entropy_power=power, tolerance=tolerance)
    for base_cost, power, tolerance in product([0.1, 0.2], [0.4, 0.5, 0.6, 0.7], [1.1, 1.15, 1.2])
]

# A skewed sample has this many texts of its large class, and this many of each small one.
LARGE_SIZE = 150
SMALL_SIZE = 8
SKEWED_SAMPLES = 4


class Trials:
    """One corpus's levels under several seeds, and the agreement of its clusters with its labels at any count."""

    def __init__(self, corpus):
        _, features = corpus.fit(n_topics=2, wording_weight=0)
        neighbours = search_neighbours(features)
        counts = candidate_counts(len(features))
        self.levels_by_seed = []
        for seed in range(SEEDS):
            resamples = resample_texts(features, neighbours, max(counts), seed)
            self.levels_by_seed.append([measure_level(resamples, count) for count in counts])
        options = ClusteringOptions(n_neighbors=10, wording_weight=None, seed=0)
        self.agreement = cache(
            lambda count: corpus.agreement(cluster_texts(features, count, options, neighbours).labels)
        )

    def counts(self, rule):
        return [rule.choose(levels).count for levels in self.levels_by_seed]

    def score(self, rule, metric):
        return fmean(self.agreement(count)[metric] for count in self.counts(rule))


def rule(corpora):
    """Print each corpus's scores under the shipped constants, and under those chosen without it."""
    trials = {corpus.name: Trials(corpus) for corpus in corpora}
    rows = []
    for name, left_out in trials.items():
        others = [each for each in trials.values() if each is not left_out]
        totals = [sum(each.score(tried, "ami") + each.score(tried, "purity") for each in others) for tried in RULES]
        row = [name]
        for used in (RULE, RULES[np.argmax(totals)]):
            row += [
                ", ".join(map(str, left_out.counts(used))),
                left_out.score(used, "ami"),
                left_out.score(used, "purity"),
            ]
        rows.append(row)
    print_table(["Corpus", "Counts", "AMI", "Purity", "Counts, left out", "AMI", "Purity"], rows)


def small_classes_found(corpus, seed, **params):
    """Fit a skewed sample, and count its small classes whose best topic has an F1 of over a half."""
    rng = random.Random(seed)
    sizes = Counter(corpus.labels.values())
    large = rng.choice([label for label, _ in sizes.most_common(4)])
    small = rng.sample(sorted(label for label in sizes if label != large and sizes[label] >= SMALL_SIZE), 3)
    ids = []
    for label in [large, *small]:
        members = [id_ for id_ in corpus.labels if corpus.labels[id_] == label]
        ids.extend(rng.sample(members, min(len(members), LARGE_SIZE if label == large else SMALL_SIZE)))
    sample = corpus.subset(ids)
    model, features = sample.fit(**params)
    labels, topics = sample.by_document(model.shares(features).argmax(axis=1))
    classes = np.array([[large, *small].index(label) for label in labels])
    return int(np.sum(best_f1(classes, topics, 4)[1:] > 0.5))


def skewed(corpora):
    """Print the share of small classes that get a topic of their own."""
    counts = ["auto", 4]
    rows = []
    for corpus in corpora:
        row = [corpus.name]
        for n_topics in counts:
            seeds = range(SKEWED_SAMPLES)
            found = [small_classes_found(corpus, seed, n_topics=n_topics) for seed in seeds]
            row.append(fmean(found) / 3)
        rows.append(row)
    _, *columns = zip(*rows, strict=True)
    header = ["Corpus", *(f"--topics {n_topics}" for n_topics in counts)]
    print_table(header, [*rows, ["Mean", *map(fmean, columns)]])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["rule", "skewed"])
    parser.add_argument("projects", nargs="+")
    arguments = parser.parse_args()
    {"rule": rule, "skewed": skewed}[arguments.task](map(read_project, arguments.projects))


if __name__ == "__main__":
    main()
