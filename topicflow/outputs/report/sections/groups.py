"""The section that compares the topics of groups of documents, such as channels or regions."""

from topicflow.outputs.report import figures
from topicflow.outputs.report.data import ReportData
from topicflow.outputs.report.figures.groups import MIN_SHADED_DOCUMENTS, NO_GROUP, grid_width
from topicflow.outputs.report.grouping import group_rows
from topicflow.outputs.report.sections.section import Chart, Section
from topicflow.outputs.report.wording import percent

# Each column takes another pass over the sample, and adds a figure to the page.
_MAX_COLUMNS = 6


def groups_section(data: ReportData) -> Section | None:
    """Draw a grid of topics by groups for each metadata column that makes groups."""
    if not data.columns or not data.counted_topics:
        return None
    columns = list(data.columns)
    intro = f"How each group divides among the topics. Each column adds up to 100%. {data.sampling_note}"
    if left_out := columns[_MAX_COLUMNS:]:
        intro += f" There is no chart for {', '.join(left_out)}, but Documents can be filtered by them."
    return Section("groups", "Groups", intro, [_chart(data, column) for column in columns[:_MAX_COLUMNS]])


def _chart(data: ReportData, column: str) -> Chart:
    rows = group_rows(data.manifest, data.sample, column)
    sizes = {row["group"]: row["total"] for row in rows}
    shares = {(row["topic"], row["group"]): percent(row["share"]) for row in rows}
    notes = []
    if len(data.columns[column]) > len(sizes):
        notes.append("The smallest groups share the last column. Documents can be filtered by each of them.")
    if min(sizes.values(), default=0) < MIN_SHADED_DOCUMENTS:
        notes.append(f"A group of under {MIN_SHADED_DOCUMENTS} documents is not shaded: its shares say little.")
    return Chart(
        title=f"Topics by {column}",
        figure=figures.breakdown(rows, data.counted_topics),
        columns=["Topic", *(f"{group or NO_GROUP} ({size:,})" for group, size in sizes.items())],
        rows=[[topic["name"], *(shares[topic["topic"], group] for group in sizes)] for topic in data.counted_topics],
        note=" ".join(notes),
        min_width=grid_width(len(sizes)),
    )
