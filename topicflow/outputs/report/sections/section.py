"""The records that a section of charts is made of."""

from collections.abc import Sequence
from dataclasses import dataclass

from topicflow.outputs.report.style import Figure


@dataclass(frozen=True)
class Chart:
    """A figure, and the same facts as a table for those who cannot see it.

    Attributes:
        title: What it shows. It labels the chart in a menu and in saved images.
        figure: The figure. Users' text in it must go through `style.label`.
        columns: The table's headings.
        rows: The table's cells, as plain text. The first of a row is its heading.
        note: Sentences about this chart alone, such as what it leaves out.
        min_width: The pixels that it needs. On a narrower screen it scrolls sideways.
    """

    title: str
    figure: Figure
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    min_width: int = 0


@dataclass(frozen=True)
class Section:
    """A view of the report, with a link in the navigation. If it has several charts, a menu chooses among them."""

    id: str
    title: str
    intro: str
    charts: Sequence[Chart]
