"""Reading the text of a PDF, in paragraphs. Larger type is taken for a heading."""

import logging
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from topicflow.notices import notify
from topicflow.readers.compression import open_seekable
from topicflow.readers.document import WHOLE_FILE, InputSettings
from topicflow.readers.rejects import BadRow

# A heading's type is at least this many times the body's size. Lower finds more subheadings, and more false ones.
_MIN_HEADING_SIZE_RATIO = 1.15

# Longer text in large type is a lead paragraph or a quotation.
_MAX_HEADING_CHARACTERS = 120

# Running heads and page numbers are looked for in this share of the page's height, at the top and at the bottom.
_MARGIN_SHARE = 0.1

# A running head is on at least this share of the pages. Books alternate two of them, so it is no higher.
_MIN_RUNNING_HEAD_SHARE = 0.5

# It is also on at least this many, so that a short file loses nothing to coincidence.
_MIN_RUNNING_HEAD_PAGES = 3

# Characters such as "ﬁ", which stand for several letters.
_LIGATURE = re.compile("[\ufb00-\ufb06]")

# A hyphen and a line end inside a word: a letter comes before them, and a lower-case letter after.
_LINE_END_HYPHEN = re.compile(r"(?<=[^\W\d])[-\xad]\n(?=[a-zß-ÿ])")


@dataclass(frozen=True)
class TextBlock:
    """Lines that lie together on a page, joined into one, with the font size that most of them have."""

    text: str
    font_size: float
    in_margin: bool


def pdf_text(path: Path, settings: InputSettings) -> str:
    """Return a PDF's paragraphs and headings, without its running heads and page numbers."""
    pages = _read_pages(path)
    if not any(pages):
        raise BadRow(path, WHOLE_FILE, "this PDF has no text, only pictures. Run it through OCR first.")
    blank_pages = [number for number, page in enumerate(pages, 1) if not page]
    if blank_pages:
        notify(
            f"{path}: {len(blank_pages)} page(s) have no text, such as page {blank_pages[0]}. "
            "If they are scans, use OCR."
        )
    blocks = _without_running_heads(pages)
    return "\n\n".join(_join_into_paragraphs(blocks))


def _read_pages(path: Path) -> list[list[TextBlock]]:
    """Return each page's blocks of text, in reading order."""
    from pdfminer.high_level import extract_pages
    from pdfminer.layout import LAParams

    # A logger with no handler prints its warnings to standard error.
    logger = logging.getLogger("pdfminer")
    null_handler = logging.NullHandler()
    logger.addHandler(null_handler)
    try:
        with open_seekable(path) as file:
            pages = extract_pages(file, laparams=LAParams(all_texts=True))  # type: ignore[arg-type]
            return [_text_blocks(page, page.height) for page in pages]
    except Exception as error:  # pdfminer raises many kinds of error on a damaged file.
        reason = f"not a readable PDF ({type(error).__name__}). Remove any password, or save it again."
        raise BadRow(path, WHOLE_FILE, reason) from None
    finally:
        logger.removeHandler(null_handler)


def _text_blocks(container: Any, page_height: float) -> list[TextBlock]:
    """Return the blocks of text in a page or a figure, and in the figures inside it."""
    from pdfminer.layout import LTFigure, LTTextBox

    blocks = []
    for item in container:
        if isinstance(item, LTFigure):
            blocks.extend(_text_blocks(item, page_height))
        elif isinstance(item, LTTextBox) and item.get_text().strip():
            # Measured to the block's far side, so that all of it must lie in the margin.
            distance_from_edge = min(item.y1, page_height - item.y0)
            in_margin = distance_from_edge < _MARGIN_SHARE * page_height
            blocks.append(TextBlock(_as_one_line(item.get_text()), _commonest_font_size(item), in_margin))
    return blocks


def _commonest_font_size(text_box: Any) -> float:
    from pdfminer.layout import LTChar

    characters = [item for item in chain.from_iterable(text_box) if isinstance(item, LTChar)]
    size_counts = Counter(round(character.size, 1) for character in characters)
    size, _ = size_counts.most_common(1)[0]
    return size


def _as_one_line(text: str) -> str:
    """Join a block's lines, spelling out ligatures and mending words that were broken at a line's end."""
    text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _LINE_END_HYPHEN.sub("", text)
    return " ".join(text.split())


def _without_running_heads(pages: list[list[TextBlock]]) -> list[TextBlock]:
    """Return all the pages' blocks, but for those that recur in the margins with only their numbers changed."""
    page_counts: Counter[str] = Counter()
    for page in pages:
        page_counts.update({_mask_numbers(block.text) for block in page if block.in_margin})
    min_pages = max(_MIN_RUNNING_HEAD_PAGES, _MIN_RUNNING_HEAD_SHARE * len(pages))

    kept = []
    for block in chain.from_iterable(pages):
        is_running_head = block.in_margin and page_counts[_mask_numbers(block.text)] >= min_pages
        if not is_running_head:
            kept.append(block)
    return kept


def _mask_numbers(text: str) -> str:
    """Replace every number with 0, so that "Page 9" and "Page 10" compare equal."""
    return re.sub(r"\d+", "0", text)


def _join_into_paragraphs(blocks: list[TextBlock]) -> list[str]:
    """Return the paragraphs and Markdown headings. A sentence that runs on to the next column or page stays whole."""
    min_heading_size = _MIN_HEADING_SIZE_RATIO * _body_font_size(blocks)
    paragraphs: list[str] = []
    for block in blocks:
        if block.font_size >= min_heading_size and len(block.text) <= _MAX_HEADING_CHARACTERS:
            paragraphs.append(f"## {block.text}")
        elif paragraphs and _continues_sentence(paragraphs[-1], block.text):
            paragraphs[-1] += f" {block.text}"
        else:
            paragraphs.append(block.text)
    return paragraphs


def _body_font_size(blocks: list[TextBlock]) -> float:
    """Return the font size in which the most characters are set, or 0 if there are none."""
    character_counts: Counter[float] = Counter()
    for block in blocks:
        character_counts[block.font_size] += len(block.text)
    return max(character_counts, key=lambda size: character_counts[size], default=0)


def _continues_sentence(paragraph: str, next_text: str) -> bool:
    """Tell whether `next_text` carries on a sentence that `paragraph` left unfinished."""
    is_heading = paragraph.startswith("#")
    is_finished = paragraph.endswith((".", "!", "?", ":"))
    return next_text[0].islower() and not is_heading and not is_finished
