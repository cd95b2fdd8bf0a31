"""Plain text and Markdown, as one document or cut into lines or paragraphs."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from topicflow.readers.decoding import open_text
from topicflow.readers.document import InputSettings, Record

WHOLE_FILE = "whole file"


def read_plain_text(path: Path, settings: InputSettings) -> Iterator[Record]:
    with open_text(path, settings.encoding) as file:
        if settings.split == "file":
            yield Record(WHOLE_FILE, {"text": file.read()})
            return
        for has_text, lines in groupby(enumerate(file, 1), key=lambda numbered: bool(numbered[1].strip())):
            if has_text and settings.split == "line":
                yield from (Record(f"line {number}", {"text": line.strip()}) for number, line in lines)
            elif has_text:
                numbers, texts = zip(*lines, strict=True)
                yield Record(f"line {numbers[0]}", {"text": re.sub(r"\r\n?", "\n", "".join(texts)).strip()})
