"""The body of a Word document: paragraphs, headings, tables and text boxes, with tracked changes accepted."""

import re
from pathlib import Path
from typing import Any

from topicflow.errors import InputError
from topicflow.readers.decoding import open_seekable
from topicflow.readers.document import WHOLE_FILE, InputSettings
from topicflow.readers.limits import check_archive
from topicflow.readers.rejects import BadRow

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# A second copy of a text box for old readers, and the place that moved text came from.
_NOT_SHOWN = ("{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback", f"{_W}moveFrom", f"{_W}del")
_MARKS = {f"{_W}tab": "\t", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}


def word_text(path: Path, settings: InputSettings) -> str:
    import docx

    try:
        with open_seekable(path) as file:
            check_archive(path, file)
            document = docx.Document(file)
    except InputError:
        raise
    except Exception as error:  # python-docx lets through whatever its zip and XML parsers raise.
        reason = f"not a readable Word file ({error}). Open it, remove any password, and save it as .docx."
        raise BadRow(path, WHOLE_FILE, reason) from None
    for hidden in list(document.element.body.iter(*_NOT_SHOWN)):
        hidden.getparent().remove(hidden)
    levels = {style.style_id: _heading_level(style.name or "") for style in document.styles}
    blocks = []
    for paragraph in document.element.body.iter(f"{_W}p"):
        if text := _text(paragraph).strip():
            level = levels.get(paragraph.style, 0)
            blocks.append(f"{'#' * level} {' '.join(text.split())}" if level else text)
    return "\n\n".join(blocks)


def _heading_level(style_name: str) -> int:
    """Built-in styles have English names in the file, whatever the language of Word."""
    found = re.fullmatch(r"heading (\d)", style_name.lower())
    return min(int(found[1]), 6) if found else int(style_name.lower() == "title")


def _text(paragraph: Any) -> str:
    """A text box's paragraphs lie inside another, and are read in their own turn."""
    runs = (run for run in paragraph.iter(f"{_W}r") if next(run.iterancestors(f"{_W}p")) is paragraph)
    return "".join(
        part.text or "" if part.tag == f"{_W}t" else _MARKS.get(part.tag, "") for run in runs for part in run
    )
