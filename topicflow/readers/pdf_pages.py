"""Finding the blocks of text on a PDF's pages with pdfminer.

This is a program, which `pdf.py` runs in a process of its own. It takes the PDF as standard input, and
writes each page as JSON.
"""

import io
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, count, pairwise
from typing import Any

import pdfminer.layout
from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LAParams, LTChar, LTCurve, LTFigure, LTImage, LTLine, LTRect, LTTextBox
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage

from topicflow.readers.pdf_glyphs import is_unreadable, lines_in_reading_order, without_unreadable

# pdfminer orders a page's blocks by comparing every pair. A page with more pieces than this, such as a map or a large
# table, is read from top to bottom instead.
_MAX_PIECES_TO_COMPARE = 1000

# A block is a piece of a larger one if this share of its area lies inside that.
_MIN_OVERLAP_SHARE = 0.5


def main() -> None:
    """Write the blocks of the PDF on standard input. If it cannot be parsed, exit with the kind of error."""
    content = sys.stdin.buffer.read()
    try:
        pages = [{"blocks": _page_blocks(page), "picture_share": _picture_share(page)} for page in _pages(content)]
    except Exception as error:  # pdfminer raises many kinds of error on a damaged file.
        sys.exit(type(error).__name__)
    json.dump(pages, sys.stdout)


def _pages(content: bytes) -> Iterator[Any]:
    """Yield each page, with its characters grouped into lines and boxes."""
    resources = PDFResourceManager()
    device = PDFPageAggregator(resources)
    interpreter = PDFPageInterpreter(resources, device)
    for source in PDFPage.get_pages(io.BytesIO(content)):
        interpreter.process_page(source)
        page = device.get_result()
        layout = LAParams(all_texts=True)
        if _count_pieces(page) > _MAX_PIECES_TO_COMPARE:
            layout.boxes_flow = None
        _break_ties_by_drawing_order()
        page.analyze(layout)
        yield page


def _break_ties_by_drawing_order() -> None:
    """Make a page's order the same in every run. pdfminer orders equally distant boxes by their addresses in memory."""
    numbers: dict[Any, int] = defaultdict(count().__next__)
    vars(pdfminer.layout)["id"] = numbers.__getitem__


def _count_pieces(page: Any) -> int:
    """Estimate how many separate pieces of text a page has, from the jumps between its characters."""
    characters = _items(page, LTChar)
    return sum(not a.is_voverlap(b) or a.hdistance(b) > 2 * a.width for a, b in pairwise(characters))


def _items(container: Any, kind: type) -> Iterator[Any]:
    """Yield the items of one kind in a page or a figure, and in the figures inside it."""
    for item in container:
        if isinstance(item, LTFigure):
            yield from _items(item, kind)
        elif isinstance(item, kind):
            yield item


def _picture_share(page: Any) -> float:
    """Return the share of a page that its images and curves span. Scans come in strips, and outlined text in curves."""
    curves = [curve for curve in _items(page, LTCurve) if not isinstance(curve, LTLine | LTRect)]
    pictures = [*_items(page, LTImage), *curves]
    if not pictures or not page.width * page.height:
        return 0
    width = max(item.x1 for item in pictures) - min(item.x0 for item in pictures)
    height = max(item.y1 for item in pictures) - min(item.y0 for item in pictures)
    return width * height / (page.width * page.height)


def _page_blocks(page: Any) -> list[dict[str, Any]]:
    """Return the fields of a `TextBlock` for each block of a page, in reading order."""
    boxes = [box for box in _items(page, LTTextBox) if box.get_text().strip()]
    blocks = []
    for box in _with_pieces_merged(boxes):
        characters = [item for item in chain.from_iterable(box) if isinstance(item, LTChar)]
        size_counts = Counter(round(character.size, 1) for character in characters)
        text = "\n".join(lines_in_reading_order(list(box)))
        block = {
            "text": without_unreadable(text),
            "font_size": size_counts.most_common(1)[0][0],
            "bottom": box.y0,
            "top": box.y1,
            "page_height": page.height,
            "n_unreadable": sum(is_unreadable(item.get_text()) for item in characters),
        }
        blocks.append(block)
    return blocks


def _with_pieces_merged(boxes: list[Any]) -> list[Any]:
    """Move into each paragraph the boxes that lie inside it. They are words that wide gaps in a line have cut off."""
    if len(boxes) > _MAX_PIECES_TO_COMPARE:
        return boxes
    paragraphs: list[Any] = []
    for box in sorted(boxes, key=lambda box: -box.width * box.height):
        paragraph = next((larger for larger in paragraphs if _is_piece_of(box, larger)), None)
        if paragraph is None:
            paragraphs.append(box)
        else:
            paragraph.extend(box)
    kept = set(paragraphs)
    return [box for box in boxes if box in kept]


def _is_piece_of(box: Any, paragraph: Any) -> bool:
    """Tell whether a box lies mostly inside a paragraph, and covers none of its text as a watermark would."""
    if _overlap(box, paragraph) <= _MIN_OVERLAP_SHARE * box.width * box.height:
        return False
    covers = (_overlap(a, b) > _MIN_OVERLAP_SHARE * a.width * a.height for a in box for b in paragraph)
    return not any(covers)


def _overlap(first: Any, second: Any) -> float:
    """Return the area that two items share."""
    width = min(first.x1, second.x1) - max(first.x0, second.x0)
    height = min(first.y1, second.y1) - max(first.y0, second.y0)
    return max(width, 0) * max(height, 0)


if __name__ == "__main__":
    main()
