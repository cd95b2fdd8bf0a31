"""The grid of the topics' shares in each group of documents."""

from collections.abc import Sequence

from topicflow.outputs.report import style
from topicflow.outputs.report.wording import counted

# What the documents with no value in a column are called.
NO_GROUP = "(blank)"

# In a smaller group one document is over 5%, so chance alone would give it the darkest cells.
MIN_SHADED_DOCUMENTS = 20

# A smaller share would be printed as 0%, so its cell is left blank.
_MIN_PRINTED_SHARE = 0.005

# The pixels that a topic's name and a column need.
_NAME_WIDTH = 130
_COLUMN_WIDTH = 44

# Headings lie flat if their words have no more characters than fit across a column. Otherwise they stand upright.
_FLAT_CHARACTERS = 7
_UPRIGHT_CHARACTERS = 30

# About the pixels of a heading's characters and lines.
_CHARACTER_WIDTH = 7
_LINE_HEIGHT = 15


def grid_width(n_groups: int) -> int:
    """Return the least width, in pixels, at which a grid of so many groups can be read."""
    return _NAME_WIDTH + _COLUMN_WIDTH * n_groups


def breakdown(rows: Sequence[dict], topics: Sequence[dict]) -> style.Figure:
    """Draw a heat map of each topic's share in each group, from the rows of the `trends` table by a column."""
    sizes = {row["group"]: row["total"] for row in rows}
    row_by_cell = {(row["group"], row["topic"]): row for row in rows}
    grid = [[row_by_cell[group, topic["topic"]] for group in sizes] for topic in topics]
    heat_map = {
        "type": "heatmap",
        "z": [[_shade(cell) for cell in cells] for cells in grid],
        "text": [[_cell_text(cell["share"]) for cell in cells] for cells in grid],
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


def _cell_text(share: float) -> str:
    return f"{share:.0%}" if share >= _MIN_PRINTED_SHARE else ""


def _hover_text(row: dict) -> str:
    names = f"{style.label(row['name'], 45)}<br>{style.label(row['group'] or NO_GROUP, 45)}"
    return f"{names}: {row['share']:.1%} of {counted(row['total'], 'document')}"
