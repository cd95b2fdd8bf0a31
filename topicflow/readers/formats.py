"""Which reader reads which kind of file."""

from collections.abc import Callable, Iterator
from pathlib import Path

from topicflow.readers.captions import read_captions
from topicflow.readers.delimited import read_delimited
from topicflow.readers.document import InputSettings, Record
from topicflow.readers.excel import read_excel
from topicflow.readers.html import html_text
from topicflow.readers.json_records import read_json, read_json_lines
from topicflow.readers.parquet import read_parquet
from topicflow.readers.pdf import pdf_text
from topicflow.readers.plain_text import plain_text
from topicflow.readers.sqlite import read_sqlite
from topicflow.readers.word import word_text

RECORD_READERS: dict[str, Callable[[Path, InputSettings], Iterator[Record]]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], read_delimited),
    **dict.fromkeys([".jsonl", ".ndjson"], read_json_lines),
    ".json": read_json,
    ".parquet": read_parquet,
    **dict.fromkeys([".xlsx", ".xlsm"], read_excel),
    **dict.fromkeys([".sqlite", ".sqlite3", ".db"], read_sqlite),
    **dict.fromkeys([".vtt", ".srt"], read_captions),
}
# These give text with a blank line between paragraphs, and headings marked as in Markdown.
PROSE_READERS: dict[str, Callable[[Path, InputSettings], str]] = {
    **dict.fromkeys([".txt", ".text", ".md", ".markdown", ".rst", ""], plain_text),
    **dict.fromkeys([".html", ".htm", ".xhtml"], html_text),
    ".docx": word_text,
    ".pdf": pdf_text,
}
SUFFIXES = [*RECORD_READERS, *PROSE_READERS, ".zip"]
_SAVE_AS = {".xls": ".xlsx", ".xlsb": ".xlsx", ".ods": ".xlsx", ".doc": ".docx", ".odt": ".docx", ".rtf": ".docx"}


def refusal(path: Path) -> str:
    if newer := _SAVE_AS.get(path.suffix.lower()):
        return f"cannot read {path.suffix} files. Save it as {newer}."
    return (
        f"cannot read {path.suffix} files. If it is really one of these, say which with --set input.format=NAME: "
        f"{' '.join(filter(None, SUFFIXES))}."
    )
