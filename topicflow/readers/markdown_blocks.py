"""Writing code, tables and list items as Markdown, so that the text of a page or a Word file keeps its structure."""

import re
from textwrap import indent

# A cell with more text than this is a column of the page, and its table is there for layout.
_MAX_CELL_CHARACTERS = 1000

_BLOCK_IN_CELL = re.compile(r"^(?:#{1,6} |```|\|---)", re.MULTILINE)


def fenced_code(code: str) -> str:
    """Return code between fences that are longer than any run of backticks in it, or "" if it is blank."""
    if not code.strip():
        return ""
    longest_run = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return "\n".join([fence, code.rstrip().lstrip("\r\n"), fence])


def list_item(text: str, marker: str = "-") -> str:
    """Return text after a list marker, with its later lines indented to match, or "" if it is blank."""
    if not text or text.startswith("#"):
        return text
    first_line, line_break, rest = text.partition("\n")
    return f"{marker} {first_line}{line_break}{indent(rest, ' ' * (len(marker) + 1))}"


def pipe_table(rows: list[list[str]]) -> str | None:
    """Return rows of cells as a table headed by the first, or None if they only lay out a page."""
    rows = [row for row in rows if any(row)]
    width = max(map(len, rows), default=0)
    is_layout = any(len(cell) > _MAX_CELL_CHARACTERS or _BLOCK_IN_CELL.search(cell) for row in rows for cell in row)
    if len(rows) < 2 or width < 2 or is_layout:
        return None
    header = rows[0] + [""] * (width - len(rows[0]))
    return "\n".join([_table_row(header), "|---" * width + "|", *map(_table_row, rows[1:])])


def _table_row(cells: list[str]) -> str:
    on_one_line = [" ".join(cell.split()).replace("|", r"\|") for cell in cells]
    return f"| {' | '.join(on_one_line)} |"
