"""The report's sections of charts: Themes, Groups, Effects, Outcomes and Stability.

Each is a function in `SECTIONS`, which returns None if a project has nothing to show in it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product

from topicflow.config import ReportSettings
from topicflow.errors import TopicflowError
from topicflow.exports.statistics.effects import effects_table, outcome_column, outcomes_table
from topicflow.exports.statistics.mentions import COMPLAINT, PRAISE
from topicflow.report import figures
from topicflow.report.data import ReportData, group_rows
from topicflow.report.figures import shares
from topicflow.report.figures.shares import MIN_SHADED_DOCUMENTS, NO_GROUP
from topicflow.report.figures.style import Figure
from topicflow.report.wording import counted, percent

# Fewer topics have no hierarchy worth drawing.
_MIN_TOPICS = 3

_THEMES_INTRO = "Related topics, grouped into themes. Choose a topic to read it."

# Each column takes another pass over the sample, and adds a figure to the page.
_MAX_GROUPING_COLUMNS = 6

# Each column adds a figure to the page. `export` takes any column.
_MAX_CHARTED_COLUMNS = 4

# With no formula, a column is charted if it has so few values that each can be compared with the first.
_MAX_LEVELS = 4

# A formula's later terms are left to `export effects`, so that the page stays small.
_MAX_TERMS = 24

_EFFECTS_INTRO = (
    "How much larger or smaller each topic's share is in one group than in another, or for each unit of a number. "
    "The line is the 95% interval. A hollow point may be chance, given how many are tested."
)

_OUTCOMES_INTRO = "The mean of a number in each topic's documents. The line is its 95% interval."

# What a project with opinions also charts, and what that adds to a chart's title.
_SENTIMENT_TITLES = {COMPLAINT: "complaints", PRAISE: "praise"}

_STABILITY_INTRO = (
    "Topics were looked for several times, in other subsets of the texts or from other starts. Stability is near 1 "
    "where the same ones were found each time."
)

_COST_NOTE = (
    "The cost is low where the topics come back and each one's texts are alike. The usual number lies amid those with "
    "the lowest costs."
)


@dataclass(frozen=True)
class Chart:
    """A figure, and the same facts as a table for those who cannot see it.

    Attributes:
        title: What it shows. It labels the chart in a menu and in saved images.
        figure: The figure. Users' text in it must go through `style.label`.
        columns: The table's headings.
        rows: The table's cells, as plain text. The first of a row is its heading.
        note: Sentences about this chart alone, such as what it leaves out.
        grid: If given, the page shows the table in the figure's place, with headings that stay in sight. For each
            row, this has its `topic` and the `shades` of its cells, from 0 to 1.
    """

    title: str
    figure: Figure
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    grid: Sequence[dict] = ()


@dataclass(frozen=True)
class Section:
    """A view of the report, with a link in the navigation. If it has several charts, a menu chooses among them."""

    id: str
    title: str
    intro: str
    charts: Sequence[Chart]


def themes_section(data: ReportData) -> Section | None:
    """Draw the themes and their topics as a treemap, unless each topic is its own theme, as in a flat codebook."""
    if len(data.counted_topics) < _MIN_TOPICS or all(len(theme["topics"]) < 2 for theme in data.themes):
        return None
    rows = [
        [topic["name"], theme["name"], percent(topic["reach"])] for theme in data.themes for topic in theme["topics"]
    ]
    figure = figures.hierarchy(data.themes, {}, size_column="reach")
    # Plotly would give each tile's part of the whole, which is not its share where mentions are counted.
    if data.by_mention:
        figure["data"][0]["hovertemplate"] = "%{label}<extra></extra>"
    note = "A tile's area is its share. Choose a theme to enlarge it."
    chart = Chart("Themes and topics", figure, ["Topic", "Theme", "Share"], rows, note)
    counting = " A document counts for every topic that it mentions." if data.by_mention else ""
    return Section("themes", "Themes", _THEMES_INTRO + counting, [chart])


def groups_section(data: ReportData) -> Section | None:
    """Draw a grid of topics by groups for each metadata column that makes groups."""
    if not data.columns or not data.charted(data.counted_topics):
        return None
    columns = list(data.columns)
    # A single chart has no menu, which would name its column.
    group = f"group by {columns[0]}" if len(columns) == 1 else "group"
    intro = f"How each {group} divides among the topics. Each column adds up to 100%. {data.sampling_note}"
    if data.by_mention:
        intro = f"The share of the documents in each {group} that mention each topic. {data.sampling_note}"
    if left_out := columns[_MAX_GROUPING_COLUMNS:]:
        intro += f" There is no chart for {', '.join(left_out)}, but Documents can be filtered by them."
    if data.n_columns_left_out:
        intro += f" The served report has {counted(data.n_columns_left_out, 'more column')}."
    charted = columns[:_MAX_GROUPING_COLUMNS]
    return Section("groups", "Groups", intro, [chart for column in charted for chart in _groups_charts(data, column)])


def _sentiments(data: ReportData) -> list[str | None]:
    """List what a section has a chart for: each topic as a whole, and with opinions, its complaints and its praise."""
    return [None, *_SENTIMENT_TITLES] if data.has_opinions else [None]


def _titled(title: str, sentiment: str | None) -> str:
    return f"{title} ({_SENTIMENT_TITLES[sentiment]})" if sentiment else title


def _sentiment_note(sentiment: str | None) -> str:
    verb = "praise" if sentiment == PRAISE else "complain of"
    return f"This chart counts only the documents that {verb} each topic. " if sentiment else ""


def _groups_charts(data: ReportData, column: str) -> Iterator[Chart]:
    rows = group_rows(data, column)
    for sentiment in _sentiments(data):
        if sentiment:
            rows = [row | {"share": round(row[sentiment] / row["total"], 4)} for row in rows]
        yield _groups_chart(data, column, rows, sentiment)


def _groups_chart(data: ReportData, column: str, rows: list[dict], sentiment: str | None) -> Chart:
    sizes = {row["group"]: row["total"] for row in rows}
    cells = {(row["topic"], row["group"]): row["share"] for row in rows}
    topics = data.charted(data.counted_topics)
    style = shares.share_format(rows)
    shaded = {cell: share for cell, share in cells.items() if sizes[cell[1]] >= MIN_SHADED_DOCUMENTS}
    darkest = max(shaded.values(), default=0) or 1
    grid = [
        {"topic": topic, "shades": [round(shaded.get((topic, group), 0) / darkest, 2) for group in sizes]}
        for topic in (topic["topic"] for topic in topics)
    ]
    notes = []
    if len(data.columns[column]) > len(sizes):
        notes.append("The smallest groups share the last column. Documents can be filtered by each of them.")
    if min(sizes.values(), default=0) < MIN_SHADED_DOCUMENTS:
        notes.append(f"A group of under {MIN_SHADED_DOCUMENTS} documents is not shaded: its shares say little.")
    return Chart(
        title=_titled(f"Topics by {column}", sentiment),
        figure=figures.breakdown(rows, topics),
        columns=["Topic", *(f"{group or NO_GROUP} ({size:,})" for group, size in sizes.items())],
        rows=[[topic["name"], *(format(cells[topic["topic"], group], style) for group in sizes)] for topic in topics],
        note=_sentiment_note(sentiment) + " ".join(notes),
        grid=grid,
    )


def effects_section(data: ReportData) -> Section | None:
    """Chart each term of `report.formula`, or with none, each column of a few groups by itself."""
    if len(data.counted_topics) < 2:
        return None
    settings = ReportSettings(**data.manifest.config["report"])
    if settings.formula:
        try:
            rows = _effects(data, settings.formula, settings.cluster)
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
    charts = [
        _effect_chart(data, term, [row for row in rows if row["sentiment"] == sentiment], sentiment)
        for term, rows in list(rows_by_term.items())[:_MAX_TERMS]
        for sentiment in _sentiments(data)
    ]
    return Section("effects", "Effects", f"{_EFFECTS_INTRO} {method} {data.sampling_note}", charts) if charts else None


def _effects(data: ReportData, formula: str, cluster: str | None = None) -> list[dict]:
    """Return the rows of the `effects` table for each of `_sentiments`, which they have as `sentiment`."""
    return [
        row | {"sentiment": sentiment}
        for sentiment in _sentiments(data)
        for row in data.charted(effects_table(data.observations, formula, cluster, sentiment).rows)
    ]


def _effects_of_single_columns(data: ReportData) -> list[dict]:
    columns = [name for name, sizes in data.columns.items() if len(sizes) <= _MAX_LEVELS]
    rows: list[dict] = []
    for column in columns[:_MAX_CHARTED_COLUMNS]:
        # Nobody asked for this column, so one that cannot be estimated just has no chart.
        with suppress(TopicflowError):
            rows.extend(_effects(data, column))
    return rows


def _effect_chart(data: ReportData, term: str, rows: list[dict], sentiment: str | None) -> Chart:
    cells = []
    for row in rows:
        verdict = "No" if shares.is_significant(row) else "Yes"
        cells.append([row["name"], *_numbers(row, "estimate", "+.2%"), verdict])
    headings = ["Topic", "Change in share", "From", "To", "May be chance"]
    note = _sentiment_note(sentiment) + _cluster_note(data, rows)
    return Chart(_titled(term, sentiment), shares.effects(rows), headings, cells, note)


def outcomes_section(data: ReportData) -> Section | None:
    """Chart each grouping column that holds numbers, or yes and no, such as a rating."""
    columns = list(islice((name for name in data.columns if _is_outcome(data, name)), _MAX_CHARTED_COLUMNS))
    if not columns or not data.charted(data.counted_topics):
        return None
    charts = []
    for column, sentiment in product(columns, _sentiments(data)):
        rows = data.charted(outcomes_table(data.observations, column, sentiment=sentiment).rows)
        cells = [[row["name"], *_numbers(row, "mean", ".4g"), f"{row['count']:,}"] for row in rows]
        headings = ["Topic", "Mean", "From", "To", "Documents"]
        figure = shares.outcomes(rows, column)
        note = _sentiment_note(sentiment) + _cluster_note(data, rows)
        charts.append(Chart(_titled(f"Mean {column} by topic", sentiment), figure, headings, cells, note))
    return Section("outcomes", "Outcomes", f"{_OUTCOMES_INTRO} {data.sampling_note}", charts)


def _is_outcome(data: ReportData, column: str) -> bool:
    try:
        return outcome_column(data.observations, column).holds_numbers
    except TopicflowError:
        return False  # It holds lists.


def stability_section(data: ReportData) -> Section | None:
    """Chart each number of topics that was tried, and each topic's own stability."""
    charts = [chart for chart in (count_chart(data), _topic_stability_chart(data)) if chart]
    return Section("stability", "Stability", _STABILITY_INTRO, charts) if charts else None


def count_chart(data: ReportData) -> Chart | None:
    """Chart the stability, and the cost or error, of each number of topics that was tried."""
    if "stability" not in data.manifest.tables:
        return None
    tried = data.tables.stored("stability")
    chosen = next(row["topics"] for row in tried if row["chosen"])
    measure = "cost" if "cost" in tried[0] else "error"
    notes = [_COST_NOTE] if measure == "cost" else []
    notes.append(f"The dotted line marks the number that was chosen, {chosen}.")
    for count in (row["topics"] for row in tried if row.get("alternative")):
        notes.append(f"The {'coarser' if count < chosen else 'finer'} level has about {count} topics.")
    return Chart(
        title="Each number of topics",
        figure=figures.stability(tried, chosen),
        columns=["Topics", "Stability", measure.title()],
        rows=[[str(row["topics"]), f"{row['stability']:.2f}", f"{row[measure]:.2f}"] for row in tried],
        note=" ".join(notes),
    )


def _topic_stability_chart(data: ReportData) -> Chart | None:
    topics = [topic for topic in data.counted_topics if topic.get("stability") is not None]
    if not topics:
        return None
    points = [{"name": topic["name"], "mean": topic["stability"], "low": None, "high": None} for topic in topics]
    rows = [[topic["name"], f"{topic['stability']:.2f}"] for topic in topics]
    return Chart("Each topic", shares.outcomes(points, "Stability"), ["Topic", "Stability"], rows)


def _cluster_note(data: ReportData, rows: list[dict]) -> str:
    cluster = data.tables.shown(rows[0]["cluster"])
    return f"The intervals allow for documents with the same {cluster} being alike." if cluster else ""


def _numbers(row: dict, value: str, style: str) -> list[str]:
    """Format an estimate and the ends of its interval."""
    return ["" if row[name] is None else format(row[name], style) for name in (value, "low", "high")]


# In the order of the navigation.
SECTIONS: list[Callable[[ReportData], Section | None]] = [
    themes_section,
    groups_section,
    effects_section,
    outcomes_section,
    stability_section,
]
