"""The section that shows how `senmfk` chose its number of topics."""

from topicflow.outputs.report import figures
from topicflow.outputs.report.data import ReportData
from topicflow.outputs.report.sections.section import Chart, Section

_INTRO = (
    "The model was fitted several times with each number of topics. Stability is near 1 where it found the same "
    "topics each time. The dotted line marks the number that was kept."
)


def stability_section(data: ReportData) -> Section | None:
    """Chart the stability and the error of each number of topics that was tried."""
    tried = data.tables.stored("stability") if "stability" in data.manifest.tables else []
    if not tried:
        return None
    chosen = next(row["topics"] for row in tried if row["chosen"])
    chart = Chart(
        title="Stability and error for each number of topics",
        figure=figures.stability(tried, chosen),
        columns=["Topics", "Stability", "Error"],
        rows=[[str(row["topics"]), f"{row['stability']:.2f}", f"{row['error']:.2f}"] for row in tried],
    )
    return Section("stability", "Stability", _INTRO, [chart])
