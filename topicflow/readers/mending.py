"""Mend text that was encoded twice, such as "cafÃ©", with ftfy."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

from topicflow.readers.document import Document
from topicflow.text.sentences import pieces


def mended(document: Document) -> Document:
    """Return a document with its text, speakers and metadata mended. Its id stays that of the row as it was given."""
    meta = {name: _mended(value) for name, value in document.meta.items()}
    speakers = document.speakers and list(map(_mended, document.speakers))
    if not document.unit_starts:
        text = _mended(document.text)
        is_same = text == document.text and meta == document.meta and speakers == document.speakers
        return document if is_same else replace(document, text=text, meta=meta, speakers=speakers)
    units = list(map(_mended, pieces(document.text, document.unit_starts)))
    starts = list(accumulate(map(len, units[:-1]), initial=0))
    return replace(document, text="".join(units), unit_starts=starts, meta=meta, speakers=speakers)


def _mended(value: Any) -> Any:
    if not isinstance(value, str) or value.isascii():
        return value
    from ftfy import fix_encoding_and_explain

    text, steps = fix_encoding_and_explain(value, fix_c1_controls=False)
    # ftfy would also turn a lone control code into punctuation, and that is no sign of encoding twice.
    return value if steps == [("encode", "latin-1"), ("decode", "windows-1252")] else text
