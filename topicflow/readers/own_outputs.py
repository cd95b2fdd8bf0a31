"""Passing over the digests, exports and pages that topicflow itself wrote among a user's input."""

from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from topicflow.errors import InputError
from topicflow.notices import notify
from topicflow.written import Output, is_copy_or_top_file, outputs_in

# One project's export in these formats can be meant as another's input.
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")


def own_outputs(files: Iterable[Path], named: Collection[Path]) -> set[Path]:
    """Return the files that are results, and not input. `named` were given one by one, and not by folder or pattern."""
    ledger_of = cache(outputs_in)
    found = set()
    for path in files:
        output = ledger_of(path.parent).get(path.name)
        if path in named:
            is_output = output is not None and _is_named_by_accident(path, output, len(named))
        else:
            is_output = is_copy_or_top_file(path) or (output is not None and _is_result(path, output))
        if is_output:
            found.add(path)
    if found:
        notify(f"Passed over {len(found)} file(s) that topicflow wrote, such as {min(found).name}.")
    return found


def _is_named_by_accident(path: Path, output: Output, n_named: int) -> bool:
    """Tell whether a named file is the project's own output, as a shell's `*` gives. A table named alone is meant."""
    if not output.is_of_this_project:
        return False
    return path.suffix.lower() not in _TABLE_SUFFIXES or (n_named > 1 and output.is_unedited(path))


def _is_result(path: Path, output: Output) -> bool:
    """Tell whether an output that was found in a folder is to be passed over."""
    if path.suffix.lower() not in _TABLE_SUFFIXES:
        return True
    if output.project and not output.is_of_this_project:
        return False
    if not output.is_unedited(path):
        raise InputError(
            f"{path}: topicflow wrote this table, and it has changed since, so it may be a result or new input. "
            "Move it out of the folder, or rename it to have it read."
        )
    return True
