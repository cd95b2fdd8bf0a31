"""The number of topics that a corpus holds, for models that are not told."""

from topicflow.clustering.communities import choose_count
from topicflow.models.common.features import Features

# The LSA axes that are used. The number is fixed, because the usual rule for it needs the count.
_LSA_RANK = 50
# The weight of those axes beside the embedding, whose weight is 1.
_LSA_WEIGHT = 0.35


def estimate_topic_count(features: Features, seed: int) -> int:
    """Estimate the number of topics from the communities of the texts' neighbour graph."""
    return choose_count(features.joined(_LSA_RANK, _LSA_WEIGHT), seed)
