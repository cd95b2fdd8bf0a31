"""The place from which release 0.1 documented `exact_partition`, kept so that programs that import it still work."""

from topicflow.clustering.partition import exact_partition

__all__ = ["exact_partition"]
