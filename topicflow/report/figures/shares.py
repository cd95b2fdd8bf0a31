"""Figures of topic shares: lines over time, a heat map by group, and estimates with their intervals."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from topicflow.report.figures import style
from topicflow.report.wording import CHANGES, counted

# More lines than this are hard to tell apart, so the rest start hidden.
_LINES_SHOWN_AT_FIRST = 5

# These have a hollow form, which marks an unfinished period.
_MARKER_SHAPES = ["circle", "square", "diamond", "triangle-up"]

# More bands than this would hide each other, so they are drawn clear.
_MAX_BANDS = 2

# What the documents with no value in a column are called.
NO_GROUP = "(blank)"

# In a smaller group one document is over 5%, so chance alone would give it the darkest cells.
MIN_SHADED_DOCUMENTS = 20

# Where a grid's average cell is smaller than this, whole percentages would be nearly all alike.
_SMALL_SHARE = 0.05

# Headings lie flat if their words have no more characters than fit across a column. Otherwise they stand upright.
_FLAT_CHARACTERS = 7

_UPRIGHT_CHARACTERS = 30

# About the pixels of a heading's characters and lines.
_CHARACTER_WIDTH = 7

_LINE_HEIGHT = 15

# The false discovery rate under which an effect is drawn as a solid point.
_SIGNIFICANCE = 0.05

# Room for a name of two lines.
_ROW_HEIGHT = 32


def trends(rows: Sequence[dict], topics: Sequence[dict], shown: Sequence[int] | None = None) -> style.Figure:
    """Draw each topic's share over time as a line, which breaks at empty periods. One or two get a band too.

    Both traces have the topic's id as their `meta`. Only the ids in `shown` are visible; by default, the first few.
    """
    if shown is None:
        shown = [topic["topic"] for topic in topics[:_LINES_SHOWN_AT_FIRST]]
    rows_by_topic = defaultdict(list)
    for row in rows:
        rows_by_topic[row["topic"]].append(row)

    band_opacity = 0.13 if len(shown) <= _MAX_BANDS else 0
    traces = []
    for topic in topics:
        topic_id = topic["topic"]
        common = {"type": "scatter", "meta": topic_id, "visible": topic_id in shown, "legendgroup": str(topic_id)}
        traces.append(common | _interval_band(topic, rows_by_topic[topic_id]) | {"opacity": band_opacity})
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
    """Build a filled outline for each run of periods with intervals: forward along the top, and back below."""
    x: list[str | None] = []
    y: list[float | None] = []
    for has_interval, group in groupby(rows, key=lambda row: row["low"] is not None):
        if has_interval:
            run = list(group)
            x += [*(row["start"] for row in [*run, *reversed(run)]), None]
            y += [*(row["high"] for row in run), *(row["low"] for row in reversed(run)), None]
    return {
        "x": x,
        "y": y,
        "fill": "toself",
        "fillcolor": style.topic_colour(topic),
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
    if not row["total"]:
        return ""
    period = f"{row['period']} (unfinished)" if row["partial"] else row["period"]
    share = f"{row['share']:.1%} of {row['total']:,}"
    if row["low"] is not None:
        share += f" ({row['low']:.1%} to {row['high']:.1%})"
    return f"<b>{style.label(row['name'], 45)}</b><br>{period}<br>{share} {CHANGES.get(row['trend'], '')}"


def breakdown(rows: Sequence[dict], topics: Sequence[dict]) -> style.Figure:
    """Draw a heat map of each topic's share in each group, from the rows of the `trends` table by a column."""
    sizes = {row["group"]: row["total"] for row in rows}
    row_by_cell = {(row["group"], row["topic"]): row for row in rows}
    grid = [[row_by_cell[group, topic["topic"]] for group in sizes] for topic in topics]
    digits = share_format(rows)
    heat_map = {
        "type": "heatmap",
        "z": [[_shade(cell) for cell in cells] for cells in grid],
        "text": [[format(cell["share"], digits) if cell["share"] else "" for cell in cells] for cells in grid],
        "hovertext": [[_hover_text(cell) for cell in cells] for cells in grid],
        # Pale enough throughout for dark text.
        "colorscale": [[0, "#f7fbff"], [1, "#5aa5d8"]],
        "zmin": 0,
        "zmax": max(map(_shade, rows), default=0) or 1,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "texttemplate": "%{text}",
        "textfont": {"size": 12, "color": "#1d2433"},
        "hoverinfo": "text",
    }
    words = [word for group in sizes for word in (group or NO_GROUP).split()]
    is_flat = all(len(word) <= _FLAT_CHARACTERS for word in words)
    width = _FLAT_CHARACTERS if is_flat else _UPRIGHT_CHARACTERS
    headings = [f"{style.wrapped_label(group or NO_GROUP, width)}<br>({size:,})" for group, size in sizes.items()]
    lines = [heading.split("<br>") for heading in headings]
    if is_flat:
        heading_height = _LINE_HEIGHT * max(map(len, lines), default=1)
    else:
        heading_height = _CHARACTER_WIDTH * max(len(line) for heading in lines for line in heading)
    names = [style.wrapped_label(topic["name"], width=20, max_lines=2) for topic in topics]
    ticks = {"showgrid": False, "tickfont": {"size": 11}}
    angle = 0 if is_flat else -90
    return style.figure(
        [heat_map],
        height=30 + heading_height + 2 * _LINE_HEIGHT * len(topics),
        xaxis=style.axis(side="top", tickvals=list(range(len(sizes))), ticktext=headings, tickangle=angle, **ticks),
        yaxis=style.axis(autorange="reversed", tickvals=list(range(len(topics))), ticktext=names, **ticks),
    )


def _shade(row: dict) -> float:
    return row["share"] if row["total"] >= MIN_SHADED_DOCUMENTS else 0


def share_format(rows: Sequence[dict]) -> str:
    """Return the format for the shares of a grid's rows, which has a decimal where they are small."""
    return ".1%" if sum(row["share"] for row in rows) < _SMALL_SHARE * len(rows) else ".0%"


def _hover_text(row: dict) -> str:
    names = f"{style.label(row['name'], 45)}<br>{style.label(row['group'] or NO_GROUP, 45)}"
    return f"{names}: {row['share']:.1%} of {counted(row['total'], 'document')}"


def outcomes(rows: Sequence[dict], column: str) -> style.Figure:
    """Draw the rows of the `outcomes` table."""
    shown = [row for row in rows if row["mean"] is not None]
    return _intervals(shown, "mean", ["circle"] * len(shown), style.axis(title={"text": style.label(column, 45)}))


def effects(rows: Sequence[dict]) -> style.Figure:
    """Draw one term's rows of the `effects` table. A point is hollow where the effect may be chance."""
    symbols = ["circle" if is_significant(row) else "circle-open" for row in rows]
    title = "Change in share"
    if rows:
        title += f"<br>{style.label(rows[0]['term'], 60)}"
    x_axis = style.axis(
        title={"text": title, "font": {"size": 13}}, tickformat="+.3~%", zeroline=True, zerolinecolor="#555"
    )
    return _intervals(rows, "estimate", symbols, x_axis)


def is_significant(row: dict) -> bool:
    """Whether a row of the `effects` table is significant after the correction for multiple testing."""
    return row["p_adjusted"] is not None and row["p_adjusted"] < _SIGNIFICANCE


def _intervals(rows: Sequence[dict], value: str, symbols: list[str], x_axis: dict) -> style.Figure:
    order = sorted(range(len(rows)), key=lambda position: rows[position][value])
    rows = [rows[position] for position in order]
    positions = list(range(len(rows)))
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": [row[value] for row in rows],
        "y": positions,
        "marker": {"color": style.COLOURS[0], "size": 9, "symbol": [symbols[position] for position in order]},
        "error_x": {
            "array": [None if row["high"] is None else row["high"] - row[value] for row in rows],
            "arrayminus": [None if row["low"] is None else row[value] - row["low"] for row in rows],
            "symmetric": False,
            "width": 0,
        },
        "hoverinfo": "x",
    }
    names = [style.wrapped_label(row["name"], width=22, max_lines=2) for row in rows]
    y_axis = style.axis(tickvals=positions, ticktext=names, range=[-0.6, len(rows) - 0.4], tickfont={"size": 11})
    return style.figure([points], height=90 + _ROW_HEIGHT * len(rows), xaxis=x_axis | {"side": "top"}, yaxis=y_axis)
