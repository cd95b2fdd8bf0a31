"""How often the 95% intervals of `effects` and `outcomes` cover the truth, in synthetic corpora.

    python benchmarks/intervals.py [--repeats N]

The topics are taken as given, so this measures the statistics and not the topic model.
"""

import argparse
from dataclasses import dataclass
from functools import partial

import numpy as np
from corpora import print_table

from topicflow.exports.statistics.regression import mean_with_interval, regress

# Five topics' shares in the first group, and how much larger each is in the second.
SHARES = np.array([0.45, 0.25, 0.15, 0.1, 0.05])
EFFECTS = np.array([-0.15, 0.1, 0.05, 0, 0])

# A Dirichlet distribution's concentration: that of a long document's mixture, and of a speaker's preferences.
DOCUMENT_CONCENTRATION = 3
SPEAKER_CONCENTRATION = 15


@dataclass(frozen=True)
class Intervals:
    """Some intervals, and the values that they should cover."""

    low: np.ndarray
    high: np.ndarray
    truth: np.ndarray


def one_topic_each(shares, rng):
    """Draw a topic for each document from its row of shares."""
    return rng.multinomial(1, shares).astype(float)


def mixtures(shares, rng, concentration=DOCUMENT_CONCENTRATION):
    """Draw a mixture of topics for each row of shares, whose mean is that row."""
    draws = rng.gamma(concentration * shares)
    return draws / draws.sum(axis=1, keepdims=True)


def effect_intervals(responses, group, clusters=None):
    found = regress(responses, np.column_stack([np.ones(len(group)), group]), clusters)
    return Intervals(found.low[0], found.high[0], EFFECTS)


def two_groups(sizes, draw, rng):
    """Independent documents in two groups of these sizes."""
    group = np.repeat([0, 1], sizes)
    return effect_intervals(draw(SHARES + np.outer(group, EFFECTS), rng), group)


def speakers(n_speakers, rng, *, clustered=True):
    """Speakers of two parties, each with preferences of their own and from 5 to 50 speeches."""
    party = np.arange(n_speakers) % 2
    preferences = mixtures(SHARES + np.outer(party, EFFECTS), rng, SPEAKER_CONCENTRATION)
    speaker = np.repeat(np.arange(n_speakers), rng.integers(5, 51, n_speakers))
    return effect_intervals(mixtures(preferences[speaker] + 1e-9, rng), party[speaker], speaker if clustered else None)


def ratings(n_documents, rng):
    """Ratings from 1 to 5, most of them high."""
    chances = np.array([0.1, 0.05, 0.1, 0.25, 0.5])
    mean = mean_with_interval(rng.choice(np.arange(1.0, 6), n_documents, p=chances))
    return Intervals(np.array([mean.low]), np.array([mean.high]), np.array([chances @ np.arange(1, 6)]))


SCENARIOS = {
    "Effects: 250 and 250 short texts": partial(two_groups, [250, 250], one_topic_each),
    "Effects: 1,000 and 30 short texts": partial(two_groups, [1000, 30], one_topic_each),
    "Effects: 40 and 40 long documents": partial(two_groups, [40, 40], mixtures),
    "Effects: 40 speakers, clustered": partial(speakers, 40),
    "Effects: 10 speakers, clustered": partial(speakers, 10),
    "Outcomes: 40 skewed ratings": partial(ratings, 40),
}


def coverage(scenario, repeats):
    """Return the share of a scenario's intervals that cover the truth."""
    rng = np.random.default_rng(0)
    hits = []
    for _ in range(repeats):
        intervals = scenario(rng)
        hits.extend((intervals.low <= intervals.truth) & (intervals.truth <= intervals.high))
    return float(np.mean(hits))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=2000)
    repeats = parser.parse_args().repeats
    scenarios = SCENARIOS | {"Effects: 40 speakers, not clustered": partial(speakers, 40, clustered=False)}
    print_table(["Case", "Coverage"], [[name, coverage(scenario, repeats)] for name, scenario in scenarios.items()])


if __name__ == "__main__":
    main()
