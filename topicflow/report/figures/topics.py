"""Figures of whole topics: their sizes, hierarchy, attention and stability, and a comparison of models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from topicflow.report.figures import style

# With more topics than this, subtopic tiles would be too small to read, so they show only after a click.
_MAX_TOPICS_WITH_SUBTOPICS = 10

# Short lines fit more tiles. A longer word widens them, up to twice this.
_TILE_CHARACTERS = 12

# Themes and subtopics are grey, which leaves colour to mean a topic.
_THEME_COLOUR = "#eef1f5"

_SUBTOPIC_COLOUR = "#f8fafc"

# The share of each panel's width that is left empty, to part it from the next.
_PANEL_GAP = 0.25

# The least range of a panel, so that a tiny score draws a tiny bar. Most scores run from 0 to 1.
_USUAL_RANGE = (0, 1)

# NPMI could reach -1 or 1, but real topics seldom pass these.
_RANGES = {"npmi": (-0.3, 0.3), "ctc-rating": (0, 3), "exclusivity": (0, 10)}

# More numbers would run together on a phone.
_MAX_TICKS = 12


@dataclass(frozen=True)
class _Tile:
    """A rectangle of the treemap. Plotly adds its children's areas to its `area`."""

    id: str
    parent: str
    name: str
    area: float
    colour: str


def sizes(topics: Sequence[dict]) -> style.Figure:
    """Draw a bar for each topic's number of documents."""
    names = [style.topic_label(topic, width=45) for topic in topics]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [topic["size"] for topic in topics],
        "y": list(range(len(topics))),
        "marker": {"color": [style.topic_colour(topic) for topic in topics]},
    }
    return style.figure(
        [bars],
        height=70 + 24 * len(topics),
        xaxis=style.axis(title={"text": "Documents"}),
        yaxis=style.axis(autorange="reversed", tickvals=bars["y"], ticktext=names),
    )


def hierarchy(themes: Sequence[dict], subtopics: Mapping[int, list[dict]], *, size_column: str) -> style.Figure:
    """Draw themes, their `topics` and any subtopics as a treemap. A topic's area is its value in `size_column`."""
    topics = [topic for theme in themes for topic in theme["topics"]]
    tiles = [_Tile(f"theme {theme['theme']}", "", theme["name"], 0, _THEME_COLOUR) for theme in themes]
    for topic in topics:
        tiles += _topic_tiles(topic, subtopics.get(topic["topic"], []), topic[size_column])

    shows_subtopics = len(topics) <= _MAX_TOPICS_WITH_SUBTOPICS
    treemap = {
        "type": "treemap",
        "ids": [tile.id for tile in tiles],
        "parents": [tile.parent for tile in tiles],
        "labels": _tile_labels(tiles, shows_subtopics=shows_subtopics),
        "values": [tile.area for tile in tiles],
        "maxdepth": 3 if shows_subtopics else 2,
        "marker": {"colors": [tile.colour for tile in tiles]},
        "hovertemplate": "%{label}<br>%{percentRoot:.1%}<extra></extra>",
        "tiling": {"pad": 1},
    }
    # A name that would have to be smaller than this is hidden, until a click enlarges its tile.
    legible = {"minsize": 11, "mode": "hide"}
    return style.figure([treemap], height=min(400 + 6 * len(topics), 900), uniformtext=legible)


def _topic_tiles(topic: dict, subtopics: list[dict], area: float) -> list[_Tile]:
    """Build a topic's tile and, if it has subtopics, theirs, which share out its area."""
    tile_id = f"topic {topic['topic']}"
    theme_id = f"theme {topic['theme']}"
    colour = style.pale(style.topic_colour(topic))
    total_share = sum(subtopic["share"] or 0 for subtopic in subtopics)
    if not total_share:
        return [_Tile(tile_id, theme_id, topic["name"], area, colour)]

    tiles = [_Tile(tile_id, theme_id, topic["name"], 0, colour)]
    scale = area / total_share
    for subtopic in subtopics:
        subtopic_id = f"part {subtopic['subtopic']}"
        tiles.append(_Tile(subtopic_id, tile_id, subtopic["name"], scale * (subtopic["share"] or 0), _SUBTOPIC_COLOUR))
    return tiles


def _tile_labels(tiles: list[_Tile], *, shows_subtopics: bool) -> list[str]:
    """Label each tile. One that shows its children has only a strip for its name, so that stays on one line."""
    showing_children = {tile.parent for tile in tiles if shows_subtopics or tile.parent.startswith("theme")}
    labels = []
    for tile in tiles:
        if tile.id in showing_children:
            labels.append(style.label(tile.name, width=45))
        else:
            longest_word = max(map(len, tile.name.split()), default=0)
            width = min(max(_TILE_CHARACTERS, longest_word), 2 * _TILE_CHARACTERS)
            labels.append(style.wrapped_label(tile.name, width))
    return labels


def topic_attention(rows: Sequence[dict], topics: Sequence[dict]) -> style.Figure:
    """Draw a heat map of the attention between topics' words, from the rows of `explain attention`."""
    ratios = {(row["topic"], row["other_topic"]): row["ratio"] for row in rows}
    heat_map = {
        "type": "heatmap",
        "z": [[ratios.get((topic["topic"], other["topic"])) for other in topics] for topic in topics],
        "colorscale": [[0, "white"], [1, "#d98a2b"]],
        "showscale": False,
        "texttemplate": "%{z:.1f}",
        "hovertemplate": "%{z:.2f}<extra></extra>",
        "hoverongaps": False,
    }
    names = [style.topic_label(topic) for topic in topics]
    ticks = {"tickvals": list(range(len(topics))), "ticktext": names, "showgrid": False}
    return style.figure(
        [heat_map],
        height=220 + 30 * len(topics),
        xaxis=style.axis(side="top", **ticks),
        yaxis=style.axis(autorange="reversed", **ticks),
    )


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


def _line(x: Sequence[float], y: list[float], name: str, colour: str) -> dict:
    """Build a line with a marker at each point."""
    return {"type": "scatter", "mode": "lines+markers", "x": x, "y": y, "name": name, "line": {"color": colour}}


def comparison(rows: Sequence[dict]) -> style.Figure:
    """Draw the table of `compare` as one panel of bars for each metric, with the models in the same order in all."""
    names = dict.fromkeys(name for row in rows for name in row)
    metrics = ["seconds", *(name for name in names if name != "topics" and f"{name}_low" in names)]
    panels = []
    x_axes = {}
    for number, metric in enumerate(metrics, 1):
        # Plotly names its axes x, x2, x3 and so on.
        suffix = "" if number == 1 else str(number)
        values = [row.get(metric) for row in rows]
        panels.append(_model_bars(values, axis_name=f"x{suffix}"))
        left = (number - 1) / len(metrics)
        right = (number - _PANEL_GAP) / len(metrics)
        x_axes[f"xaxis{suffix}"] = style.axis(
            domain=[left, right], title={"text": metric}, side="top", zeroline=True, **_scale(metric, values)
        )
    fits = [f"{row['model']} ({row['topics']})" for row in rows]
    y_axis = style.axis(autorange="reversed", tickvals=list(range(len(rows))), ticktext=fits, showgrid=False)
    return style.figure(panels, height=100 + 40 * len(rows), yaxis=y_axis, **x_axes)


def trade_off(rows: Sequence[dict]) -> style.Figure:
    """Draw the table of `compare` as coherence against exclusivity, with a line through each model's counts."""
    lines = []
    for number, model in enumerate(dict.fromkeys(row["model"] for row in rows)):
        own = sorted((row for row in rows if row["model"] == model), key=lambda row: row["topics"])
        colour = style.COLOURS[number % len(style.COLOURS)]
        line = _line([row["npmi"] for row in own], [row["exclusivity"] for row in own], model, colour)
        line |= {"mode": "lines+markers+text", "text": [row["topics"] for row in own], "textposition": "top right"}
        for axis, metric in (("x", "npmi"), ("y", "exclusivity")):
            margins = [row[f"{metric}_high"] and row[f"{metric}_high"] - row[metric] for row in own]
            line[f"error_{axis}"] = {"array": margins, "thickness": 1, "width": 0, "color": style.pale(colour)}
        lines.append(line | {"cliponaxis": False})
    x_axis = style.axis(title={"text": "Coherence (NPMI)"})
    return style.figure(
        lines, height=420, showlegend=True, xaxis=x_axis, yaxis=style.axis(title={"text": "Exclusivity"})
    )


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
