"""Figures for print, as SVG or PDF: keyword bars, a heat map of similarity, and estimates with their intervals.

They are drawn with Matplotlib, from the rows of the exported tables. Plotly, which draws the interactive figures, can
write a file only through a browser. Each is as wide as a page's text, reads in grey, and keeps its text as text.
"""

import math
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import font_manager, rc_context, rcParamsDefault
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from topicflow.errors import ConfigError
from topicflow.exports.paper.documents import plain
from topicflow.support.written import replacing

# In inches: the width of the text in most journals, and the height of one line of a figure.
_WIDTH = 6.5
_LINE = 0.19

_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.size": 0,
    # Dollars in a user's text are no mathematics.
    "text.parse_math": False,
    # TrueType, since publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    # With a fixed salt and no date, the same rows give the same file.
    "svg.hashsalt": "topicflow",
}

# Publishers ask for the first two. The last comes with Matplotlib.
_FONTS = ("Arial", "Helvetica", "Liberation Sans", "DejaVu Sans")

_INK = "#1f4e79"

# More panels side by side would leave no room for their labels.
_TOPICS_ACROSS = 3
_TERMS_ACROSS = 2

# This many panels of effects fill a page. A formula with more terms has control variables, which nobody plots.
_MOST_TERMS = 8

# The cells of a larger heat map are too small to print a number in.
_MOST_ANNOTATED_TOPICS = 16

# The false discovery rate under which an effect is drawn as a solid point.
_SIGNIFICANCE = 0.05


def write_figure(draw: Callable[[list[dict]], Figure], rows: list[dict], path: Path) -> None:
    """Draw rows in the format of the file's suffix. The file is replaced in one atomic step."""
    format_name = path.suffix.lower().removeprefix(".")
    characters = {character for row in rows for value in row.values() for character in plain(str(value))}
    fonts, missing = _fonts_for(characters | set("−…"))
    if missing and format_name == "pdf":
        raise ConfigError(
            f"{path}: no font on this machine has {''.join(sorted(missing))!r:.30}. Install one, such as Noto Sans for "
            "that script, and delete Matplotlib's cache of fonts; or end the name with .svg."
        )
    # The last resort has a box for every character, which measures the text that an SVG's viewer will draw.
    families = [*fonts, "Last Resort High-Efficiency", "sans-serif"] if missing else [*fonts, "sans-serif"]
    # The user's own Matplotlib settings are set aside, and are as they were afterwards.
    style: Any = {name: value for name, value in rcParamsDefault.items() if name != "backend"}
    with rc_context(style | _STYLE | {"font.family": families}), replacing(path) as target:
        undated = {"CreationDate" if format_name == "pdf" else "Date": None}
        draw(rows).savefig(target, format=format_name, metadata=undated)


def term_bars(rows: list[dict]) -> Figure:
    """Draw a panel for each topic, with a bar for the weight of each of its terms, all on one scale."""
    by_topic = _grouped(rows, "topic")
    most_terms = max(map(len, by_topic))
    figure, panels = _panels(len(by_topic), _TOPICS_ACROSS, height=0.55 + 0.7 * _LINE * most_terms, sharex=True)
    for panel, own in zip(panels, by_topic, strict=True):
        own.sort(key=lambda row: -row["weight"])
        panel.barh(range(len(own)), [100 * row["weight"] for row in own], height=0.7, color=_INK)
        panel.set_yticks(range(len(own)), [_shortened(row["term"], 22) for row in own], fontsize=7)
        panel.set_ylim(most_terms - 0.4, -0.6)
        panel.set_title(_wrapped(f"{own[0]['topic']}. {own[0]['name']}", 28), fontweight="bold", loc="right")
        panel.tick_params(labelbottom=True, labelsize=7)
    figure.supxlabel("Weight in the topic (%)", fontsize=8)
    return figure


def similarity_map(rows: list[dict]) -> Figure:
    """Draw each two topics' similarity, in an order that puts like topics together."""
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    by_topic = _grouped(rows, "topic")
    if len(by_topic) < 2:
        raise ConfigError("A heat map of similarity needs two topics or more.")
    values = np.array([[row["similarity"] for row in own] for own in by_topic])
    order = leaves_list(linkage(squareform(1 - values, checks=False).clip(0), "average", optimal_ordering=True))
    topics = [by_topic[position][0] for position in order]
    # A topic's similarity to itself would take up the whole scale of colours.
    values = np.ma.masked_array(values[np.ix_(order, order)], np.eye(len(order), dtype=bool))

    # With many topics the figure grows, so that their names stay legible.
    side = max(4, 0.65 * _LINE * len(order))
    figure = Figure(figsize=(_WIDTH - 4 + side, side), layout="compressed")
    panel = figure.subplots()
    cells = panel.pcolormesh(values, cmap="Blues", edgecolors="white", linewidth=0.5)
    centres = np.arange(len(order)) + 0.5
    panel.set_yticks(centres, [f"{_shortened(row['name'], 36)} ({row['topic']})" for row in topics])
    panel.set_xticks(centres, [str(row["topic"]) for row in topics])
    panel.set(aspect="equal", ylim=(len(order), 0), xlabel="Topic", frame_on=False)
    panel.tick_params(length=0)
    panel.tick_params("x", rotation=0 if len(order) <= _MOST_ANNOTATED_TOPICS else 90)
    if len(order) <= _MOST_ANNOTATED_TOPICS:
        for (row, column), value in np.ma.ndenumerate(values):
            colour = "white" if cells.norm(value) > 0.6 else "black"
            text = f"{value:z.2f}".replace("0.", ".").replace("-", "−")
            panel.text(
                centres[column],
                centres[row],
                text,
                ha="center",
                va="center",
                fontsize=min(8, 80 / len(order)),
                color=colour,
            )
    scale = figure.colorbar(cells, aspect=30, label="Cosine similarity")
    scale.solids.set_rasterized(False)
    scale.solids.set_edgecolor("face")
    return figure


def effects_plot(rows: list[dict]) -> Figure:
    """Draw a panel for each term, with each topic's estimate and interval. A point is hollow if it may be chance."""
    by_term = _grouped(rows, "term")
    if len(by_term) > _MOST_TERMS:
        raise ConfigError(f"The formula has {len(by_term)} terms, and a page holds {_MOST_TERMS}. Pick with --term.")
    order = np.argsort([-row["estimate"] for row in by_term[0]], kind="stable")
    figure, panels = _panels(len(by_term), _TERMS_ACROSS, height=0.8 + _LINE * len(order), sharey=True)
    for panel, own in zip(panels, by_term, strict=True):
        own = [own[position] for position in order]
        is_solid = [row["p_adjusted"] is not None and row["p_adjusted"] < _SIGNIFICANCE for row in own]
        _intervals(panel, own, "estimate", is_solid)
        panel.axvline(0, color="black", linewidth=0.6, zorder=1)
        panel.set_title(_wrapped(own[0]["term"], 52 // min(len(by_term), _TERMS_ACROSS)), fontweight="bold")
    key = f"Lines are 95% intervals. Solid points have an adjusted p under {_SIGNIFICANCE}."
    figure.supxlabel(f"Change in prevalence (percentage points)\n{key}", fontsize=8, x=0.6)
    return figure


def prevalence_plot(rows: list[dict]) -> Figure:
    """Draw each topic's prevalence and its interval, commonest first."""
    figure, [panel] = _panels(1, 1, height=0.4 + _LINE * len(rows))
    _intervals(panel, sorted(rows, key=lambda row: -row["share"]), "share", [True] * len(rows))
    panel.set(xlim=(0, None), xlabel="Prevalence (%), with 95% interval")
    return figure


# By the name of the table that each draws.
FIGURES = {
    "keywords": term_bars,
    "frex": term_bars,
    "similarity": similarity_map,
    "effects": effects_plot,
    "prevalence": prevalence_plot,
}


def _intervals(panel: Any, rows: list[dict], value: str, is_solid: list[bool]) -> None:
    """Draw a line of a dot-and-whisker plot for each row, in percent."""
    values, lows, highs = (100 * np.array([row[name] for row in rows], float) for name in (value, "low", "high"))
    places = np.arange(len(rows))
    panel.hlines(places, lows, highs, color=_INK, linewidth=1)
    panel.scatter(values, places, s=18, c=np.where(is_solid, _INK, "white"), edgecolors=_INK, linewidths=0.9, zorder=3)
    panel.set_yticks(places, [_shortened(row["name"], 40) for row in rows])
    panel.set_ylim(len(rows) - 0.4, -0.6)
    panel.grid(axis="y", color="0.92", linewidth=0.5)
    panel.set_axisbelow(True)


def _panels(count: int, most_across: int, *, height: float, **shared: Any) -> tuple[Figure, list[Any]]:
    """Return a figure with a grid of panels, whose rows are `height` inches high."""
    across = 2 if count == 4 else min(count, most_across)
    down = math.ceil(count / across)
    figure = Figure(figsize=(_WIDTH, 0.25 + height * down), layout="constrained")
    panels = list(figure.subplots(down, across, squeeze=False, **shared).flat)
    for panel in panels:
        panel.xaxis.set_major_locator(MaxNLocator(8 if count == 1 else 4, steps=[1, 2, 5, 10]))
    for unused in panels[count:]:
        unused.set_visible(False)
    return figure, panels[:count]


def _grouped(rows: Iterable[dict], column: str) -> list[list[dict]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return list(groups.values())


def _shortened(text: str, width: int) -> str:
    text = plain(text)
    return text if len(text) <= width else f"{text[: width - 1].rstrip()}…"


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(plain(text), width, max_lines=3, placeholder="…")


def _fonts_for(characters: set[str]) -> tuple[list[str], set[str]]:
    """Return installed fonts that between them have these characters, the usual ones first, and any that none has."""
    regular = [font for font in font_manager.fontManager.ttflist if (font.weight, font.style) == (400, "normal")]
    files = {font.name: font.fname for font in regular if "Last Resort" not in font.name}
    fonts = []
    for name in [*(name for name in _FONTS if name in files), *sorted(files)]:
        if not characters:
            break
        known = font_manager.get_font(files[name]).get_charmap()
        if found := {character for character in characters if ord(character) in known}:
            fonts.append(name)
            characters = characters - found
    return fonts, characters
