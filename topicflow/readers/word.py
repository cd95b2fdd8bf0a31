"""Reading the body of a Word document: paragraphs, headings, tables and text boxes, with tracked changes accepted."""

import re
from pathlib import Path
from typing import Any

from topicflow.errors import InputError
from topicflow.readers.compression import open_seekable
from topicflow.readers.document import WHOLE_FILE, InputSettings
from topicflow.readers.limits import check_archive_size
from topicflow.readers.rejects import BadRow

# The XML namespace of a Word document's elements.
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

# A paragraph's element, which holds runs.
_PARAGRAPH_TAG = f"{_WORD}p"

# A run's element: a stretch of one formatting, which holds text and special characters.
_RUN_TAG = f"{_WORD}r"

# The element that holds the text itself.
_TEXT_TAG = f"{_WORD}t"

# Elements whose text is not in the document as it finally reads.
_HIDDEN_TAGS = (
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",  # A text box's copy for old programs.
    f"{_WORD}moveFrom",  # The place that moved text came from.
    f"{_WORD}del",  # A tracked deletion.
)

# Elements that stand for one character.
_CHARACTER_TAGS = {f"{_WORD}tab": "\t", f"{_WORD}br": "\n", f"{_WORD}cr": "\n", f"{_WORD}noBreakHyphen": "-"}

# Word has nine levels of heading, and Markdown has six.
_MAX_HEADING_LEVEL = 6


def word_text(path: Path, settings: InputSettings) -> str:
    """Return a .docx file's paragraphs with blank lines between them, and its headings marked as in Markdown."""
    document = _open_document(path)
    body = document.element.body
    for hidden in list(body.iter(*_HIDDEN_TAGS)):
        hidden.getparent().remove(hidden)
    if not settings.has_first_rules:
        _remove_unseen_runs(document)

    heading_levels = {style.style_id: _heading_level(style.name or "") for style in document.styles}
    paragraphs = []
    for paragraph in body.iter(_PARAGRAPH_TAG):
        text = _paragraph_text(paragraph).strip()
        if not text:
            continue
        level = heading_levels.get(paragraph.style, 0)
        if level:
            text = "#" * level + " " + " ".join(text.split())
        paragraphs.append(text)
    return "\n\n".join(paragraphs)


def _open_document(path: Path) -> Any:
    """Open a .docx file with python-docx. Raise BadRow if it is damaged or has a password."""
    import docx

    try:
        with open_seekable(path) as file:
            check_archive_size(path, file)
            return docx.Document(file)
    except InputError:
        raise
    except Exception as error:  # python-docx lets through whatever its zip and XML parsers raise.
        reason = f"not a readable Word file ({error}). Open it, remove any password, and save it as .docx."
        raise BadRow(path, WHOLE_FILE, reason) from None


def _remove_unseen_runs(document: Any) -> None:
    """Remove hidden text, the prompts of unfilled form fields, and the readings printed above Japanese words."""
    body = document.element.body
    styles = {style.style_id: style.element for style in document.styles}
    style_hides = {style_id: _style_hides(style, styles) for style_id, style in styles.items()}
    unseen = [run for run in body.iter(_RUN_TAG) if _is_hidden(run, style_hides)]
    unseen += body.xpath(".//w:rt | .//w:sdt[w:sdtPr/w:showingPlcHdr]")
    for element in unseen:
        element.getparent().remove(element)


def _is_hidden(run: Any, style_hides: dict[str, bool | None]) -> bool:
    """Tell whether a run is hidden: by its own formatting, or else by its style or its paragraph's."""
    paragraph = next(run.iterancestors(_PARAGRAPH_TAG), None)
    paragraph_style = "" if paragraph is None else paragraph.style
    choices = (_hides(run), style_hides.get(run.style), style_hides.get(paragraph_style))
    return next((choice for choice in choices if choice is not None), False)


def _style_hides(style: Any, styles: dict[str, Any]) -> bool | None:
    """Tell whether a style, or else the nearest that it is based on, hides text. None if none of them says."""
    for _ in styles:  # Bounded, since a damaged file's styles may be based on each other.
        if _hides(style) is not None or style.basedOn_val not in styles:
            break
        style = styles[style.basedOn_val]
    return _hides(style)


def _hides(element: Any) -> bool | None:
    """Tell whether the formatting of a run or a style hides text. None if it does not say."""
    vanish = element.find(f"{_WORD}rPr/{_WORD}vanish")
    if vanish is None:
        return None
    return vanish.get(f"{_WORD}val") not in ("0", "false", "off")


def _heading_level(style_name: str) -> int:
    """Return the Markdown heading level for a paragraph style, or 0 for body text.

    Built-in styles have English names in the file, whatever the language of Word.
    """
    name = style_name.lower()
    if name == "title":
        return 1
    heading = re.fullmatch(r"heading (\d)", name)
    if heading:
        return min(int(heading[1]), _MAX_HEADING_LEVEL)
    return 0


def _paragraph_text(paragraph: Any) -> str:
    """Return a paragraph's text, without that of any text box inside it, whose paragraphs are read separately."""
    pieces = []
    for run in paragraph.iter(_RUN_TAG):
        nearest_paragraph = next(run.iterancestors(_PARAGRAPH_TAG))
        if nearest_paragraph is not paragraph:
            continue
        for element in run:
            if element.tag == _TEXT_TAG:
                pieces.append(element.text or "")
            elif element.tag in _CHARACTER_TAGS:
                pieces.append(_CHARACTER_TAGS[element.tag])
    return "".join(pieces)
