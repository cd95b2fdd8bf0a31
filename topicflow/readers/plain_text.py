"""Reading plain text, and cutting it into lines or paragraphs."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from topicflow.readers.decoding import open_text
from topicflow.readers.document import WHOLE_FILE, InputSettings, Record
from topicflow.readers.limits import read_all

# The first line of a Markdown code block, such as "```csv".
_OPENING_FENCE = re.compile(r"```\w*\s*")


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


def without_code_fence(lines: Iterator[str]) -> Iterator[str]:
    """Blank the lines of backticks around data that was copied from a chat or a web page.

    They become empty lines, so that the others keep their numbers.
    """
    first = next(lines, "")
    if not _OPENING_FENCE.fullmatch(first):
        return chain([first], lines)
    rest = ("\n" if line.strip() == "```" else line for line in lines)
    return chain(["\n"], rest)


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
