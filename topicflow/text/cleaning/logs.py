"""Cleaning rules for machine output: stack traces, log dumps, tables of data and blocks of code."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from topicflow.text.cleaning.spans import Line, Span, span_of, split_lines
from topicflow.text.fences import fenced_blocks, is_prose

_LEVEL = r"(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|ERR!?|FATAL|SEVERE|CRITICAL)"
_MACHINE_LINE = re.compile(
    r"at \S++ ?\(\S|at (?:new |async )?\S*[./:]\S*+$|in \w++ \((?:at|created by) "  # Frames of Java, C# and JavaScript.
    r"|Traceback \(most recent call last\)|File \"[^\"]++\", line \d|\.\.\. \d++ more$"
    r"|#?\d++:? (?:\S++ )?0x[0-9a-f]{4}|0x[0-9a-f]{6}"  # Native frames and memory dumps.
    r"|(?:from |In file included from )?[^\s:]{0,200}[/\\.][^\s:/\\.]{1,40}+[:(]\d++\b"  # A place in a source file.
    r"|\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d|Z)"  # A time to less than a second, or in UTC.
    rf"|[^A-Za-z]{{0,40}}+(?:\S{{1,40}} ){{0,4}}\[?{_LEVEL}(?:[\]: ]|$)"  # A level near the start.
    r"|[A-Z][a-z]{2} \d\d? \d\d:\d\d:\d\d \S++ [\w./-]++(?:\[\d++\])?:"  # Syslog.
    r"|[VDIWE]/\w|[IWEF]\d{4} \d\d:|\[ ?\d++(?:\.\d++|%|/\d++)\]|[\w.-]++==\d"  # Android, glog, builds, packages.
)
_PYTHON_FRAME = re.compile(r"File \"[^\"]++\", line \d")
# The line below the header of a Markdown table.
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*---)[-|: ]++")
_SYMBOL = re.compile(r"[{}\[\]();=<>/\\_$]")
_SIGN_OF_CODE = re.compile(r"[{}\[\];=<>\\_]|\w\(|/\w++/")

# One such line may be the error that the writer is asking about. More in a row are a dump.
_FEWEST_LOG_LINES = 2
# Outside a fenced block, it takes this many lines in a row to be sure of code,
_FEWEST_CODE_LINES = 4
# each with at least this share of brackets and other symbols.
_SYMBOL_SHARE_OF_CODE = 0.08


def log_spans(text: str) -> list[Span]:
    """Find stack traces and runs of log lines. The line that names an exception is left, since it says what failed."""
    if "\n" not in text:
        return []
    lines = split_lines(text)
    is_log = [bool(_MACHINE_LINE.match(line.text)) for line in lines]
    for position, line in enumerate(lines[:-1]):
        # Python prints each frame's source below it, and indents it.
        following = lines[position + 1]
        if _PYTHON_FRAME.match(line.text) and text[following.start - 1] in " \t":
            is_log[position + 1] = True
    return [span_of(run[0], run[-1], "logs") for run in _runs(lines, is_log, _FEWEST_LOG_LINES)]


def table_spans(text: str) -> list[Span]:
    """Find the rows of Markdown tables that hold no prose, such as a pasted list of versions or settings."""
    if "---" not in text:
        return []
    lines = split_lines(text)
    is_in_table = [False] * len(lines)
    for position, line in enumerate(lines[1:], 1):
        if _TABLE_RULE.fullmatch(line.text):
            is_in_table[position - 1] = True
        # A table runs to the next blank line.
        is_in_table[position] = is_in_table[position - 1] and not line.starts_paragraph
    is_data = []
    for line, in_table in zip(lines, is_in_table, strict=True):
        is_data.append(in_table and not any(map(is_prose, line.text.split("|"))))
    return [span_of(run[0], run[-1], "logs") for run in _runs(lines, is_data, 1)]


def code_spans(text: str) -> list[Span]:
    """Find fenced blocks and other runs of code. Prose is left, since forms often fence a whole description."""
    if "\n" not in text:
        return []
    lines = split_lines(text)
    is_fenced_code = [False] * len(lines)
    for opening, closing in _fenced_blocks(lines) if "```" in text or "~~~" in text else ():
        for position in range(opening, closing + 1):
            is_fenced_code[position] = not is_prose(lines[position].text)
    is_like_code = [_is_like_code(line) for line in lines]
    runs = [*_runs(lines, is_fenced_code, 1), *_runs(lines, is_like_code, _FEWEST_CODE_LINES)]
    return [span_of(run[0], run[-1], "code") for run in runs]


def _fenced_blocks(lines: Sequence[Line]) -> list[tuple[int, int]]:
    """Return the positions of each block's fences. The blank lines are put back, since they mark a divider."""
    texts: list[str] = []
    position_of = {}
    for position, line in enumerate(lines):
        if line.starts_paragraph:
            texts.append("")
        position_of[len(texts)] = position
        texts.append(line.text)
    return [(position_of[opening], position_of[closing]) for opening, closing in fenced_blocks(texts)]


def _runs(lines: Sequence[Line], is_chosen: Sequence[bool], fewest: int) -> Iterator[list[Line]]:
    """Yield each run of at least `fewest` chosen lines."""
    if sum(is_chosen) < fewest:
        return
    for chosen, positions in groupby(range(len(lines)), key=is_chosen.__getitem__):
        run = [lines[position] for position in positions]
        if chosen and len(run) >= fewest:
            yield run


def _is_like_code(line: Line) -> bool:
    if len(_SYMBOL.findall(line.text)) < _SYMBOL_SHARE_OF_CODE * len(line.text):
        return False
    # A Markdown link has as many symbols as code has, and so has a list with prices or remarks in brackets.
    return "](" not in line.text and bool(_SIGN_OF_CODE.search(line.text)) and not is_prose(line.text)
