"""Guards against input that looks like a failed export or a slip. They stop a command before it changes a row."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from topicflow.config import Config
from topicflow.errors import ConfigError, InputError
from topicflow.pipeline.rows import RowSet
from topicflow.readers.columns import column_key
from topicflow.readers.document import is_blank
from topicflow.readers.rejects import Reject

# Removing more than this share of the stored rows looks like a failed export, or one day's file taken for the whole.
_SAFE_SHARE_TO_REMOVE = 0.5

# People correct a few texts between two exports. A shifted column or another encoding changes most of them.
_SAFE_SHARE_TO_REWRITE = 0.25

# Fewer rewritten rows than this could be corrections by hand, however small the project.
_FEWEST_TO_STOP_FOR = 10

# When each new text replaces this many different ones, the column holds a category or a placeholder.
_TEXTS_PER_PLACEHOLDER = 5

# People rewrite a row or two from scratch. This many could be the first of the ids that have started again.
_FEWEST_REUSED_IDS = 3

# A full export has room for more: this share of the rows that it repeats may be rewritten from scratch.
_SAFE_SHARE_UNRELATED = 0.01

# An export has few placeholders, such as "[removed]" and "[deleted]". Further repeated texts are stock answers.
_MOST_PLACEHOLDERS = 2

# A quiet day's row or two may lack a text or a date. So may more, unless the project's gaps make it this unlikely.
_FEWEST_IN_AN_EMPTY_COLUMN = 3
_CHANCE_OF_AN_EMPTY_COLUMN = 0.001

# A column of categories, which the report compares, has this many rows for each of its values.
_ROWS_PER_CATEGORY = 5

# Dates have failed if more than the first share of the new rows lack one, in a project where under the second do.
_SHARE_UNDATED_IN_FAILURE = 0.75
_SHARE_UNDATED_AS_USUAL = 0.1

_REMEDY = "Nothing was changed. Check the input with `topicflow ingest`; if it is right, add --force."

# Judging this many rewritten rows gives the share of unrelated ones to within a few percent.
ROWS_TO_JUDGE = 1000

# A correction keeps at least this share of the shorter text's character n-grams.
_KEPT_BY_A_CORRECTION = 0.5

# Short n-grams survive a typo in a short text. Any two long texts share most short ones, so those need longer ones.
# Each pair is the fewest characters in a text, and the length of its n-grams.
_NGRAM_LENGTHS = ((200, 10), (30, 4), (0, 2))

# The start of a text and its end show as much as all of it.
_CHARACTERS_AT_EACH_END = 5000


def check_rewriting(rows: RowSet) -> None:
    """Refuse to replace the texts, or take away the dates or a column, of an unusual share of the stored rows."""
    known_ids = [row_id for row_id in rows.incoming if row_id in rows.stored]
    rewritten = [row_id for row_id in known_ids if rows.incoming[row_id].content != rows.stored[row_id].content]
    if _is_unusual(len(rewritten), rows):
        # A text that has only been added to loses nothing.
        altered = [old_and_new.id for old_and_new in _rewrites(rewritten, rows, rows) if not _is_extended(old_and_new)]
        n_altered = round(len(altered) * max(1, len(rewritten) / ROWS_TO_JUDGE))
        if _is_unusual(n_altered, rows):
            raise InputError(
                f"{rows.folder.path}: this input would rewrite {len(rewritten):,} of the {len(rows.stored):,} stored "
                f"texts, such as that of id {altered[0]!r:.60}. {_REMEDY}"
            )

    n_texts_before = len({rows.stored[row_id].content for row_id in rewritten})
    n_texts_after = len({rows.incoming[row_id].content for row_id in rewritten})
    if n_texts_before >= max(_FEWEST_TO_STOP_FOR, _TEXTS_PER_PLACEHOLDER * n_texts_after):
        raise InputError(
            f"{rows.folder.path}: this input would rewrite {n_texts_before:,} different texts with only "
            f"{n_texts_after:,}, such as that of id {rewritten[0]!r:.60}. {_REMEDY}"
        )

    undated = [row_id for row_id in known_ids if rows.stored[row_id].date and not rows.incoming[row_id].date]
    if _is_unusual(len(undated), rows):
        raise InputError(
            f"{rows.folder.path}: this input would take the date from {len(undated):,} of the {len(rows.stored):,} "
            f"stored rows, such as id {undated[0]!r:.60}. If the date column has another name, give it with --date. "
            f"{_REMEDY}"
        )

    changed = [row_id for row_id in known_ids if rows.incoming[row_id].digest != rows.stored[row_id].digest]
    if _is_unusual(len(changed), rows):
        for name, n_sampled in _lost_columns(_rewrites(changed, rows, rows, "meta")).most_common(1):
            n_lost = round(n_sampled * max(1, len(changed) / ROWS_TO_JUDGE))
            if _is_unusual(n_lost, rows):
                raise InputError(
                    f"{rows.folder.path}: this input lacks the column {name!r:.60}, and would take it from "
                    f"{n_lost:,} of the {len(rows.stored):,} stored rows. {_REMEDY}"
                )


def is_failed_column(n_rows: int, n_stored_gaps: int, n_stored: int) -> bool:
    """Tell whether a column that is empty in all of a table's rows is more than chance, given a project's gaps."""
    share_of_gaps = (n_stored_gaps + 1) / (n_stored + 2)
    return n_rows >= _FEWEST_IN_AN_EMPTY_COLUMN and share_of_gaps**n_rows < _CHANCE_OF_AN_EMPTY_COLUMN


def check_undated(source: str, row_ids: Iterable[str], rows: RowSet) -> None:
    """Refuse a table whose new rows nearly all lack a date, where the project's nearly all have one."""
    new = [rows.incoming[row_id] for row_id in row_ids if row_id not in rows.stored]
    n_undated = sum(not place.date for place in new)
    if n_undated < _FEWEST_TO_STOP_FOR or n_undated <= _SHARE_UNDATED_IN_FAILURE * len(new):
        return
    if sum(not place.date for place in rows.stored.values()) < _SHARE_UNDATED_AS_USUAL * len(rows.stored):
        raise InputError(f"{source}: {n_undated:,} of its {len(new):,} new rows have no date. {_REMEDY}")


def check_categories(source: str, n_rows: int, missing: Collection[str], rows: RowSet) -> None:
    """Refuse a table if a `missing` column holds categories in most of the project's newest rows.

    The report compares such groups, and would go on without the new rows. A few rows may be a correction by hand.
    """
    if not missing or n_rows < _FEWEST_TO_STOP_FOR:
        return
    sample = list(islice(reversed(rows.stored.values()), ROWS_TO_JUDGE))
    values: dict[str, list[str]] = defaultdict(list)
    for _, meta in rows.values("meta", sample):
        for name, value in json.loads(meta).items():
            if column_key(name) in missing and not is_blank(value):
                values[name].append(str(value))
    for name, filled in values.items():
        if 2 * len(filled) > len(sample) and 1 < len(set(filled)) <= len(filled) / _ROWS_PER_CATEGORY:
            raise InputError(
                f"{source}: the column {name!r:.60}, which earlier tables had and which groups their rows, is missing. "
                "Check the export, or add --force once to go on without it. Nothing was changed."
            )


def check_pruning(rows: RowSet, n_removed: int, rejects: list[Reject]) -> None:
    """Refuse to remove rows on the word of an input that looks incomplete."""
    if rejects:
        raise InputError(
            f"{rejects[0].source}, {rejects[0].place}: this row cannot be read, so --prune could take it for gone. "
            "Mend it, or add --force."
        )
    if n_removed > _SAFE_SHARE_TO_REMOVE * len(rows.stored):
        raise InputError(
            f"{rows.folder.path}: --prune would remove {n_removed:,} of the {len(rows.stored):,} stored rows, as the "
            f"input is cut short or has other ids. {_REMEDY}"
        )


class Rewrite(NamedTuple):
    """Two texts that have had one id."""

    id: str
    old: str
    new: str


def check_reuse(source: str, sample: Sequence[Rewrite], n_rewritten: int, n_known: int) -> None:
    """Refuse a file that gives known ids to unrelated texts.

    Args:
        source: The file.
        sample: Some of the rows in which its text differs from that of other input.
        n_rewritten: How many such rows it has.
        n_known: How many of its ids other input has had.
    """
    reused = _unrelated(sample)
    n_reused = round(len(reused) * n_rewritten / len(sample)) if sample else 0
    too_many = min(_SAFE_SHARE_TO_REWRITE * n_known, max(_FEWEST_TO_STOP_FOR, _SAFE_SHARE_UNRELATED * n_known))
    if n_reused >= max(_FEWEST_REUSED_IDS, too_many):
        raise InputError(
            f"{source}: {n_reused:,} of its ids, such as {reused[0].id!r:.60}, are those of unrelated texts in other "
            "input, so rows would be lost. Nothing was changed. If the ids start again in each file, make them unique "
            'or name another column with --id, or remove the column and give --id "". If these are corrections, add '
            "--force."
        )


def check_replacing(before: RowSet, after: RowSet, read_otherwise: Collection[str]) -> None:
    """Refuse a `run` that would throw most of a project's rows away.

    A row survives if the input has its text, or a correction under its id, or if its id is among `read_otherwise`.
    """
    contents = {place.content for place in after.incoming.values()}
    gone = [row_id for row_id, place in before.stored.items() if place.content not in contents]
    gone = [row_id for row_id in gone if row_id not in read_otherwise]
    rewritten = [row_id for row_id in gone if row_id in after.incoming]
    n_lost = len(gone) - len(rewritten)
    most_to_lose = _SAFE_SHARE_TO_REMOVE * len(before.stored)
    if n_lost <= most_to_lose < len(gone):
        n_unrelated = len(_unrelated(_rewrites(rewritten, before, after)))
        n_lost += round(n_unrelated * max(1, len(rewritten) / ROWS_TO_JUDGE))
    if n_lost > most_to_lose:
        path = before.folder.path
        raise InputError(
            f"{path} is a project, and this run would throw away {n_lost:,} of its {len(before.stored):,} rows. "
            f"Nothing was changed. To add this input to them, use `topicflow refresh {path} INPUT`. To replace them, "
            "add --force, or give -o a new folder."
        )


def needed_columns(config: Config, rows: RowSet) -> dict[str, str]:
    """Return the setting that depends on each of some metadata columns, by the column's key."""
    report = config.report
    if not (config.model.from_column or report.formula):
        return {}
    # One row of each shard shows the columns that the project has.
    places = list({place.shard: place for place in rows.stored.values()}.values())
    stored = {name for _, meta in rows.values("meta", places) for name in json.loads(meta)}
    needed = {}
    if report.formula:
        from topicflow.exports.statistics.formula import parse_formula

        # A formula that was never right is for the report to point out.
        with suppress(ConfigError):
            terms = parse_formula(report.formula, {*stored, "date", "year"})
            needed = {variable.column: "report.formula" for term in terms for variable in term}
        needed[report.cluster or ""] = "report.cluster"
    needed[config.model.from_column or ""] = "model.from_column"
    stored_keys = set(map(column_key, stored))
    return {column_key(name): key for name, key in needed.items() if column_key(name) in stored_keys}


def _rewrites(row_ids: Sequence[str], before: RowSet, after: RowSet, column: str = "text") -> list[Rewrite]:
    """Return the stored and the incoming values of a column, for an even sample of some ids."""
    n_sampled = min(len(row_ids), ROWS_TO_JUDGE)
    sample = [row_ids[number * len(row_ids) // n_sampled] for number in range(n_sampled)]
    old = dict(before.values(column, [before.stored[row_id] for row_id in sample]))
    new = dict(after.values(column, [after.incoming[row_id] for row_id in sample]))
    return [Rewrite(row_id, old[position], new[position]) for position, row_id in enumerate(sample)]


def _lost_columns(metadata: Sequence[Rewrite]) -> Counter[str]:
    """Count, for each column, the rows whose old metadata has a value in it and whose new metadata lacks it."""
    lost: Counter[str] = Counter()
    for _, old, new in metadata:
        kept = set(map(column_key, json.loads(new)))
        lost.update(
            name for name, value in json.loads(old).items() if column_key(name) not in kept and not is_blank(value)
        )
    return lost


def _is_extended(rewrite: Rewrite) -> bool:
    """Tell whether the new text holds all of the old. Saving a file again may change its spaces and line ends."""
    return " ".join(rewrite.old.split()) in " ".join(rewrite.new.split())


def _is_unusual(n_rows: int, rows: RowSet) -> bool:
    return n_rows >= _FEWEST_TO_STOP_FOR and n_rows > _SAFE_SHARE_TO_REWRITE * len(rows.stored)


def _unrelated(rewrites: Sequence[Rewrite]) -> list[Rewrite]:
    """Return the rewrites whose two texts have nothing to do with each other.

    A placeholder, such as "[removed]" or an empty cell, is related to any text. It is known by standing in for several.
    """
    old_placeholders = _placeholders([rewrite.old for rewrite in rewrites])
    new_placeholders = _placeholders([rewrite.new for rewrite in rewrites])
    found = []
    for position, rewrite in enumerate(rewrites):
        if rewrite.old not in old_placeholders and rewrite.new not in new_placeholders:
            other = rewrites[position - 1] if len(rewrites) > 1 else Rewrite("", "", "")
            if not _is_correction(rewrite, other):
                found.append(rewrite)
    return found


def _placeholders(texts: Sequence[str]) -> set[str]:
    return {text for text, n_rows in Counter(texts).most_common(_MOST_PLACEHOLDERS) if n_rows > 1}


def _is_correction(rewrite: Rewrite, other: Rewrite) -> bool:
    """Compare two texts' n-grams, but for those that another row has too, such as a template's or a signature's."""
    n_characters = min(len(rewrite.old), len(rewrite.new))
    length = next(length for fewest, length in _NGRAM_LENGTHS if n_characters >= fewest)
    old = _ngrams(rewrite.old, length) - _ngrams(other.old, length)
    new = _ngrams(rewrite.new, length) - _ngrams(other.new, length)
    return len(old & new) >= _KEPT_BY_A_CORRECTION * min(len(old), len(new))


def _ngrams(text: str, length: int) -> set[str]:
    if len(text) > 2 * _CHARACTERS_AT_EACH_END:
        text = text[:_CHARACTERS_AT_EACH_END] + text[-_CHARACTERS_AT_EACH_END:]
    text = " ".join(text.casefold().split())
    return {text[start : start + length] for start in range(len(text) - length + 1)}
