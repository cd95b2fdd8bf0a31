"""Estimates by topic, each as a point with its interval."""

from collections.abc import Sequence

from topicflow.outputs.report import style

# The false discovery rate under which an effect is drawn as a solid point.
SIGNIFICANCE = 0.05

# Room for a name of two lines.
_ROW_HEIGHT = 32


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
    """Whether a row of the `effects` table holds after the correction for many tests."""
    return row["p_adjusted"] is not None and row["p_adjusted"] < SIGNIFICANCE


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
