"""Turning the glyphs of a PDF's paragraph, which lie from left to right, into text in the order that it is read."""

import re
import unicodedata
from typing import Any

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
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")


def is_unreadable(glyph: str) -> bool:
    """Tell whether a glyph's text says nothing about which character it shows."""
    return bool(_UNREADABLE.fullmatch(glyph))


def without_unreadable(text: str) -> str:
    """Remove the placeholders of glyphs that stand for no known character."""
    return _UNREADABLE.sub("", text)


def lines_in_reading_order(pieces: list[Any]) -> list[str]:
    """Return the lines of a paragraph, from pdfminer's lines, of which several may lie side by side."""
    directions = _directions(list("".join(_UNREADABLE.sub("", piece.get_text()) for piece in pieces)))
    lines = []
    for row in _rows(pieces):
        if "R" in directions:
            is_right_to_left = directions.count("R") > directions.count("L")
            line = "".join(_logical_order(_glyphs_from_left(row), is_right_to_left))
        else:
            line = " ".join(_UNREADABLE.sub("", piece.get_text()).strip() for piece in row)
        lines.append(_SHAPE.sub(lambda shape: unicodedata.normalize("NFKC", shape[0]), line))
    return _SPACE_IN_CJK.sub("", "\n".join(lines)).split("\n")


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
