"""The type of the column of hidden spans."""

from topicflow.pipeline.columns import SPAN_LISTS

__all__ = ["SPAN_LISTS"]
