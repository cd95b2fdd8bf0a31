"""The number of topics that a corpus holds, for models that are not told."""

import numpy as np

from topicflow.models.clustering.levels import CountChoice, Resample, candidate_counts, choose_level, draw_resamples
from topicflow.models.clustering.neighbours import nearest
from topicflow.models.common.features import Features

# The LSA axes that are used. The number is fixed, because the usual rule for it needs the count.
_LSA_RANK = 50
# The weight of those axes beside the embedding, whose weight is 1. It is the middle of what suits any corpus.
_LSA_WEIGHT = 0.3
# Every graph of a fit takes its links from the nearest texts of one search, which finds this many for each link.
_CANDIDATES_PER_LINK = 4
# The links that a text usually has.
_USUAL_LINKS = 10
# Fewer texts than this are one topic.
_MIN_TEXTS = 5


def search_neighbours(features: Features, n_links: int = _USUAL_LINKS) -> np.ndarray:
    """List each text's nearest texts, nearest first. The result depends on neither the count nor the clustering."""
    neighbours, _ = nearest(features.joined(_LSA_RANK, _LSA_WEIGHT), count_candidates(n_links))
    return neighbours


def count_candidates(n_links: int) -> int:
    """Return how many neighbours the search finds for each text, so that graphs can give it this many links."""
    return _CANDIDATES_PER_LINK * max(n_links, _USUAL_LINKS)


def resample_texts(
    features: Features, neighbours: np.ndarray, max_count: int, seed: int, *, few: bool = False
) -> list[Resample]:
    """Draw random subsets of the texts, each ready to be divided into up to `max_count` clusters."""
    return draw_resamples(features.joined(_LSA_RANK, _LSA_WEIGHT), neighbours, max_count, seed, few=few)


def choose_topic_count(features: Features, neighbours: np.ndarray, seed: int) -> tuple[CountChoice, list[Resample]]:
    """Choose the number of topics, and return the choice with the resamples that it rests on."""
    counts = candidate_counts(len(features))
    resamples = resample_texts(features, neighbours, max(counts), seed)
    return choose_level(resamples, counts), resamples


def estimate_topic_count(features: Features, seed: int) -> int:
    """Estimate the number of topics as the most stable count in resamples of the texts."""
    if len(features) < _MIN_TEXTS:
        return 1
    choice, _ = choose_topic_count(features, search_neighbours(features), seed)
    return choice.chosen.count
