"""Read the text of a PDF, in paragraphs. Larger type is taken for a heading.

The parser runs in a process of its own, with limits on its memory and processor time, because a few kilobytes of PDF
can ask for gigabytes in more ways than can be checked for one by one.
"""

import json
import os
import re
import subprocess
import sys
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, filterfalse
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from topicflow.readers.document import WHOLE_FILE, InputSettings
from topicflow.readers.opening import open_bytes
from topicflow.readers.rejects import BadRow
from topicflow.support.notices import notify

# The parser may use this much memory and this many times the file's size. It holds one page at a time.
_BASE_MEMORY_BYTES = 500_000_000
_MEMORY_PER_BYTE = 10

# It may use this much processor time, and a second more for each so many bytes. That is about a page of plain text.
_BASE_SECONDS = 20
_BYTES_PER_SECOND = 3000

# How often the process is measured. A parser can take tens of megabytes in this time.
_POLL_SECONDS = 0.05

# A page with no text between its margins is taken for a scan if pictures span this share of it. Figures are smaller.
_MIN_SCAN_SHARE = 0.5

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

# A page number is looked for in this share of the height. Typeset articles have wide margins.
_PAGE_NUMBER_MARGIN_SHARE = 0.25

# A page's number, alone or as in "- 3 -", "Page 3 of 9", "3/9" and "第3页". Front matter has Roman ones.
_PAGE_NUMBER = re.compile(
    r"\W{0,3}(?:(?i:p|pg|page|seite|s|p[aá]g|p[aá]gina|strona|sida|side|стр|страница|第)\.? ?)?"
    r"(?:(?P<number>\d{1,4})|[ivx]{1,5})"
    r"(?: ?(?:/|\w{1,3}) ?\d{1,4})? ?[页頁]?\W{0,3}"
)

# A full line of Chinese or Japanese that stops in mid-sentence, and the start of another. A heading is shorter.
_UNFINISHED_CJK = re.compile(r"[^#].{14,}[\u3040-\u9fff，、]")
_CJK = re.compile(r"[\u3040-\u9fff]")

# Characters such as "ﬁ", which stand for several letters.
_LIGATURE = re.compile("[\ufb00-\ufb06]")

# A hyphen and a line end inside a word: a letter comes before them, and a lower-case letter after.
_LINE_END_HYPHEN = re.compile(r"(?<=[^\W\d])[-\xad]\n(?=[a-zß-ÿ])")


class _ParserError(Exception):
    """The parser failed, or passed a limit. The message says which."""


@dataclass(frozen=True)
class TextBlock:
    """Lines that lie together on a page, joined into one, with the font size that most of them have."""

    text: str
    font_size: float
    # In points above the foot of the page.
    bottom: float
    top: float
    page_height: float
    # How many glyphs were left out, because their font does not say which characters they are.
    n_unreadable: int

    @property
    def is_readable(self) -> bool:
        """Whether most of its glyphs are known characters."""
        return len(self.text) > self.n_unreadable

    def is_within(self, share: float) -> bool:
        """Tell whether all of the block lies in this share of the page's height, at the top or at the bottom."""
        return min(self.top, self.page_height - self.bottom) < share * self.page_height


@dataclass(frozen=True)
class Page:
    """A page's blocks of text in reading order, and the share of its area that pictures span."""

    blocks: list[TextBlock]
    picture_share: float

    @property
    def is_scan(self) -> bool:
        """Whether it is a picture with no text, but for any stamp or page number in its margins."""
        return self.picture_share >= _MIN_SCAN_SHARE and all(block.is_within(_MARGIN_SHARE) for block in self.blocks)


def pdf_text(path: Path, settings: InputSettings) -> str:
    """Return a PDF's paragraphs and headings, without its running heads and page numbers."""
    pages_as_read = _read_pages(path)
    _check_mostly_text(path, pages_as_read)
    pages = [[block for block in page.blocks if block.is_readable] for page in pages_as_read]
    pages = _without_running_heads(pages)
    pages = _without_page_numbers(pages)
    return "\n\n".join(_join_into_paragraphs(list(chain.from_iterable(pages))))


def _read_pages(path: Path) -> list[Page]:
    """Parse a PDF in a process of its own, and return its pages."""
    with open_bytes(path) as file:
        content = file.read()
    try:
        output = _run_parser(content)
    except _ParserError as error:
        reason = f"not a readable PDF ({error}). Remove any password, or save it again."
        raise BadRow(path, WHOLE_FILE, reason) from None
    pages = []
    for page in json.loads(output):
        blocks = [TextBlock(**fields) for fields in page["blocks"]]
        pages.append(Page([replace(block, text=_as_one_line(block.text)) for block in blocks], page["picture_share"]))
    return pages


def _run_parser(content: bytes) -> bytes:
    """Run `pdf_pages.py` on a PDF's bytes, within the limits for its size, and return what it writes."""
    max_bytes = _BASE_MEMORY_BYTES + _MEMORY_PER_BYTE * len(content)
    max_seconds = _BASE_SECONDS + len(content) // _BYTES_PER_SECOND
    # The child finds the packages where this process did, and not in the working folder.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-m", f"{__package__}.pdf_pages"]
    with TemporaryFile() as source:
        source.write(content)
        source.seek(0)
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=source, stdout=pipe, stderr=pipe, env=environment) as process:
            try:
                output, errors = _wait_within_limits(process, max_bytes, max_seconds)
            finally:
                process.kill()
    if process.returncode != 0:
        last_line = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise _ParserError(last_line or f"exit status {process.returncode}")
    return output


def _wait_within_limits(process: subprocess.Popen, max_bytes: int, max_seconds: int) -> tuple[bytes, bytes]:
    """Return what the process wrote once it has ended, or raise _ParserError as soon as it passes a limit."""
    import psutil

    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_POLL_SECONDS)
        with suppress(psutil.NoSuchProcess):
            worker = _working_process(psutil.Process(process.pid))
            if worker.memory_info().rss > max_bytes:
                raise _ParserError(f"it needs more than the limit of {max_bytes // 1_000_000:,} MB of memory")
            if worker.cpu_times().user > max_seconds:
                raise _ParserError(f"it needs more than the limit of {max_seconds:,} seconds")


def _working_process(started: Any) -> Any:
    """Return the process that does the work. On Windows, a virtual environment's Python only launches another."""
    children = started.children() if os.name == "nt" else []
    return children[0] if children else started


def _check_mostly_text(path: Path, pages: list[Page]) -> None:
    """Raise BadRow if most of a PDF is scans or unknown glyphs. Fewer may be plates and symbols, and get a notice."""
    blocks = [block for page in pages for block in page.blocks]
    n_readable = sum(len(block.text) for block in blocks if block.is_readable)
    n_unreadable = sum(block.n_unreadable for block in blocks)
    scans = [number for number, page in enumerate(pages, 1) if page.is_scan]
    n_text_pages = sum(1 for page in pages if page.blocks and not page.is_scan)

    losses = []
    if n_unreadable:
        losses.append(f"its fonts do not say which characters {n_unreadable:,} of its glyphs are")
    if scans:
        losses.append(f"{len(scans)} of its {len(pages)} page(s) are pictures with no text, such as page {scans[0]}")
    cause = ", and ".join(losses)
    if not n_readable or n_unreadable > n_readable or len(scans) > n_text_pages:
        extent = "most of this PDF cannot be read" if n_readable else "this PDF has no text"
        raise BadRow(path, WHOLE_FILE, f"{extent}: {cause or 'it is blank or a scan'}. Run it through OCR first.")
    if losses:
        notify(f"{path}: {cause}. If those hold words, OCR would recover them.")


def _as_one_line(text: str) -> str:
    """Join a block's lines, spelling out ligatures and mending words that were broken at a line's end."""
    text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _LINE_END_HYPHEN.sub("", text)
    return " ".join(text.split())


def _without_running_heads(pages: list[list[TextBlock]]) -> list[list[TextBlock]]:
    """Remove running heads: blocks that recur in the margins with only their numbers changed."""
    page_counts: Counter[str] = Counter()
    for page in pages:
        page_counts.update({_mask_numbers(block.text) for block in page if block.is_within(_MARGIN_SHARE)})
    min_pages = max(_MIN_RUNNING_HEAD_PAGES, _MIN_RUNNING_HEAD_SHARE * len(pages))

    def is_running_head(block: TextBlock) -> bool:
        return block.is_within(_MARGIN_SHARE) and page_counts[_mask_numbers(block.text)] >= min_pages

    return [list(filterfalse(is_running_head, page)) for page in pages]


def _without_page_numbers(pages: list[list[TextBlock]]) -> list[list[TextBlock]]:
    """Remove page numbers: numbers at the head or foot that rise with the page, from any first number."""
    offsets = [_page_number_offsets(page, number) for number, page in enumerate(pages, 1)]
    page_counts = Counter(chain.from_iterable(set(on_page.values()) for on_page in offsets))
    kept = []
    for page, offset_of_block in zip(pages, offsets, strict=True):
        numbers = {block for block, offset in offset_of_block.items() if offset == 0 or page_counts[offset] > 1}
        kept.append([block for block in page if block not in numbers])
    return kept


def _page_number_offsets(page: list[TextBlock], page_number: int) -> dict[TextBlock, int]:
    """Find the blocks that could be the page's number, and how far each is from it. A Roman one counts as right."""
    offsets = {}
    for block in page:
        match = _PAGE_NUMBER.fullmatch(block.text)
        if not match or not block.is_within(_PAGE_NUMBER_MARGIN_SHARE):
            continue
        is_highest = not any(other.bottom > block.top for other in page)
        is_lowest = not any(other.top < block.bottom for other in page)
        if is_highest or is_lowest:
            offsets[block] = int(match["number"]) - page_number if match["number"] else 0
    return offsets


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
        elif paragraphs and _continues_unspaced(paragraphs[-1], block.text):
            paragraphs[-1] += block.text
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


def _continues_unspaced(paragraph: str, next_text: str) -> bool:
    """Tell whether `next_text` carries on a Chinese or Japanese sentence, which has no capitals to go by."""
    return bool(_CJK.match(next_text) and _UNFINISHED_CJK.fullmatch(paragraph))
