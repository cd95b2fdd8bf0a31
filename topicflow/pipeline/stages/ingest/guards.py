"""Stopping a refresh whose input looks like a failed export, before it rewrites or removes stored rows."""

from topicflow.errors import InputError
from topicflow.pipeline.rows import RowSet
from topicflow.readers.rejects import Reject

# Pruning more than this share of the stored rows looks like a failed export.
_SAFE_SHARE_TO_REMOVE = 0.5

# People correct a few texts between two exports. A shifted column or another encoding changes most of them.
_SAFE_SHARE_TO_REWRITE = 0.25

# Fewer rewritten rows than this could be corrections by hand, however small the project.
_FEWEST_TO_STOP_FOR = 10

# When each new text replaces this many different ones, the column holds a category or a placeholder.
_TEXTS_PER_PLACEHOLDER = 5

_REMEDY = "Nothing was changed. Check the input with `topicflow ingest`; if it is right, add --force."


def check_rewriting(rows: RowSet) -> None:
    """Refuse to replace the texts, or take away the dates, of an unusual share of the stored rows."""
    known_ids = [row_id for row_id in rows.incoming if row_id in rows.stored]
    rewritten = [row_id for row_id in known_ids if rows.incoming[row_id].content != rows.stored[row_id].content]
    if _is_unusual(rewritten, rows):
        raise InputError(
            f"{rows.folder.path}: this input would rewrite {len(rewritten):,} of the {len(rows.stored):,} stored "
            f"texts, such as that of id {rewritten[0]!r:.60}. {_REMEDY}"
        )

    n_texts_before = len({rows.stored[row_id].content for row_id in rewritten})
    n_texts_after = len({rows.incoming[row_id].content for row_id in rewritten})
    if n_texts_before >= max(_FEWEST_TO_STOP_FOR, _TEXTS_PER_PLACEHOLDER * n_texts_after):
        raise InputError(
            f"{rows.folder.path}: this input would rewrite {n_texts_before:,} different texts with only "
            f"{n_texts_after:,}, such as that of id {rewritten[0]!r:.60}. {_REMEDY}"
        )

    undated = [row_id for row_id in known_ids if rows.stored[row_id].date and not rows.incoming[row_id].date]
    if _is_unusual(undated, rows):
        raise InputError(
            f"{rows.folder.path}: this input would take the date from {len(undated):,} of the {len(rows.stored):,} "
            f"stored rows, such as id {undated[0]!r:.60}. If the date column has another name, give it with --date. "
            f"{_REMEDY}"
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


def _is_unusual(row_ids: list[str], rows: RowSet) -> bool:
    return len(row_ids) >= _FEWEST_TO_STOP_FOR and len(row_ids) > _SAFE_SHARE_TO_REWRITE * len(rows.stored)
