"""Stable ids for rows that have none: decide whether a table continues an earlier one, or is a new wave.

A wave is a set of rows collected together, such as one round of a survey. Two waves share stock answers by chance, and
seldom a long answer that each has only once. So a table continues another if the two have more in common than chance
explains. It then takes the ids of the rows that they share. Any other row gets an id that no wave has, however many
rows have had its text. Where the shared texts are too plain to tell, the rows' metadata decides.
"""

import json
import os
import tempfile
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, count, groupby, islice
from operator import attrgetter
from typing import NamedTuple

from topicflow.readers.columns import column_key
from topicflow.readers.document import Document, as_text, is_blank
from topicflow.readers.records import derived_id, digest_of

# Two people seldom write the same sentence of this many bytes. Bytes suit scripts that say more with a character.
_DISTINCTIVE_BYTES = 35

# However often a text is written, the chance that another sample has it exactly once is at most 1/e, or 37%.
_SHARE_BEYOND_CHANCE = 0.4

# Two distinctive rows in common, just where one table ends and the other begins, are no coincidence.
_END_OVERLAP_BEYOND_CHANCE = 2

# As few different rows as this could be anyone's stock answers.
_FEW_ROWS = 3

# An export again may differ in a column, such as a status. Its texts must then share as much as two distinctive rows.
_WEIGHT_DESPITE_A_COLUMN = 2

# If most columns differ, the respondents seem to be others. This is more than a list of long options would share.
_WEIGHT_DESPITE_MOST_COLUMNS = 10

# The metadata of this many rows and columns is compared, which bounds memory. Longer tables show enough in their texts.
_COMPARED_ROWS = 1000
_COMPARED_COLUMNS = 12

# With this share of the smaller table's rows alike in text and metadata, and at least this many, chance is ruled out.
_SHARE_ALIKE = 0.8
_FEWEST_ALIKE = 8


@dataclass(eq=False)
class Wave:
    """The derived ids of a table, and of the tables that continued it, in the order of their rows.

    Attributes:
        ids: The ids.
        source: The table's file.
        is_mixed: Whether these are a project's rows of unknown tables, in which order says nothing.
        n_rows: How many ids it had when it was stored, with any that have been erased.
    """

    ids: list[str]
    source: str = ""
    is_mixed: bool = False
    n_rows: int = 0

    @property
    def n_erased(self) -> int:
        """How many of its rows have been erased."""
        return max(0, self.n_rows - len(self.ids))

    @cached_property
    def digests(self) -> list[str]:
        """The hash of each row's text and date, which is its id without the occurrence number."""
        return list(map(digest_of, self.ids))

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each digest occurs."""
        return Counter(self.digests)


class _Row(NamedTuple):
    """A row's date, and from 0 to 1 how unlikely another person is to write the same."""

    date: str | None
    weight: float


class Waves:
    """Assigns stable ids to the rows that have none, across all the tables of an input, or of a project.

    Args:
        earlier: A project's waves.
        recall: Yields the stored documents with some of their ids.
        is_erased: Tells whether an id is that of an erased document.
    """

    def __init__(
        self,
        earlier: Iterable[Wave] = (),
        recall: Callable[[list[str]], Iterable[Document]] = lambda _: (),
        is_erased: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self._waves = dict.fromkeys(earlier)
        self._recall = recall
        self._is_erased = is_erased
        self._rows: dict[str, _Row] = {}
        # By stable id, the hashes of a row's metadata.
        self._metadata: dict[str, dict[str, int]] = {}
        # These two are filled only when a further table needs them, since most input is one table.
        self._waves_by_digest: dict[str, list[Wave]] = {}
        self._taken: set[str] = set()
        self._unindexed = list(self._waves)

    def of_rows(self, live_ids: Collection[str]) -> list[Wave]:
        """Return the waves, with only these ids in them."""
        waves = []
        for wave in self._waves:
            ids = [row_id for row_id in wave.ids if row_id in live_ids]
            n_erased = wave.n_erased + sum(map(self._is_erased, wave.ids))
            if ids:
                waves.append(replace(wave, ids=ids, n_rows=len(ids) + n_erased))
        return waves

    def identify(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Return the documents of one or more tables, in order, each with its stable id."""
        tables = groupby(documents, attrgetter("source"))
        return chain.from_iterable(self._identify_table(table, source) for source, table in tables)

    def _identify_table(self, documents: Iterator[Document], source: str) -> Iterator[Document]:
        """Yield rows unchanged until one that an earlier table had too. From there, ids depend on the whole table."""
        ids: list[str] = []
        metadata: list[dict[str, int]] = []
        for document in documents:
            if document.id_is_derived:
                self._index()
                if digest_of(document.id) in self._waves_by_digest:
                    yield from self._identify_rest(chain([document], documents), ids, metadata, source)
                    return
                self._add_row(document, ids, metadata)
            yield document
        if ids:
            self._metadata.update(zip(ids, metadata, strict=False))
            self._add(Wave(ids, os.path.realpath(source)))

    def _identify_rest(
        self, documents: Iterator[Document], ids: list[str], metadata: list[dict[str, int]], source: str
    ) -> Iterator[Document]:
        """Read a table to its end, which completes `ids`, and then yield the rows. Their texts wait on disk."""
        waiting = []
        with tempfile.TemporaryFile("w+", encoding="ascii") as spool:
            for document in documents:
                if document.id_is_derived:
                    self._add_row(document, ids, metadata)
                spool.write(json.dumps([document.text, document.meta]) + "\n")
                waiting.append(replace(document, text="", meta={}))
            stable_ids = dict(zip(ids, self._stable_ids(Wave(ids, os.path.realpath(source)), metadata), strict=True))
            self._metadata.update(zip(stable_ids.values(), metadata, strict=False))
            spool.seek(0)
            for document, line in zip(waiting, spool, strict=True):
                text, meta = json.loads(line)
                row_id = stable_ids[document.id] if document.id_is_derived else document.id
                yield replace(document, id=row_id, text=text, meta=meta)

    def _add_row(self, document: Document, ids: list[str], metadata: list[dict[str, int]]) -> None:
        """Weigh a document that has a derived id, and add it to its table's `ids` and `metadata`."""
        ids.append(document.id)
        if len(ids) <= _COMPARED_ROWS:
            metadata.append(_hashed_metadata(document))
        self._rows[digest_of(document.id)] = _weighed(document)

    def _stable_ids(self, table: Wave, metadata: list[dict[str, int]]) -> list[str]:
        """Return the stable ids of a table's rows, and remember them."""
        sharing = dict.fromkeys(wave for digest in table.counts for wave in self._waves_by_digest.get(digest, ()))
        sharing_waves = [wave for wave in sharing if wave in self._waves]
        for wave in sharing_waves:
            if wave.counts == table.counts and self._judge_by_metadata(table, metadata, wave) is not False:
                return self._ids_from(table, wave.ids, has_erased=False)
        continued = []
        for wave in sharing_waves:
            verdict = self._judge_by_metadata(table, metadata, wave)
            if self._continues(table, wave) if verdict is None else verdict:
                continued.append(wave)
        offered = [row_id for wave in continued for row_id in self._overlap(table, wave)]
        has_erased = any(wave.n_erased or wave.is_mixed for wave in continued)
        ids = self._ids_from(table, offered, has_erased=has_erased)
        self._remember(Wave(ids, table.source), continued)
        return ids

    def _judge_by_metadata(self, table: Wave, metadata: list[dict[str, int]], wave: Wave) -> bool | None:
        """Tell whether two tables' shared answers are the same people's, or return None if their texts must decide."""
        if wave.is_mixed or not any(metadata) or max(len(table.ids), len(wave.ids)) > _COMPARED_ROWS:
            return None
        common = table.counts & wave.counts
        singles = [self._rows[digest] for digest in common if table.counts[digest] == wave.counts[digest] == 1]
        weight = sum(row.weight for row in singles)
        if weight >= _WEIGHT_DESPITE_MOST_COLUMNS or any(_has_time(self._rows[digest].date) for digest in common):
            return None

        stored = self._recall([row_id for row_id in wave.ids if row_id not in self._metadata])
        self._metadata.update((document.id, _hashed_metadata(document)) for document in stored)
        new = list(zip(table.digests, metadata, strict=True))
        old = [(digest_of(row_id), self._metadata.get(row_id, {})) for row_id in wave.ids]
        columns = list(_filled_columns(new, common) & _filled_columns(old, common))
        n_alike = [(_count_values(new, [name]) & _count_values(old, [name])).total() for name in columns]
        n_differing = sum(2 * n < common.total() for n in n_alike)
        if not n_differing:
            new_rows, old_rows = _count_values(new, columns), _count_values(old, columns)
            n_same_people = sum(n == old_rows[row] == 1 for row, n in new_rows.items())
            enough = max(_FEWEST_ALIKE, _SHARE_ALIKE * min(len(new), len(old)))
            return True if columns and n_same_people >= enough else None

        has_grown = len(new) > len(old)
        if _contains_in_order(table, wave) and (has_grown or table.source == wave.source):
            return None
        if weight >= _SHARE_ALIKE * min(len(new), len(old)):
            return None
        most_differ = n_differing > max(1, len(columns) / 2)
        return False if most_differ or weight < _WEIGHT_DESPITE_A_COLUMN else None

    def _continues(self, table: Wave, wave: Wave) -> bool:
        """Tell whether two tables share more than chance explains, among the rows of the dates that both have."""
        if wave.is_mixed and table.counts <= wave.counts:
            return True
        if any(self._rows[digest].date for digest in table.counts.keys() & wave.counts.keys()):
            table, wave = self._on_common_dates(table, wave)
        if _contains_in_order(table, wave) or _has_grown_in_place(table, wave):
            return True

        common = table.counts.keys() & wave.counts.keys()
        shared = {digest for digest in common if table.counts[digest] == wave.counts[digest] == 1}
        shared_weight = sum(self._rows[digest].weight for digest in shared)
        if shared_weight < 1:
            return False
        self._weigh_stored(wave)
        new = self._evidence(table, shared, common)
        old = self._evidence(wave, shared, common)
        if shared_weight >= _SHARE_BEYOND_CHANCE * min(sum(map(abs, new)), sum(map(abs, old))):
            return True
        oldest_first = min(max(accumulate(reversed(old))), max(accumulate(new)))
        newest_first = min(max(accumulate(old)), max(accumulate(reversed(new))))
        return max(oldest_first, newest_first) >= _END_OVERLAP_BEYOND_CHANCE

    def _evidence(self, table: Wave, shared: set[str], common: set[str]) -> list[float]:
        """Return each row's weight if it is shared, and the negative if the other table lacks it. Repeats get 0."""
        evidence = []
        for digest in table.digests:
            if digest in shared:
                evidence.append(self._rows[digest].weight)
            elif digest in common or table.counts[digest] > 1:
                evidence.append(0)
            else:
                evidence.append(-self._rows[digest].weight)
        return evidence

    def _on_common_dates(self, table: Wave, wave: Wave) -> tuple[Wave, Wave]:
        """Return both tables with only the rows that they could share."""
        self._weigh_stored(wave)
        dates = {self._rows[digest].date for digest in table.counts}
        dates &= {self._rows[digest].date for digest in wave.counts}
        new, old = (
            Wave([row_id for row_id in rows.ids if self._rows[digest_of(row_id)].date in dates], rows.source)
            for rows in (table, wave)
        )
        return new, old

    def _overlap(self, table: Wave, wave: Wave) -> list[str]:
        """Return the ids that a table may take from a wave: all but undated rows outside a rolling export's window."""
        if wave.is_mixed or table.counts.keys() <= wave.counts.keys():
            return wave.ids
        start = _count_rows_outside_window(wave.digests, table, wave)
        end = len(wave.ids) - _count_rows_outside_window(wave.digests[::-1], table, wave)
        return [
            row_id
            for position, (row_id, digest) in enumerate(zip(wave.ids, wave.digests, strict=True))
            if digest in table.counts and (start <= position < end or self._rows[digest].date)
        ]

    def _ids_from(self, table: Wave, offered: Iterable[str], *, has_erased: bool) -> list[str]:
        """Give each row the next offered id with its digest, or else a free one.

        `has_erased` says that the table may hold rows that were erased from the project.
        """
        offers: dict[str, deque[str]] = defaultdict(deque)
        for row_id in dict.fromkeys(offered):
            offers[digest_of(row_id)].append(row_id)
        free_ids: dict[str, Iterator[str]] = {}
        ids = []
        for digest in table.digests:
            if offers.get(digest):
                ids.append(offers[digest].popleft())
                continue
            if digest not in free_ids:
                is_new_answer = digest in self._waves_by_digest and not has_erased
                free_ids[digest] = self._free_ids(digest, is_new_answer)
            ids.append(next(free_ids[digest]))
        return ids

    def _free_ids(self, digest: str, is_new_answer: bool) -> Iterator[str]:
        """Yield the ids that no wave has. An erased id goes to a row that may be the erased one, to keep it out."""
        for occurrence in count(1):
            row_id = derived_id(digest, occurrence)
            if row_id not in self._taken and not (is_new_answer and self._is_erased(row_id)):
                yield row_id

    def _remember(self, table: Wave, continued: Sequence[Wave]) -> None:
        """Add a wave, and merge in those that it mostly repeats, so that a growing export's rows are listed once."""
        table_ids = set(table.ids)
        if any(table_ids.issubset(wave.ids) for wave in continued):
            return
        older_ids = []
        for wave in continued:
            left_ids = [row_id for row_id in wave.ids if row_id not in table_ids]
            if not wave.is_mixed and 2 * (len(wave.ids) - len(left_ids)) > len(table_ids):
                older_ids.extend(left_ids)
                del self._waves[wave]
        self._add(Wave([*dict.fromkeys(older_ids), *table.ids], table.source))

    def _add(self, wave: Wave) -> None:
        self._waves[wave] = None
        self._unindexed.append(wave)

    def _index(self) -> None:
        """Bring `_taken` and `_waves_by_digest` up to date."""
        while self._unindexed:
            wave = self._unindexed.pop(0)
            self._taken.update(wave.ids)
            for digest in wave.counts:
                self._waves_by_digest.setdefault(digest, []).append(wave)

    def _weigh_stored(self, wave: Wave) -> None:
        """Weigh those of a wave's rows that only the project has."""
        unknown_ids = [row_id for row_id in wave.ids if digest_of(row_id) not in self._rows]
        self._rows.update((digest_of(row_id), _Row(None, 0)) for row_id in unknown_ids)
        self._rows.update((digest_of(document.id), _weighed(document)) for document in self._recall(unknown_ids))


def _weighed(document: Document) -> _Row:
    """Weigh a row by its length, cubed so that a stock phrase counts for little. A time of day gives full weight."""
    if _has_time(document.date):
        return _Row(document.date, 1)
    n_bytes = len(document.text[:_DISTINCTIVE_BYTES].strip().encode(errors="replace"))
    return _Row(document.date, min(1, n_bytes / _DISTINCTIVE_BYTES) ** 3)


def _has_time(date: str | None) -> bool:
    time_of_day = (date or "").partition("T")[2]
    return bool(time_of_day) and not time_of_day.startswith("00:00")


def _hashed_metadata(document: Document) -> dict[str, int]:
    """Hash the filled cells among a row's first metadata columns, by column. A file's name says nothing of its rows."""
    cells = islice(document.meta.items(), _COMPARED_COLUMNS)
    return {
        column_key(name): hash(as_text(value).strip().casefold())
        for name, value in cells
        if name != "file" and not is_blank(value)
    }


def _filled_columns(rows: Iterable[tuple[str, dict[str, int]]], digests: Collection[str]) -> set[str]:
    return {name for digest, cells in rows if digest in digests for name in cells}


def _count_values(rows: Iterable[tuple[str, dict[str, int]]], columns: Sequence[str]) -> Counter[tuple]:
    """Count the rows that have each digest together with each set of values in these columns."""
    return Counter((digest, *map(cells.get, columns)) for digest, cells in rows)


def _contains_in_order(table: Wave, wave: Wave) -> bool:
    """Tell whether a table is an earlier one, or that with rows added at one end. Even short rows can show this."""
    if table.counts == wave.counts:
        return True
    if len(wave.counts) <= _FEW_ROWS and table.source != wave.source:
        return False
    n_rows = len(wave.digests)
    return wave.digests in (table.digests[:n_rows], table.digests[-n_rows:])


def _has_grown_in_place(table: Wave, wave: Wave) -> bool:
    """Tell whether a file still has all its rows, in any order, and most answers exactly as often as before."""
    if table.source != wave.source or not wave.counts <= table.counts:
        return False
    n_as_often = sum(table.counts[digest] == n_rows for digest, n_rows in wave.counts.items())
    return n_as_often > max(_FEW_ROWS, len(table.counts) / 2)


def _count_rows_outside_window(digests: Sequence[str], table: Wave, wave: Wave) -> int:
    """Count the rows at one end of a wave that lie before a table's window. A few missing rows are only deletions."""
    missing = []
    for position, digest in enumerate(digests):
        if digest not in table.counts:
            missing.append(position)
        elif table.counts[digest] == wave.counts[digest] == 1:
            return missing[-1] + 1 if len(missing) > _FEW_ROWS else 0
    return 0
