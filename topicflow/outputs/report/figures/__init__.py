"""The figures of the report, the notebook plots and the other pages, as plain Plotly dicts."""

from topicflow.outputs.report.figures.documents import attention, document_map, ribbon
from topicflow.outputs.report.figures.groups import breakdown
from topicflow.outputs.report.figures.models import comparison, stability
from topicflow.outputs.report.figures.shares import trends
from topicflow.outputs.report.figures.topics import hierarchy, sizes, topic_attention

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
    "trends",
]
