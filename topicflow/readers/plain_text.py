"""Prose files, as one document or cut into lines or paragraphs."""

import io
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from topicflow.readers.decoding import open_text
from topicflow.readers.document import WHOLE_FILE, InputSettings, Record
from topicflow.readers.limits import read_all


def plain_text(path: Path, settings: InputSettings) -> str:
    with open_text(path, settings.encoding) as file:
        return read_all(path, file)


def split_prose(text: str, split: str) -> Iterator[Record]:
    if split == "file":
        yield Record(WHOLE_FILE, {"text": text})
        return
    numbered = enumerate(io.StringIO(text, newline=""), 1)
    for has_text, lines in groupby(numbered, key=lambda entry: bool(entry[1].strip())):
        if has_text and split == "line":
            yield from (Record(f"line {number}", {"text": line.strip()}) for number, line in lines)
        elif has_text:
            numbers, texts = zip(*lines, strict=True)
            yield Record(f"line {numbers[0]}", {"text": re.sub(r"\r\n?", "\n", "".join(texts)).strip()})
