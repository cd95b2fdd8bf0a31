"""Figures of the `trends` table: the topics' shares over time, and by group."""

from collections import defaultdict
from collections.abc import Sequence

from topicflow.outputs.report import style

# More lines than this are hard to tell apart, so the rest start hidden.
LINES_SHOWN_AT_FIRST = 5

# These have a hollow form, which marks an unfinished period.
_MARKER_SHAPES = ["circle", "square", "diamond", "triangle-up"]

# About as many rows as fit on one screen.
_MAX_GRID_TOPICS = 30

# A smaller share would be printed as 0%, so its cell is left blank.
_MIN_PRINTED_SHARE = 0.005


def trends(rows: Sequence[dict], topics: Sequence[dict], shown: Sequence[int] | None = None) -> style.Figure:
    """Draw each topic's share over time as a line, with its interval as a band.

    Both traces have the topic's id as their `meta`. Only the ids in `shown` are visible; by default, the first few.
    """
    if shown is None:
        shown = [topic["topic"] for topic in topics[:LINES_SHOWN_AT_FIRST]]
    rows_by_topic = defaultdict(list)
    for row in rows:
        if row["total"]:
            rows_by_topic[row["topic"]].append(row)

    traces = []
    for topic in topics:
        topic_id = topic["topic"]
        common = {"type": "scatter", "meta": topic_id, "visible": topic_id in shown, "legendgroup": str(topic_id)}
        traces.append(common | _interval_band(topic, rows_by_topic[topic_id]))
        traces.append(common | _share_line(topic, rows_by_topic[topic_id]))
    return style.figure(
        traces,
        height=440,
        xaxis=style.axis(type="date"),
        yaxis=style.axis(tickformat=".0%", rangemode="tozero"),
        showlegend=True,
        legend={"orientation": "h", "y": -0.15, "yanchor": "top"},
        hovermode="closest",
    )


def _interval_band(topic: dict, rows: list[dict]) -> dict:
    """Build a filled outline that runs forward along the upper bounds and back along the lower ones."""
    starts = [row["start"] for row in rows]
    highs = [row["high"] for row in rows]
    lows = [row["low"] for row in rows]
    return {
        "x": starts + starts[::-1],
        "y": highs + lows[::-1],
        "fill": "toself",
        "fillcolor": style.topic_colour(topic),
        "opacity": 0.13,
        "mode": "none",
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _share_line(topic: dict, rows: list[dict]) -> dict:
    """Build the line of a topic's shares, with a hollow marker for an unfinished period."""
    shape = _MARKER_SHAPES[topic["topic"] % len(_MARKER_SHAPES)]
    symbols = [f"{shape}-open" if row["partial"] else shape for row in rows]
    return {
        "x": [row["start"] for row in rows],
        "y": [row["share"] for row in rows],
        "name": style.topic_label(topic),
        "mode": "lines+markers",
        "line": {"color": style.topic_colour(topic)},
        "marker": {"size": 7, "symbol": symbols},
        "hovertext": [_period_hover_text(row) for row in rows],
        "hoverinfo": "text",
    }


def _period_hover_text(row: dict) -> str:
    period = row["period"]
    if row["partial"]:
        period += " (unfinished)"
    trend = row["trend"] or ""
    return f"{period}<br>{_share_with_interval(row)} {trend}"


def breakdown(rows: Sequence[dict], topics: Sequence[dict]) -> style.Figure:
    """Draw a heat map of the largest topics' shares in each group. A group's shares of all topics add up to 100%."""
    shown_topics = topics[:_MAX_GRID_TOPICS]
    groups = list(dict.fromkeys(row["group"] for row in rows))
    row_by_cell = {(row["group"], row["topic"]): row for row in rows}

    shares = []
    hover_texts = []
    cell_texts = []
    for topic in shown_topics:
        cells = [row_by_cell[group, topic["topic"]] for group in groups]
        shares.append([cell["share"] for cell in cells])
        hover_texts.append([_group_hover_text(cell) for cell in cells])
        cell_texts.append([_cell_text(cell["share"]) for cell in cells])

    heat_map = {
        "type": "heatmap",
        "z": shares,
        "y": [style.topic_label(topic, width=24) for topic in shown_topics],
        "hovertext": hover_texts,
        "colorscale": [[0, "#f7fbff"], [1, "#08519c"]],
        "zmin": 0,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "text": cell_texts,
        "texttemplate": "%{text}",
        "hoverinfo": "text",
    }
    group_labels = [_group_label(group, width=16) for group in groups]
    return style.figure(
        [heat_map],
        height=90 + 26 * len(shown_topics),
        xaxis=style.axis(side="top", showgrid=False, tickvals=list(range(len(groups))), ticktext=group_labels),
        yaxis=style.axis(autorange="reversed", type="category", showgrid=False),
    )


def _group_label(group: str | None, width: int) -> str:
    return style.label(group or "(none)", width)


def _group_hover_text(row: dict) -> str:
    return f"{_group_label(row['group'], width=60)}<br>{_share_with_interval(row)}"


def _cell_text(share: float) -> str:
    return f"{share:.0%}" if share >= _MIN_PRINTED_SHARE else ""


def _share_with_interval(row: dict) -> str:
    return f"{row['share']:.1%} of {row['total']:,} ({row['low']:.1%} to {row['high']:.1%})"
