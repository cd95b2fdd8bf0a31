"""Figures of documents: the map of a corpus, the segments of one document, and the attention at one cut."""

from collections.abc import Sequence
from statistics import median_high

from topicflow.report.figures import style

# More names than this would hide the points.
_MAX_MAP_LABELS = 24

# About three lines of a hover box.
_HOVER_CHARACTERS = 130


def document_map(points: Sequence[dict], topics: Sequence[dict]) -> style.Figure:
    """Draw texts as a scatter plot, with the names of the largest topics on it.

    `points` have `id`, `topic`, `x`, `y` and `text`. `topics` come largest first.
    """
    topic_by_id = {topic["topic"]: topic for topic in topics}
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": [point["x"] for point in points],
        "y": [point["y"] for point in points],
        "hovertext": [_hover_text(point, topic_by_id[point["topic"]]) for point in points],
        "hoverinfo": "text",
        "marker": {
            "color": [style.topic_colour(topic_by_id[point["topic"]]) for point in points],
            "symbol": [style.topic_shape(topic_by_id[point["topic"]]) for point in points],
            "size": 7,
            "opacity": 0.75,
        },
    }
    annotations = []
    for topic in topics[:_MAX_MAP_LABELS]:
        topic_points = [point for point in points if point["topic"] == topic["topic"]]
        if topic_points:
            annotations.append(_topic_annotation(topic, topic_points))
    return style.figure(
        [dots],
        height=560,
        annotations=annotations,
        hovermode="closest",
        xaxis=_map_axis([point["x"] for point in points]),
        yaxis=_map_axis([point["y"] for point in points]),
    )


def _hover_text(point: dict, topic: dict) -> str:
    """Return a point's topic and the start of its text, or its id in a report without text."""
    excerpt = point["text"][:_HOVER_CHARACTERS] or point["id"]
    return f"<b>{style.topic_label(topic, width=45)}</b><br>{style.wrapped_label(excerpt)}"


def _topic_annotation(topic: dict, points: list[dict]) -> dict:
    """Place a topic's name just above the median of its points."""
    return {
        "x": median_high(point["x"] for point in points),
        "y": median_high(point["y"] for point in points),
        "showarrow": False,
        "yshift": 14,
        "bgcolor": "rgba(255,255,255,0.7)",
        "font": {"size": 12, "weight": 600},
        "text": style.topic_label(topic, width=28),
        "name": str(topic["topic"]),
    }


def _map_axis(coordinates: list[float]) -> dict:
    """Build a hidden axis that holds all the points, with a margin."""
    # Left to itself, an axis would stretch to fit the labels, and squeeze the points on a phone.
    farthest = max(map(abs, coordinates), default=0)
    limit = 1.12 * farthest + 0.01
    return {"visible": False, "range": [-limit, limit]}


def ribbon(segments: Sequence[dict], topics: Sequence[dict]) -> style.Figure:
    """Draw one document as a strip of its segments, coloured by topic."""
    topic_by_id = {topic["topic"]: topic for topic in topics}
    segment_topics = [topic_by_id[segment["topic"]] for segment in segments]
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": [0] * len(segments),
        "base": [segment["start"] for segment in segments],
        "x": [segment["end"] - segment["start"] for segment in segments],
        "text": [style.topic_label(topic) for topic in segment_topics],
        "hoverinfo": "text",
        "marker": {
            "color": [style.topic_colour(topic) for topic in segment_topics],
            "line": {"color": "white", "width": 1},
        },
        "textposition": "inside",
    }
    return style.figure(
        [bars],
        height=130,
        xaxis=style.axis(title={"text": "Characters"}),
        yaxis={"visible": False},
        barmode="overlay",
    )


def attention(explained: dict) -> style.Figure:
    """Draw a heat map of the attention between the sentences around one cut, with lines that mark the cut."""
    sentences = explained["sentences"]
    indices = [sentence["index"] for sentence in sentences]
    labels = [f"{sentence['index']} {style.label(sentence['text'], width=55)}" for sentence in sentences]
    heat_map = {
        "type": "heatmap",
        "z": explained["attention"],
        "x": indices,
        "y": indices,
        "showscale": False,
        "colorscale": [[0, "white"], [1, "#a05a00"]],
        "hovertemplate": "%{y} looks at %{x}: %{z:.1%}<extra></extra>",
    }
    # Cells are centred on their index, so the cut lies half a cell before the boundary's.
    cut = explained["boundary"] - 0.5
    line = {"type": "line", "line": {"color": style.COLOURS[0], "width": 2}}
    vertical_line = {**line, "x0": cut, "x1": cut, "y0": 0, "y1": 1, "yref": "paper"}
    horizontal_line = {**line, "y0": cut, "y1": cut, "x0": 0, "x1": 1, "xref": "paper"}
    return style.figure(
        [heat_map],
        height=60 + 24 * len(sentences),
        xaxis=style.axis(dtick=1, showgrid=False),
        yaxis=style.axis(autorange="reversed", tickvals=indices, ticktext=labels, showgrid=False),
        shapes=[vertical_line, horizontal_line],
    )
