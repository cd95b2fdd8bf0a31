"""Erasing documents from the user-level cache: their vectors, transcripts and frames, and replies that quote them."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from topicflow.commands.forget.documents import Documents
from topicflow.commands.forget.wording import OwnWording, words_of
from topicflow.embed.cache import erase_vectors
from topicflow.files import cache_folder
from topicflow.hashing import text_key
from topicflow.media import transcripts
from topicflow.pipeline.columns import clean_texts
from topicflow.text.sentences import pieces


def quoting_replies(wording: OwnWording) -> list[Path]:
    """List the cached replies of language models that hold the erased documents' own wording."""
    return [path for path in cache_folder("replies").glob("*.json") if wording.is_in(_reply_text(path))]


def erase_from_cache(documents: Documents, wording: OwnWording) -> None:
    """Delete what the cache holds of the erased documents and their own terms, for every encoder and model."""
    for path in quoting_replies(wording):
        path.unlink(missing_ok=True)
    keys = {text_key(text.strip()) for text in wording.found}
    for table in documents.erased_tables():
        keys.update(text_key(piece.strip()) for piece in _pieces(table))
        _erase_transcripts(table["text"].to_pylist())
        if "frames" in table.column_names:
            _erase_frames(set(table["frames"].drop_null().to_pylist()))
    erase_vectors(documents.ids, keys)


def _pieces(table: pa.Table) -> Iterator[str]:
    """Yield the rows' texts as any command may have embedded them: whole or cut, as given or cleaned."""
    cuts = zip(table["sentence_starts"].to_pylist(), table["unit_starts"].to_pylist(), strict=True)
    for text, (sentence_starts, unit_starts) in zip(clean_texts(table), cuts, strict=True):
        for starts in filter(None, ([0], sentence_starts, unit_starts)):
            yield from pieces(text.stored, starts)
            yield from text.pieces(starts)


def _erase_transcripts(texts: list[str]) -> None:
    """Delete each transcribed window whose words are part of one of these texts, and any that cannot be read."""
    paths = transcripts.cached_files()
    letters = "\n".join("".join(words_of(text)) for text in texts) if paths else ""
    for path in paths:
        heard = transcripts.read(path)
        heard_letters = "".join(words_of(heard.text)) if heard else ""
        if heard is None or (heard_letters and heard_letters in letters):
            path.unlink(missing_ok=True)


def _erase_frames(frames: set[bytes]) -> None:
    sizes = set(map(len, frames))
    for path in cache_folder("frames").glob("*.bin"):
        if path.stat().st_size in sizes and path.read_bytes() in frames:
            path.unlink(missing_ok=True)


def _reply_text(path: Path) -> str:
    stored = path.read_text(encoding="utf-8", errors="replace")
    try:
        return str(json.loads(stored)["text"])
    except (ValueError, KeyError, TypeError):
        return stored
