"""The look that all figures share: colours, labels, axes and layout."""

import html
import textwrap
from typing import Any

# A Plotly figure as a plain dict with `data` and `layout`, so that drawing one for a page imports nothing.
Figure = dict[str, Any]

# Colours for the colour-blind, from Okabe and Ito and from Paul Tol. Shapes and labels back them up.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933", "#882255"]

# Topics that share a colour differ in shape.
_SHAPES = ["circle", "square", "diamond", "triangle-up", "cross", "triangle-down", "x", "star"]

# Pale, so that the grid stays behind the data.
_GRID_COLOUR = "#e4e7ec"


def topic_colour(topic: dict) -> str:
    """Return a topic's colour. It goes by id, so a topic keeps its colour from one report to the next."""
    return COLOURS[topic["topic"] % len(COLOURS)]


def topic_shape(topic: dict) -> str:
    """Return the shape of a topic's points, which changes each time that the colours start again."""
    return _SHAPES[topic["topic"] // len(COLOURS) % len(_SHAPES)]


def pale(colour: str) -> str:
    """Mix a hex colour with enough white for dark text to be read on it."""
    channels = bytes.fromhex(colour.removeprefix("#"))
    mixed = [round(0.4 * channel + 0.6 * 255) for channel in channels]
    return "#" + bytes(mixed).hex()


def label(text: object, width: int | None = None) -> str:
    """Shorten users' text to `width` characters and escape it, since Plotly reads some HTML in every label."""
    shown = str(text)
    if width is not None and len(shown) > width:
        shown = shown[: width - 1] + "…"
    return html.escape(shown, quote=False)


def wrapped_label(text: str, width: int = 45, max_lines: int | None = None) -> str:
    """Escape users' text and break it into lines of `width` characters."""
    return "<br>".join(label(line) for line in textwrap.wrap(text, width, max_lines=max_lines, placeholder="…"))


def topic_label(topic: dict, width: int = 30) -> str:
    """Return a topic's name, shortened to `width` characters."""
    return label(topic["name"], width)


def axis(**options: Any) -> dict:
    """Build an axis that cannot be zoomed. `options` are Plotly's, and replace the defaults."""
    defaults = {"automargin": True, "gridcolor": _GRID_COLOUR, "zeroline": False, "fixedrange": True, "ticks": ""}
    return defaults | options


def figure(traces: list[dict], *, height: int, **layout: Any) -> Figure:
    """Build a figure of `height` pixels on a white ground. `layout` is Plotly's, and replaces the defaults."""
    defaults = {
        "template": {"layout": {}},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "showlegend": False,
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1d2433"},
        "hoverlabel": {"align": "left"},
    }
    return {"data": traces, "layout": defaults | layout}
