"""Figures that help to choose a model or a number of topics."""

from collections.abc import Sequence

from topicflow.outputs.report import style

# The share of each panel's width that is left empty, to part it from the next.
_PANEL_GAP = 0.25

# The least range of a panel, so that a tiny score draws a tiny bar. Most scores run from 0 to 1.
_USUAL_RANGE = (0, 1)
# NPMI could reach -1 or 1, but real topics seldom pass these.
_RANGES = {"npmi": (-0.3, 0.3), "ctc-rating": (0, 3)}

# More numbers would run together on a phone.
_MAX_TICKS = 12


def stability(tried: Sequence[dict], chosen: int) -> style.Figure:
    """Draw the stability, and the cost or error, of each number of topics that was tried, and mark the chosen one."""
    counts = [row["topics"] for row in tried]
    measure = "cost" if "cost" in tried[0] else "error"
    lines = [
        _line(counts, [row["stability"] for row in tried], "Stability", style.COLOURS[0]),
        _line(counts, [row[measure] for row in tried], measure.title(), style.COLOURS[1]),
    ]
    mark = {"type": "line", "x0": chosen, "x1": chosen, "y0": 0, "y1": 1, "yref": "paper", "line": {"dash": "dot"}}
    return style.figure(
        lines,
        height=300,
        shapes=[mark],
        showlegend=True,
        xaxis=style.axis(title={"text": "Topics"}, tickvals=counts[:: 1 + len(counts) // _MAX_TICKS], type="log"),
        yaxis=style.axis(rangemode="tozero"),
    )


def _line(x: list[int], y: list[float], name: str, colour: str) -> dict:
    """Build a line with a marker at each point."""
    return {"type": "scatter", "mode": "lines+markers", "x": x, "y": y, "name": name, "line": {"color": colour}}


def comparison(rows: Sequence[dict]) -> style.Figure:
    """Draw the table of `compare` as one panel of bars for each metric, with the models in the same order in all."""
    metrics = [name for name in rows[0] if name not in ("model", "topics")]
    panels = []
    x_axes = {}
    for number, metric in enumerate(metrics, 1):
        # Plotly names its axes x, x2, x3 and so on.
        suffix = "" if number == 1 else str(number)
        values = [row[metric] for row in rows]
        panels.append(_model_bars(values, axis_name=f"x{suffix}"))
        left = (number - 1) / len(metrics)
        right = (number - _PANEL_GAP) / len(metrics)
        x_axes[f"xaxis{suffix}"] = style.axis(
            domain=[left, right], title={"text": metric}, side="top", zeroline=True, **_scale(metric, values)
        )
    names = [f"{row['model']} ({row['topics']})" for row in rows]
    y_axis = style.axis(autorange="reversed", tickvals=list(range(len(rows))), ticktext=names, showgrid=False)
    return style.figure(panels, height=100 + 40 * len(rows), yaxis=y_axis, **x_axes)


def _scale(metric: str, values: list) -> dict:
    """Return the range and ticks of a panel's axis: the metric's usual range, widened to hold every value."""
    ends = [*_RANGES.get(metric, _USUAL_RANGE), *(value for value in values if value is not None)]
    return {"range": [min(ends), max(ends)], "nticks": 3, "tickangle": 0}


def _model_bars(values: list, *, axis_name: str) -> dict:
    """Build one panel: a bar for each model, with its value printed on it."""
    positions = list(range(len(values)))
    colours = [style.COLOURS[position % len(style.COLOURS)] for position in positions]
    return {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": positions,
        "xaxis": axis_name,
        "marker": {"color": colours},
        "texttemplate": "%{x:.3~r}",
        "hoverinfo": "x",
        "cliponaxis": False,
        "textangle": 0,
    }
