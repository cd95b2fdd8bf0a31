"""What a printed table shows of each exported one: a few columns, rounded, with a caption and a note."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from topicflow.exports.methods import errors_in_words, prevalence_in_words
from topicflow.store.manifest import Manifest

# stm prints seven words of each kind, which two columns of a page can hold.
_WORDS_SHOWN = 7

# Gives the rows of a table, by its name.
Source = Callable[[str], list[dict]]


class Column(NamedTuple):
    """A column's heading, its alignment, and its width against the others'."""

    heading: str
    align: Literal["left", "right"]
    width: float


@dataclass(frozen=True)
class PrintedTable:
    """A table whose cells are plain text, with a caption above it and a note below."""

    caption: str
    columns: list[Column]
    rows: list[list[str]]
    note: str

    @property
    def widths(self) -> list[float]:
        """Each column's part of the table's width."""
        total = sum(column.width for column in self.columns)
        return [column.width / total for column in self.columns]


def topics(source: Source, manifest: Manifest) -> PrintedTable:
    """Lay out the topics, commonest first, with their keywords, FREX words and prevalence."""
    keywords = {row["topic"]: row["keywords"][:_WORDS_SHOWN] for row in source("topics")}
    frex = defaultdict(list)
    for row in source("frex"):
        frex[row["topic"]].append(row["term"])
    shares = sorted(source("prevalence"), key=lambda row: -row["share"])
    rows = []
    for row in shares:
        lists = keywords[row["topic"]], _without_parts_of_phrases(frex[row["topic"]])[:_WORDS_SHOWN]
        words = [", ".join(terms) for terms in lists]
        rows.append([str(row["topic"]), row["name"], *words, _number(row["share"], 100), _interval(row, 100)])
    columns = [
        Column("No.", "right", 7),
        Column("Topic", "left", 19),
        Column("Keywords", "left", 27),
        Column("FREX words", "left", 27),
        Column("%", "right", 8),
        Column("95% CI", "right", 17),
    ]
    note = (
        f"N = {shares[0]['count']:,} documents. {prevalence_in_words(manifest, shares[0])} "
        "FREX words are both frequent in a topic and exclusive to it; a phrase stands for its own words."
    )
    return PrintedTable("Topics and their prevalence", columns, rows, note)


def _without_parts_of_phrases(terms: list[str]) -> list[str]:
    """Leave out "minimum" and "wage" beside "minimum wage": a phrase and its words have much the same FREX."""
    parts = {word for term in terms if " " in term for word in term.lower().split()}
    return [term for term in terms if term.lower() not in parts]


def effects(source: Source, manifest: Manifest) -> PrintedTable:
    """Lay out the effects, term by term, in percentage points."""
    estimates = source("effects")
    terms = list(dict.fromkeys(row["term"] for row in estimates))
    rows = []
    for term in terms:
        own = sorted((row for row in estimates if row["term"] == term), key=lambda row: -row["estimate"])
        decimals = _decimals_for([100 * row["estimate"] for row in own])
        for row in own:
            figures = [_number(row["estimate"], 100, decimals), _interval(row, 100, decimals), _p(row["p_adjusted"])]
            rows.append([term if row is own[0] else "", row["name"], *figures])
    columns = [
        Column("Term", "left", 24),
        Column("Topic", "left", 32),
        Column("Estimate", "right", 12),
        Column("95% CI", "right", 19),
        Column("Adjusted p", "right", 14),
    ]
    note = (
        f"N = {estimates[0]['count']:,} documents. Least-squares estimates, in percentage points. "
        f"{errors_in_words(estimates[0])}"
    )
    return PrintedTable("Effects on topic prevalence", columns, rows, note)


def validation(source: Source, manifest: Manifest) -> PrintedTable:
    """Lay out each task's result over all topics and coders."""
    rows = []
    for row in source("validation"):
        if row["topic"] is None and row["coder"] is None:
            estimate = [_number(row["value"], decimals=2), _interval(row, decimals=2)]
            tests = [_number(row["chance"], decimals=2), _p(row["p"]), _number(row["alpha"], decimals=2)]
            rows.append([row["task"].capitalize(), str(row["items"]), str(row["coders"]), *estimate, *tests])
    widths = {"Items": 9, "Coders": 11, "Result": 10, "95% CI": 16, "Chance": 11, "p": 11, "Alpha": 10}
    columns = [Column("Task", "left", 19), *(Column(heading, "right", width) for heading, width in widths.items())]
    note = (
        "An intrusion task's result is the share of answers that found the intruder, and p is from a one-sided exact "
        "test against chance. A rating's is the mean, from 1 to 3. Alpha is Krippendorff's agreement between coders."
    )
    return PrintedTable("Validation by coders", columns, rows, note)


LAYOUTS = {"topics": topics, "effects": effects, "validation": validation}


def _decimals_for(values: Sequence[float]) -> int:
    """Return how many decimals give the largest of these two digits, as a slope for each year may need."""
    exponent = int(f"{max(map(abs, values)):e}".partition("e")[2])
    return max(1, 1 - exponent)


def _number(value: float | None, scale: float = 1, decimals: int = 1) -> str:
    return "–" if value is None else f"{value * scale:z.{decimals}f}".replace("-", "−")


def _interval(row: dict, scale: float = 1, decimals: int = 1) -> str:
    if row["low"] is None:
        return "–"
    return f"[{_number(row['low'], scale, decimals)}, {_number(row['high'], scale, decimals)}]"


def _p(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else _number(value, decimals=3)
