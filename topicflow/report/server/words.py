"""Search by words: a full-text index of some texts, which finds what `text.search.meets` does, and sooner."""

import sqlite3
import threading
from collections.abc import Iterable

import numpy as np

from topicflow.text.search import Term, searchable

# The index keeps no copy of the texts. Its `ascii` tokenizer takes any other character for a letter.
_CREATE_INDEX = """
    CREATE VIRTUAL TABLE texts USING fts5(text, content='', columnsize=0, tokenize="ascii tokenchars '$%'")
"""


class WordIndex:
    """A full-text index of some texts, in memory."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._lock = threading.Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute("PRAGMA temp_store = MEMORY")
        self._database.execute(_CREATE_INDEX)
        rows = enumerate(map(searchable, texts))
        with self._database:
            self._size = self._database.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", rows).rowcount

    def __del__(self) -> None:
        self._database.close()

    def matches(self, terms: list[Term]) -> np.ndarray:
        """Return whether each text meets all the terms. With no terms, none does."""
        matches = np.full(self._size, bool(terms))
        for term in terms:
            has_term = np.zeros(self._size, bool)
            has_term[self._rows_with(term)] = True
            matches &= ~has_term if term.is_excluded else has_term
        return matches

    def _rows_with(self, term: Term) -> np.ndarray:
        # A form holds no quotation mark, so nothing in it can be taken for FTS5's syntax.
        match = " OR ".join(f'"{form}"' if form.endswith(" ") else f'"{form}" *' for form in term.forms)
        # One string comes back much sooner than a Python tuple for each row.
        query = "SELECT coalesce(group_concat(rowid), '') FROM texts WHERE texts MATCH ?"
        with self._lock:
            (rows,) = self._database.execute(query, [match]).fetchone()
        return np.fromstring(rows, np.int64, sep=",")
