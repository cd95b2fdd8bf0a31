"""Erasing documents from the user-level cache: their vectors, their transcripts, and replies that quote them."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from topicflow.commands.forget.eraser import ErasedRow, letters
from topicflow.errors import TopicflowError
from topicflow.files import cache_folder
from topicflow.hashing import text_key
from topicflow.media import transcripts
from topicflow.text.sentences import pieces

# Long enough for another process to finish writing a batch.
_LOCK_TIMEOUT_SECONDS = 120

# A reply that shares this many characters in a row with a text quotes it. That is four or five words of English.
_QUOTE_LENGTH = 24


def erase_from_cache(rows: Sequence[ErasedRow], other_keys: set[bytes]) -> None:
    """Delete what the cache holds of these rows, and of the texts with these hashes, for every encoder and model."""
    # The stored vectors find the entries of texts that were cleaned first. The keys find those of other encoders.
    vectors = {vector for row in rows for vector in row.vectors}
    keys = {key for row in rows for key in _piece_keys(row)}
    for path in cache_folder("vectors").glob("*.sqlite"):
        _erase_vectors(path, keys | other_keys, vectors)

    quotes = {quote for row in rows for quote in _quotes(row.text)}
    short_texts = {letters(row.text) for row in rows if 0 < len(letters(row.text)) < _QUOTE_LENGTH}
    for path in cache_folder("replies").glob("*.json"):
        reply = _reply_text(path)
        if not quotes.isdisjoint(_quotes(reply)) or any(text in letters(reply) for text in short_texts):
            path.unlink(missing_ok=True)
    _erase_transcripts([letters(row.text) for row in rows])


def _piece_keys(row: ErasedRow) -> set[bytes]:
    """Return the cache's key for each piece of a row's text, under every way that it was cut."""
    return {text_key(piece.strip()) for starts in row.cuts for piece in pieces(row.text, starts)}


def _erase_transcripts(texts: Sequence[str]) -> None:
    """Delete each transcribed window whose words are part of one of these texts, and any that cannot be read."""
    for path in transcripts.cached_files():
        heard = transcripts.read(path)
        words = letters(heard.text) if heard else ""
        if heard is None or (words and any(words in text for text in texts)):
            path.unlink(missing_ok=True)


def _erase_vectors(path: Path, keys: set[bytes], vectors: set[bytes]) -> None:
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None)) as database:
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'vectors'").fetchone():
                return
            database.create_function("is_erased", 2, lambda key, vector: key in keys or vector in vectors)
            database.execute("PRAGMA secure_delete = ON")
            if database.execute("DELETE FROM vectors WHERE is_erased(key, vector)").rowcount:
                # Pages that were split before this can hold stale copies of a row.
                database.execute("VACUUM")
    except sqlite3.OperationalError as error:
        raise TopicflowError(f"{path}: cannot erase from the cache ({error}). Delete that file, and repeat.") from None
    except sqlite3.DatabaseError:
        path.unlink()  # It is damaged, so it cannot be searched, and its next user would start it afresh.


def _reply_text(path: Path) -> str:
    stored = path.read_text(encoding="utf-8", errors="replace")
    try:
        return str(json.loads(stored)["text"])
    except (ValueError, KeyError, TypeError):
        return stored


def _quotes(text: str) -> set[str]:
    plain = letters(text)
    return {plain[start : start + _QUOTE_LENGTH] for start in range(len(plain) - _QUOTE_LENGTH + 1)}
