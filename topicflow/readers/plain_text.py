"""Plain text and Markdown: read it, split it into lines or paragraphs, and write Markdown blocks.

The HTML and Word readers write code, list items and tables as Markdown, so that their text keeps its structure.
"""

import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from textwrap import indent

from topicflow.readers.document import WHOLE_FILE, InputSettings, Record
from topicflow.readers.opening import open_text, read_all

# The first line of a Markdown code block, such as "```csv".
_OPENING_FENCE = re.compile(r"```\w*\s*")

# A cell with more text than this is a column of the page, and its table holds no data.
_MAX_CELL_CHARACTERS = 1000

# So is a cell that holds a heading, code or another table.
_BLOCK_IN_CELL = re.compile(r"^(?:#{1,6} |```|\|---)", re.MULTILINE)


def plain_text(path: Path, settings: InputSettings) -> str:
    """Return a text file's whole content, with its line ends as they are."""
    with open_text(path, settings.encoding) as file:
        return read_all(path, file)


def split_prose(text: str, split: str) -> Iterator[Record]:
    """Yield a record for the whole text, each line or each paragraph, as `split` is "file", "line" or "paragraph"."""
    if split == "file":
        yield Record(WHOLE_FILE, {"text": text})
    elif split == "line":
        yield from _line_records(text)
    else:
        yield from _paragraph_records(text)


def _line_records(text: str) -> Iterator[Record]:
    """Yield a record for each line that is not blank."""
    for number, line in enumerate(io.StringIO(text, newline=""), 1):
        if line.strip():
            yield Record(f"line {number}", {"text": line.strip()})


def _paragraph_records(text: str) -> Iterator[Record]:
    """Yield a record for each run of lines between blank ones, with every line end made a newline."""
    # A blank line is added to end the last paragraph.
    lines = chain(io.StringIO(text, newline=None), [""])
    paragraph: list[str] = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            paragraph.append(line)
        elif paragraph:
            first_number = number - len(paragraph)
            yield Record(f"line {first_number}", {"text": "".join(paragraph).strip()})
            paragraph = []


def without_code_fence(lines: Iterator[str]) -> Iterator[str]:
    """Blank the lines of backticks around data that was copied from a chat or a web page.

    They become empty lines, so that the others keep their numbers.
    """
    first = next(lines, "")
    if not _OPENING_FENCE.fullmatch(first):
        return chain([first], lines)
    rest = ("\n" if line.strip() == "```" else line for line in lines)
    return chain(["\n"], rest)


def fenced_code(code: str) -> str:
    """Return code between fences that are longer than any run of backticks in it, or "" if it is blank."""
    if not code.strip():
        return ""
    longest_run = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return "\n".join([fence, code.rstrip().lstrip("\r\n"), fence])


def list_item(text: str, marker: str = "-") -> str:
    """Return text as a Markdown list item, with its later lines indented. Empty text and headings stay as they are."""
    if not text or text.startswith("#"):
        return text
    first_line, line_break, rest = text.partition("\n")
    return f"{marker} {first_line}{line_break}{indent(rest, ' ' * (len(marker) + 1))}"


def pipe_table(rows: list[list[str]]) -> str | None:
    """Return rows of cells as a Markdown table headed by the first, or None if they only arrange a page."""
    rows = [row for row in rows if any(row)]
    width = max(map(len, rows), default=0)
    is_page_grid = any(len(cell) > _MAX_CELL_CHARACTERS or _BLOCK_IN_CELL.search(cell) for row in rows for cell in row)
    if len(rows) < 2 or width < 2 or is_page_grid:
        return None
    header = rows[0] + [""] * (width - len(rows[0]))
    return "\n".join([_table_row(header), "|---" * width + "|", *map(_table_row, rows[1:])])


def _table_row(cells: list[str]) -> str:
    on_one_line = [" ".join(cell.split()).replace("|", r"\|") for cell in cells]
    return f"| {' | '.join(on_one_line)} |"
