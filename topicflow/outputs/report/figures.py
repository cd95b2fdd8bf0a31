"""Plotly figures as plain dicts, so that drawing them for a page imports nothing."""

import html
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

Figure = dict[str, Any]

# Colours for the colour-blind, from Okabe and Ito and from Paul Tol. Shapes and labels back them up.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933", "#882255"]
_SHAPES = ["circle", "square", "diamond", "triangle-up", "cross"]
_LABELLED_ON_MAP, _ROWS_IN_GRID, _LINES_AT_FIRST = 24, 30, 5
_TOPICS_WITH_PARTS = 10
_GRID = "#e4e7ec"


def plain(text: object, width: int | None = None) -> str:
    """Plotly reads some HTML in every label, so users' text is escaped."""
    text = str(text)
    return html.escape(text if width is None or len(text) <= width else text[: width - 1] + "…", quote=False)


def colour(topic: dict) -> str:
    """By id, so that a topic keeps its colour from one report to the next."""
    return COLOURS[topic["topic"] % len(COLOURS)]


def _tint(ink: str) -> str:
    """Pale enough for dark text."""
    return "#" + "".join(f"{round(0.4 * part + 0.6 * 255):02x}" for part in bytes.fromhex(ink[1:]))


def _label(topic: dict, width: int = 30) -> str:
    return f"{topic['topic']} {plain(topic['name'], width)}"


def _wrapped(text: str, width: int = 45) -> str:
    return "<br>".join(map(plain, textwrap.wrap(text, width)))


def _figure(data: list[dict], height: int, **layout: Any) -> Figure:
    look = {"template": {"layout": {}}, "paper_bgcolor": "white", "plot_bgcolor": "white", "showlegend": False}
    font = {"family": "system-ui, sans-serif", "size": 13, "color": "#1d2433"}
    frame = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "font": font,
        "hoverlabel": {"align": "left"},
    }
    return {"data": data, "layout": look | frame | layout}


def _axis(**options: Any) -> dict:
    return {"automargin": True, "gridcolor": _GRID, "zeroline": False, "fixedrange": True, "ticks": ""} | options


def sizes(topics: Sequence[dict]) -> Figure:
    bars: dict = {
        "type": "bar",
        "orientation": "h",
        "x": [t["size"] for t in topics],
        "y": [_label(t, 45) for t in topics],
    }
    bars |= {"marker": {"color": [colour(topic) for topic in topics]}}
    rows = _axis(autorange="reversed", type="category")
    return _figure([bars], 70 + 24 * len(topics), xaxis=_axis(title={"text": "Documents"}), yaxis=rows)


def hierarchy(themes: Sequence[dict], topics: Sequence[dict], subtopics: Sequence[dict], *, weight: str) -> Figure:
    """A treemap. `weight` is the column of `topics` that gives a tile its area."""
    cells = [(f"theme {t['theme']}", "", t["name"], 0, "#eef1f5") for t in themes]
    parts = defaultdict(list)
    for subtopic in subtopics:
        parts[subtopic["topic"]].append(subtopic)
    for topic in topics:
        own, name = parts[topic["topic"]], f"topic {topic['topic']}"
        own = own if len(own) > 1 and any(part["size"] for part in own) else []
        cells.append(
            (name, f"theme {topic['theme']}", topic["name"], 0 if own else topic[weight], _tint(colour(topic)))
        )
        scale = topic[weight] / max(1, sum(part["size"] for part in own))
        cells += [(f"part {p['subtopic']}", name, p["name"], scale * p["size"], "#f8fafc") for p in own]
    ids, parents, names, values, colours = map(list, zip(*cells, strict=True))
    # A tile that shows its parts has only a strip for its own name.
    depth = 3 if len(topics) <= _TOPICS_WITH_PARTS else 2
    strips = {parent for parent in parents if depth == 3 or parent.startswith("theme")}
    labels = [plain(name, 45) if id_ in strips else _wrapped(name, 16) for id_, name in zip(ids, names, strict=True)]
    tiles = {"type": "treemap", "ids": ids, "parents": parents, "labels": labels, "values": values, "maxdepth": depth}
    return _figure([tiles | {"marker": {"colors": colours}, "hoverinfo": "label+percent root"}], 480)


def document_map(points: Sequence[dict], topics: Sequence[dict]) -> Figure:
    """`points` have `id`, `topic`, `x`, `y` and `text`. `topics` come largest first, and the first are labelled."""
    by_id = {topic["topic"]: topic for topic in topics}
    dots = {
        "type": "scatter",
        "mode": "markers",
        **{axis: [point[axis] for point in points] for axis in "xy"},
        "hovertext": [
            f"<b>{_label(by_id[p['topic']], 45)}</b><br>{_wrapped(p['text'][:130] or p['id'])}" for p in points
        ],
        "hoverinfo": "text",
        "marker": {
            "color": [colour(by_id[point["topic"]]) for point in points],
            "symbol": [_SHAPES[point["topic"] // len(COLOURS) % len(_SHAPES)] for point in points],
            "size": 7,
            "opacity": 0.75,
        },
    }
    labels = []
    for topic in topics[:_LABELLED_ON_MAP]:
        if own := [point for point in points if point["topic"] == topic["topic"]]:
            middle = {axis: sorted(point[axis] for point in own)[len(own) // 2] for axis in "xy"}
            look = {
                "showarrow": False,
                "yshift": 14,
                "bgcolor": "rgba(255,255,255,0.7)",
                "font": {"size": 12, "weight": 600},
            }
            labels.append(middle | look | {"text": _label(topic, 28), "name": str(topic["topic"])})
    # Left to itself, an axis would stretch to fit the labels, and squeeze the points on a phone.
    reach = {axis: 1.12 * max((abs(point[axis]) for point in points), default=0) + 0.01 for axis in "xy"}
    axes = {f"{axis}axis": {"visible": False, "range": [-size, size]} for axis, size in reach.items()}
    return _figure([dots], 560, annotations=labels, hovermode="closest", dragmode=False, **axes)


def trends(rows: Sequence[dict], topics: Sequence[dict], shown: Sequence[int] | None = None) -> Figure:
    """For each topic, a band and a line whose `meta` is its id. By default, the first few are `shown`."""
    shown = [topic["topic"] for topic in topics[:_LINES_AT_FIRST]] if shown is None else shown
    by_topic, data = defaultdict(list), []
    for row in rows:
        if row["total"]:
            by_topic[row["topic"]].append(row)
    for topic in topics:
        own, ink = by_topic[topic["topic"]], colour(topic)
        starts, shape = [row["start"] for row in own], _SHAPES[topic["topic"] % 4]
        both = {
            "type": "scatter",
            "meta": topic["topic"],
            "visible": topic["topic"] in shown,
            "legendgroup": str(topic["topic"]),
        }
        band: dict = {"x": starts + starts[::-1], "y": [row["high"] for row in own] + [row["low"] for row in own[::-1]]}
        band |= {
            "fill": "toself",
            "fillcolor": ink,
            "opacity": 0.13,
            "mode": "none",
            "hoverinfo": "skip",
            "showlegend": False,
        }
        line: dict = {"x": starts, "y": [row["share"] for row in own], "name": _label(topic), "mode": "lines+markers"}
        line |= {
            "line": {"color": ink},
            "marker": {"size": 7, "symbol": [shape + "-open" * row["partial"] for row in own]},
        }
        notes = [
            f"{row['period']}{' (unfinished)' * row['partial']}<br>{_share(row)} {row['trend'] or ''}" for row in own
        ]
        data += [both | band, both | line | {"hovertext": notes, "hoverinfo": "text"}]
    shares = _axis(tickformat=".0%", rangemode="tozero")
    legend = {"orientation": "h", "y": -0.15, "yanchor": "top"}
    return _figure(
        data, 440, xaxis=_axis(type="date"), yaxis=shares, showlegend=True, legend=legend, hovermode="closest"
    )


def breakdown(rows: Sequence[dict], topics: Sequence[dict]) -> Figure:
    """Each group's column adds up to 100% over all topics, of which the largest are shown."""
    topics, cells = topics[:_ROWS_IN_GRID], {(row["group"], row["topic"]): row for row in rows}
    groups = list(dict.fromkeys(row["group"] for row in rows))
    grid = [[cells[group, topic["topic"]] for group in groups] for topic in topics]
    heat: dict = {
        "type": "heatmap",
        "z": [[cell["share"] for cell in line] for line in grid],
        "y": [_label(t, 24) for t in topics],
    }
    heat |= {"hovertext": [[f"{plain(c['group'] or '(none)', 60)}<br>{_share(c)}" for c in line] for line in grid]}
    heat |= {"colorscale": [[0, "#f7fbff"], [1, "#08519c"]], "zmin": 0, "showscale": False, "xgap": 2, "ygap": 2}
    shown = [[f"{cell['share']:.0%}" * (cell["share"] >= 0.005) for cell in line] for line in grid]
    columns = {"tickvals": list(range(len(groups))), "ticktext": [plain(group or "(none)", 16) for group in groups]}
    xaxis, yaxis = (
        _axis(side="top", showgrid=False, **columns),
        _axis(autorange="reversed", type="category", showgrid=False),
    )
    return _figure(
        [heat | {"text": shown, "texttemplate": "%{text}", "hoverinfo": "text"}],
        90 + 26 * len(topics),
        xaxis=xaxis,
        yaxis=yaxis,
    )


def _share(row: dict) -> str:
    return f"{row['share']:.1%} of {row['total']:,} ({row['low']:.1%} to {row['high']:.1%})"


def ribbon(segments: Sequence[dict], topics: Sequence[dict]) -> Figure:
    by_id = {topic["topic"]: topic for topic in topics}
    own = [by_id[segment["topic"]] for segment in segments]
    bars: dict = {
        "type": "bar",
        "orientation": "h",
        "y": [0] * len(own),
        "base": [segment["start"] for segment in segments],
    }
    bars |= {
        "x": [s["end"] - s["start"] for s in segments],
        "text": [_label(topic) for topic in own],
        "hoverinfo": "text",
    }
    look = {
        "marker": {"color": list(map(colour, own)), "line": {"color": "white", "width": 1}},
        "textposition": "inside",
    }
    return _figure(
        [bars | look], 130, xaxis=_axis(title={"text": "Characters"}), yaxis={"visible": False}, barmode="overlay"
    )


def stability(tried: Sequence[dict], chosen: int) -> Figure:
    """How the number of topics was chosen: the stability and the error of each count that was tried."""
    counts = [row["topics"] for row in tried]
    lines = [
        {"type": "scatter", "mode": "lines+markers", "x": counts, "y": [row[column] for row in tried], "name": name}
        | {"line": {"color": ink}}
        for (column, name), ink in zip({"stability": "Stability", "error": "Error"}.items(), COLOURS, strict=False)
    ]
    mark = {"type": "line", "x0": chosen, "x1": chosen, "y0": 0, "y1": 1, "yref": "paper", "line": {"dash": "dot"}}
    axes = {"xaxis": _axis(title={"text": "Topics"}, tickvals=counts), "yaxis": _axis()}
    return _figure(lines, 300, shapes=[mark], showlegend=True, **axes)


def comparison(rows: Sequence[dict]) -> Figure:
    """One panel of bars for each figure, with the models in the same order in all."""
    columns = [name for name in rows[0] if name not in ("model", "topics")]
    names, data, layout = [f"{row['model']} ({row['topics']})" for row in rows], [], {}
    for number, column in enumerate(columns, 1):
        values, suffix = [row[column] for row in rows], str(number) * (number > 1)
        bars: dict = {
            "type": "bar",
            "orientation": "h",
            "x": values,
            "y": list(range(len(rows))),
            "xaxis": f"x{suffix}",
        }
        look = {"marker": {"color": [COLOURS[i % len(COLOURS)] for i in range(len(rows))]}, "texttemplate": "%{x:.3~r}"}
        data.append(bars | look | {"hoverinfo": "x", "cliponaxis": False, "textangle": 0})
        domain = [(number - 1) / len(columns), (number - 0.15) / len(columns)]
        layout[f"xaxis{suffix}"] = _axis(
            domain=domain, title={"text": column}, side="top", showticklabels=False, zeroline=True
        )
    yaxis = _axis(autorange="reversed", tickvals=list(range(len(rows))), ticktext=names, showgrid=False)
    return _figure(data, 100 + 40 * len(rows), yaxis=yaxis, **layout)


def attention(explained: dict) -> Figure:
    """The attention between the sentences around one cut."""
    numbers = [sentence["index"] for sentence in explained["sentences"]]
    labels = [f"{sentence['index']} {plain(sentence['text'], 55)}" for sentence in explained["sentences"]]
    heat: dict = {"type": "heatmap", "z": explained["attention"], "x": numbers, "y": numbers, "showscale": False}
    heat |= {
        "colorscale": [[0, "white"], [1, "#a05a00"]],
        "hovertemplate": "%{y} looks at %{x}: %{z:.1%}<extra></extra>",
    }
    cut, line = explained["boundary"] - 0.5, {"type": "line", "line": {"color": COLOURS[0], "width": 2}}
    shapes = [line | {f"{a}0": cut, f"{a}1": cut, f"{b}0": 0, f"{b}1": 1, f"{b}ref": "paper"} for a, b in ("xy", "yx")]
    yaxis = _axis(autorange="reversed", tickvals=numbers, ticktext=labels, showgrid=False)
    return _figure([heat], 60 + 24 * len(numbers), xaxis=_axis(dtick=1, showgrid=False), yaxis=yaxis, shapes=shapes)
