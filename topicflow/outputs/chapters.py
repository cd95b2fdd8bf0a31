"""Segments as chapters, in Markdown or WebVTT. Users' text is escaped, so that it stays text."""

import html
import re
from collections.abc import Iterable, Iterator

from topicflow.errors import ConfigError, InputError, suggest

FORMATS = ("markdown", "vtt")
_INLINE_MARKUP = re.compile(r"[\\`*_\[\]<>&|~]")
_LINE_MARKUP = re.compile(r"^(\d*)([#+=-]|(?<=\d)[.)])", re.MULTILINE)


def check_format(name: str) -> None:
    if name not in FORMATS:
        raise ConfigError(f"There is no chapter format {name!r}. {suggest(name, FORMATS)}")


def as_chapters(results: Iterable[dict], format_name: str) -> str:
    blocks = _markdown(results) if format_name == "markdown" else _webvtt(list(results))
    return "\n\n".join(blocks) + "\n"


def _markdown(results: Iterable[dict]) -> Iterator[str]:
    for result in results:
        yield f"# {_escaped(' '.join(result['id'].split()))}"
        for number, segment in enumerate(result["segments"], 1):
            start = segment.get("start_seconds")
            yield f"## {'' if start is None else _clock(start)[:-4] + ' '}{_escaped(_title(segment, number))}"
            if segment.get("speakers"):
                yield f"Speakers: {_escaped(', '.join(segment['speakers']))}"
            yield _escaped(segment["text"])


def _webvtt(results: list[dict]) -> Iterator[str]:
    if len(results) != 1:
        raise InputError(f"A WebVTT file holds one transcript, and the input has {len(results)}. Give one at a time.")
    segments = results[0]["segments"]
    starts = [segment.get("start_seconds") for segment in segments]
    if None in starts or not starts:
        raise InputError(f"{results[0]['id']} has no times. Give captions or `start_seconds`, or use markdown.")
    closing = segments[-1]["end_seconds"]
    yield "WEBVTT"
    for number, (segment, start, end) in enumerate(zip(segments, starts, [*starts[1:], closing], strict=True), 1):
        title = html.escape(_title(segment, number), quote=False)
        yield f"{number}\n{_clock(start)} --> {_clock(max(end, start + 0.001))}\n{title}"


def _title(segment: dict, number: int) -> str:
    return segment["title"] or f"Chapter {number}"


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(1000 * max(0, seconds)), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def _escaped(text: str) -> str:
    lines = "\n".join(line.strip() for line in text.strip().splitlines())
    return _LINE_MARKUP.sub(r"\1\\\2", _INLINE_MARKUP.sub(r"\\\g<0>", lines))
