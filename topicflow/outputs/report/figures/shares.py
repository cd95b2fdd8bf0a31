"""A notebook's chart of the topics' shares over time."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from topicflow.outputs.report import style
from topicflow.outputs.report.wording import CHANGES

# More lines than this are hard to tell apart, so the rest start hidden.
_LINES_SHOWN_AT_FIRST = 5

# These have a hollow form, which marks an unfinished period.
_MARKER_SHAPES = ["circle", "square", "diamond", "triangle-up"]

# More bands than this would hide each other, so they are drawn clear.
_MAX_BANDS = 2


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
