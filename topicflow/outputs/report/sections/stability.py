"""The section that shows how the number of topics was chosen, and how stable each topic is."""

from topicflow.outputs.report import figures
from topicflow.outputs.report.data import ReportData
from topicflow.outputs.report.figures import intervals
from topicflow.outputs.report.sections.section import Chart, Section

_INTRO = (
    "Topics were looked for several times, in other subsets of the texts or from other starts. Stability is near 1 "
    "where the same ones were found each time."
)
_COST_NOTE = (
    "The cost is the instability, for how much the topics tell. Of the numbers with about the lowest cost, the middle "
    "one is kept."
)


def stability_section(data: ReportData) -> Section | None:
    """Chart each number of topics that was tried, and each topic's own stability."""
    charts = [chart for chart in (count_chart(data), _topic_chart(data)) if chart]
    return Section("stability", "Stability", _INTRO, charts) if charts else None


def count_chart(data: ReportData) -> Chart | None:
    """Chart the stability, and the cost or error, of each number of topics that was tried."""
    if "stability" not in data.manifest.tables:
        return None
    tried = data.tables.stored("stability")
    chosen = next(row["topics"] for row in tried if row["chosen"])
    measure = "cost" if "cost" in tried[0] else "error"
    notes = [_COST_NOTE] if measure == "cost" else []
    notes.append(f"The dotted line marks the number that was chosen, {chosen}.")
    notes.extend(f"About {row['topics']} topics fit as well." for row in tried if row.get("alternative"))
    return Chart(
        title="Each number of topics",
        figure=figures.stability(tried, chosen),
        columns=["Topics", "Stability", measure.title()],
        rows=[[str(row["topics"]), f"{row['stability']:.2f}", f"{row[measure]:.2f}"] for row in tried],
        note=" ".join(notes),
    )


def _topic_chart(data: ReportData) -> Chart | None:
    topics = [topic for topic in data.counted_topics if topic.get("stability") is not None]
    if not topics:
        return None
    points = [{"name": topic["name"], "mean": topic["stability"], "low": None, "high": None} for topic in topics]
    rows = [[topic["name"], f"{topic['stability']:.2f}"] for topic in topics]
    return Chart("Each topic", intervals.outcomes(points, "Stability"), ["Topic", "Stability"], rows)
