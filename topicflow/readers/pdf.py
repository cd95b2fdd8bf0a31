"""The text of a PDF, in paragraphs. Larger type is taken for a heading."""

import logging
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from topicflow.notices import notify
from topicflow.readers.decoding import open_seekable
from topicflow.readers.document import WHOLE_FILE, InputSettings
from topicflow.readers.rejects import BadRow

_LARGER, _LONGEST_HEADING = 1.15, 120
_MARGIN = 0.1


class Block(NamedTuple):
    text: str
    size: float
    in_margin: bool


def pdf_text(path: Path, settings: InputSettings) -> str:
    pages = _pages(path)
    if not any(pages):
        raise BadRow(path, WHOLE_FILE, "this PDF has no text, only pictures. Run it through OCR first.")
    if blank := [number for number, page in enumerate(pages, 1) if not page]:
        notify(f"{path}: {len(blank)} page(s) have no text, such as page {blank[0]}. If they are scans, use OCR.")
    # Running heads and page numbers: the same but for their digits, in the margin of half the pages or more.
    repeats = Counter(text for page in pages for text in {_undigited(block) for block in page if block.in_margin})
    blocks = [
        b for page in pages for b in page if not (b.in_margin and repeats[_undigited(b)] >= max(3, len(pages) / 2))
    ]
    sizes: Counter[float] = Counter()
    for block in blocks:
        sizes[block.size] += len(block.text)
    usual, text = max(sizes, key=sizes.__getitem__, default=0), ""
    for block in blocks:
        is_heading = block.size >= _LARGER * usual and len(block.text) <= _LONGEST_HEADING
        # A sentence that runs on to the next column or page stays in one paragraph.
        runs_on = block.text[0].islower() and text[-1:] not in ".!?:" and not text.rpartition("\n")[2].startswith("#")
        text += (" " if runs_on and not is_heading else "\n\n") + "## " * is_heading + block.text
    return text.lstrip()


def _pages(path: Path) -> list[list[Block]]:
    from pdfminer.high_level import extract_pages
    from pdfminer.layout import LAParams

    logger, silence = logging.getLogger("pdfminer"), logging.NullHandler()
    logger.addHandler(silence)
    try:
        with open_seekable(path) as file:
            pages = extract_pages(file, laparams=LAParams(all_texts=True))  # type: ignore[arg-type]
            return [_blocks(page, page.height) for page in pages]
    except Exception as error:  # pdfminer raises many kinds of error on a damaged file.
        reason = f"not a readable PDF ({type(error).__name__}). Remove any password, or save it again."
        raise BadRow(path, WHOLE_FILE, reason) from None
    finally:
        logger.removeHandler(silence)


def _blocks(container: Any, height: float) -> list[Block]:
    from pdfminer.layout import LTChar, LTFigure, LTTextBox

    blocks = []
    for item in container:
        if isinstance(item, LTFigure):
            blocks += _blocks(item, height)
        elif isinstance(item, LTTextBox) and item.get_text().strip():
            sizes = Counter(round(c.size, 1) for line in item for c in line if isinstance(c, LTChar))
            # Ligatures such as "ﬁ" become their letters, and a word broken at a line's end is joined.
            text = re.sub("[\ufb00-\ufb06]", lambda match: unicodedata.normalize("NFKC", match[0]), item.get_text())
            text = " ".join(re.sub(r"(?<=[^\W\d])[-\xad]\n(?=[a-zß-ÿ])", "", text).split())
            blocks.append(Block(text, sizes.most_common(1)[0][0], min(item.y1, height - item.y0) < _MARGIN * height))
    return blocks


def _undigited(block: Block) -> str:
    return re.sub(r"\d+", "0", block.text)
