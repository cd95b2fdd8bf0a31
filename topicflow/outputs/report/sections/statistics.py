"""The sections with intervals: a number's mean in each topic, and how the topics' shares depend on the metadata."""

from collections import defaultdict
from contextlib import suppress

from topicflow.config import ReportSettings
from topicflow.errors import TopicflowError
from topicflow.outputs.effects import effects_table
from topicflow.outputs.outcomes import outcome_column, outcomes_table
from topicflow.outputs.report.data import ReportData
from topicflow.outputs.report.figures import intervals
from topicflow.outputs.report.sections.section import Chart, Section

# Each column adds a figure to the page. `export` takes any column.
_MAX_COLUMNS = 4

# With no formula, a column is charted if it has so few values that each can be compared with the first.
_MAX_LEVELS = 4

# A formula's later terms are left to `export effects`, so that the page stays small.
_MAX_TERMS = 24

_OUTCOMES_INTRO = "The mean of a number in each topic's documents. The line is its 95% interval."
_EFFECTS_INTRO = (
    "How much larger or smaller each topic's share is in one group than in another, or for each unit of a number. "
    "The line is the 95% interval. A hollow point may be chance, given how many are tested."
)


def outcomes_section(data: ReportData) -> Section | None:
    """Chart each grouping column that holds numbers, or yes and no, such as a rating."""
    columns = [name for name in data.columns if _is_outcome(data, name)][:_MAX_COLUMNS]
    if not columns or not data.counted_topics:
        return None
    charts = []
    for column in columns:
        rows = list(outcomes_table(data.observations, column).rows)
        cells = [[row["name"], *_numbers(row, "mean", ".4g"), f"{row['count']:,}"] for row in rows]
        headings = ["Topic", "Mean", "From", "To", "Documents"]
        figure = intervals.outcomes(rows, column)
        charts.append(Chart(f"Mean {column} by topic", figure, headings, cells, note=_cluster_note(data, rows)))
    return Section("outcomes", "Outcomes", f"{_OUTCOMES_INTRO} {data.sampling_note}", charts)


def effects_section(data: ReportData) -> Section | None:
    """Chart each term of `report.formula`, or with none, each column of a few groups by itself."""
    if len(data.counted_topics) < 2:
        return None
    settings = ReportSettings(**data.manifest.config["report"])
    if settings.formula:
        try:
            rows = list(effects_table(data.observations, settings.formula, settings.cluster).rows)
        except TopicflowError as error:
            # A run or refresh has refused this already. An edit or a repair must still go through.
            return Section("effects", "Effects", f"The formula {settings.formula} could not be estimated. {error}", [])
        method = f"The formula is {settings.formula}."
    else:
        rows = _effects_of_single_columns(data)
        method = "Each column is taken alone."

    rows_by_term = defaultdict(list)
    for row in rows:
        rows_by_term[row["term"]].append(row)
    if len(rows_by_term) > _MAX_TERMS:
        method += f" The first {_MAX_TERMS} of its {len(rows_by_term)} terms are shown."
    charts = [_effect_chart(data, term, rows) for term, rows in list(rows_by_term.items())[:_MAX_TERMS]]
    return Section("effects", "Effects", f"{_EFFECTS_INTRO} {method} {data.sampling_note}", charts) if charts else None


def _is_outcome(data: ReportData, column: str) -> bool:
    try:
        return outcome_column(data.observations, column).holds_numbers
    except TopicflowError:
        return False  # It holds lists.


def _effects_of_single_columns(data: ReportData) -> list[dict]:
    columns = [name for name, sizes in data.columns.items() if len(sizes) <= _MAX_LEVELS]
    rows: list[dict] = []
    for column in columns[:_MAX_COLUMNS]:
        # Nobody asked for this column, so one that cannot be estimated just has no chart.
        with suppress(TopicflowError):
            rows.extend(effects_table(data.observations, column).rows)
    return rows


def _effect_chart(data: ReportData, term: str, rows: list[dict]) -> Chart:
    cells = []
    for row in rows:
        verdict = "No" if intervals.is_significant(row) else "Yes"
        cells.append([row["name"], *_numbers(row, "estimate", "+.2%"), verdict])
    headings = ["Topic", "Change in share", "From", "To", "May be chance"]
    return Chart(term, intervals.effects(rows), headings, cells, note=_cluster_note(data, rows))


def _cluster_note(data: ReportData, rows: list[dict]) -> str:
    cluster = data.tables.shown(rows[0]["cluster"])
    return f"The intervals allow for documents with the same {cluster} being alike." if cluster else ""


def _numbers(row: dict, value: str, style: str) -> list[str]:
    """Format an estimate and the ends of its interval."""
    return ["" if row[name] is None else format(row[name], style) for name in (value, "low", "high")]
