"""The section that puts related topics together."""

from topicflow.outputs.report import figures
from topicflow.outputs.report.data import ReportData
from topicflow.outputs.report.sections.section import Chart, Section
from topicflow.outputs.report.wording import percent

# Fewer topics have no hierarchy worth drawing.
_MIN_TOPICS = 3

_INTRO = (
    "Related topics, grouped into themes. A tile's area is its share. Choose a theme to enlarge it and see the names "
    "that did not fit, or a topic to read it."
)


def themes_section(data: ReportData) -> Section | None:
    """Draw the themes and their topics as a treemap."""
    if len(data.counted_topics) < _MIN_TOPICS:
        return None
    rows = [
        [topic["name"], theme["name"], percent(topic["share"])] for theme in data.themes for topic in theme["topics"]
    ]
    figure = figures.hierarchy(data.themes, {}, size_column="share")
    return Section("themes", "Themes", _INTRO, [Chart("Themes and topics", figure, ["Topic", "Theme", "Share"], rows)])
