"""The figures of the report, the notebook plots and the other pages, as plain Plotly dicts."""

from topicflow.report.figures.documents import attention, document_map, ribbon
from topicflow.report.figures.shares import breakdown, trends
from topicflow.report.figures.topics import comparison, hierarchy, sizes, stability, topic_attention, trade_off

__all__ = [
    "attention",
    "breakdown",
    "comparison",
    "document_map",
    "hierarchy",
    "ribbon",
    "sizes",
    "stability",
    "topic_attention",
    "trade_off",
    "trends",
]
