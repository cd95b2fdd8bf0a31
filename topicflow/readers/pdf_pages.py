"""Find the blocks of text on a PDF's pages with pdfminer, and put their glyphs in reading order.

This is a program, which `pdf.py` runs in a process of its own. It takes the PDF as standard input, and
writes each page as JSON. PDFium is faster, but drops glyphs that are drawn singly in a font that the machine lacks.
"""

import io
import json
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, count, groupby, pairwise
from typing import Any

import pdfminer.layout
from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LAParams, LTChar, LTCurve, LTFigure, LTImage, LTLine, LTPage, LTRect, LTTextBox
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage

# pdfminer orders a page's blocks by comparing every pair. A page with more pieces than this, such as a map or a large
# table, is read from top to bottom instead.
_MAX_PIECES_TO_COMPARE = 1000

# A block is a piece of a larger one if this share of its area lies inside that.
_MIN_OVERLAP_SHARE = 0.5

# What pdfminer gives for a glyph whose font does not say which character it is, and what faulty fonts say.
_UNREADABLE = re.compile(r"\(cid:\d+\)|[\x00\ufffd]")

# Shapes that stand for ordinary characters: Hebrew and Arabic presentation forms, and Chinese radicals.
_SHAPE = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]")

# Space between two Chinese or Japanese characters comes from spread type or a line's end, and is not in the text.
_SPACE_IN_CJK = re.compile(r"(?<=[\u3001-\u9fff\uff01-\uff9f])\s+(?=[\u3001-\u9fff\uff01-\uff9f])")

# A gap of this share of the type's size is a space. It is pdfminer's own value.
_WORD_GAP = 0.1

# A letter for each of Unicode's bidirectional classes: right to left, left to right, digit, and a number's separator.
_DIRECTIONS = {"R": "R", "AL": "R", "L": "L", "EN": "D", "AN": "D", "CS": "S", "ES": "S"}
# In those letters: the runs that read from left to right inside a right-to-left line, and any other glyph alone.
_FORWARD_RUN = re.compile(r"L(?:[^R]*[LD])?|D+(?:SD+)*|.")
_BACKWARD_RUN = re.compile(r"R(?:[^L]*R)?")

# Programs save a right-to-left bracket either by its shape or by its meaning. These face away from their words.
_BACKWARD_BRACKET = re.compile(r"(?<!\S)[)\]}](?=\w)|(?<=\S)[(\[{](?!\w)")
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")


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
        page = _with_rows_drawn_from_left(device.get_result())
        parameters = LAParams(all_texts=True)
        if _count_pieces(page) > _MAX_PIECES_TO_COMPARE:
            parameters.boxes_flow = None
        _break_ties_by_drawing_order()
        page.analyze(parameters)
        yield page


def _with_rows_drawn_from_left(page: Any) -> Any:
    """Return a page whose right-to-left rows are drawn from the left. pdfminer starts a line wherever the pen jumps."""
    ordered = LTPage(page.pageid, page.bbox, page.rotate)
    ordered.extend(item for item in page if not isinstance(item, LTChar))
    characters = [item for item in page if isinstance(item, LTChar)]
    for _, group in groupby(characters, key=lambda character: round(character.matrix[5])):
        row = list(group)
        if "R" in _directions([character.get_text() or " " for character in row]):
            row.sort(key=lambda character: character.x0)
        ordered.extend(row)
    return ordered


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
        block = {
            "text": _text_in_reading_order(list(box)),
            "font_size": size_counts.most_common(1)[0][0],
            "bottom": box.y0,
            "top": box.y1,
            "page_height": page.height,
            "n_unreadable": sum(bool(_UNREADABLE.fullmatch(item.get_text())) for item in characters),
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


def _text_in_reading_order(pieces: list[Any]) -> str:
    """Return the text of a paragraph, from pdfminer's lines, of which several may lie side by side."""
    directions = _directions(list("".join(_UNREADABLE.sub("", piece.get_text()) for piece in pieces)))
    lines = []
    for row in _rows(pieces):
        if "R" in directions:
            is_right_to_left = directions.count("R") > directions.count("L")
            line = "".join(_logical_order(_glyphs_from_left(row), is_right_to_left))
            line = _BACKWARD_BRACKET.sub(lambda bracket: bracket[0].translate(_MIRRORED), line)
        else:
            line = " ".join(_UNREADABLE.sub("", piece.get_text()).strip() for piece in row)
        lines.append(_SHAPE.sub(lambda shape: unicodedata.normalize("NFKC", shape[0]), line))
    return _SPACE_IN_CJK.sub("", "\n".join(lines))


def _rows(pieces: list[Any]) -> list[list[Any]]:
    """Group pieces that lie at the same height, from the top down, each group from left to right."""
    rows: list[list[Any]] = []
    for piece in sorted(pieces, key=lambda piece: -piece.y1):
        middle = (piece.y0 + piece.y1) / 2
        if rows and middle > rows[-1][0].y0:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [sorted(row, key=lambda piece: piece.x0) for row in rows]


def _glyphs_from_left(row: list[Any]) -> list[str]:
    """Return a row's glyphs and spaces by their places, since programs draw right-to-left text in either order."""
    # pdfminer adds spaces of its own, which have no place.
    characters = [item for piece in row for item in piece if hasattr(item, "x0")]
    glyphs = []
    right_edge = float("inf")
    for character in sorted(characters, key=lambda character: character.x0):
        if character.x0 - right_edge > _WORD_GAP * character.size:
            glyphs.append(" ")
        right_edge = max(right_edge, character.x1) if glyphs else character.x1
        if text := _UNREADABLE.sub("", character.get_text()):
            glyphs.append(text)
    return glyphs


def _logical_order(glyphs: list[str], is_right_to_left: bool) -> list[str]:
    """Undo Unicode's bidirectional algorithm for one line, in a paragraph of either direction."""
    if is_right_to_left:
        return _reversed(glyphs)
    ordered = list(glyphs)
    for run in _BACKWARD_RUN.finditer(_directions(glyphs)):
        ordered[run.start() : run.end()] = _reversed(glyphs[run.start() : run.end()])
    return ordered


def _reversed(glyphs: list[str]) -> list[str]:
    """Reverse right-to-left glyphs, keeping the order within numbers and left-to-right words."""
    ordered = []
    for run in reversed(list(_FORWARD_RUN.finditer(_directions(glyphs)))):
        part = glyphs[run.start() : run.end()]
        ordered += part if len(part) > 1 else [part[0].translate(_MIRRORED)]
    return ordered


def _directions(glyphs: list[str]) -> str:
    """Return a letter of `_DIRECTIONS` for each glyph, or "N" for a neutral one."""
    return "".join(_DIRECTIONS.get(unicodedata.bidirectional(glyph[0]), "N") for glyph in glyphs)


if __name__ == "__main__":
    main()
