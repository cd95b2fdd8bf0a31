"""Reading a new project's files in batches, each on a worker of its own.

A worker reads its batch as the driver would, and writes the rows to the project folder. That gives the same rows as
reading all in turn, unless two batches have a row in common or spell a column differently. So that is checked, from
sorted hashes of the ids, a range at a time.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow as pa

from topicflow.pipeline.corpus import Corpus, RowChanges
from topicflow.pipeline.rows import RowSet
from topicflow.pipeline.stages.ingest.reader import History, InputReader, batches_of
from topicflow.pipeline.user_inputs import UserInputs
from topicflow.readers.document import InputSettings
from topicflow.readers.finding import InputFile, is_standard_input
from topicflow.readers.object_store import StoredFile
from topicflow.readers.records import digest_of, looks_derived
from topicflow.readers.rejects import BadRow, Reject, collect_rejects, refuse_or_skip
from topicflow.store import approvals, ledger
from topicflow.store.folder import MAPPED, ProjectFolder
from topicflow.store.manifest import Shard
from topicflow.support.addresses import Address
from topicflow.support.files import text_key
from topicflow.support.notices import collect_notices, notify

# Calls a function on each item, wherever it can, and yields each item's position with its result, in any order.
Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[tuple[int, Any]]]

# The hashes that the driver sorts at once, which take 32 MB.
_HASHES_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class _Reading:
    """What a worker made of a batch. All that grows with the rows is in the project folder.

    Attributes:
        shards: The rows.
        log: The name of the batch's part of the file log.
        hashes: The name of a table with the sorted hashes of its ids.
        spellings: The name of each metadata column, by its key.
        rejects: The rows that were skipped.
        notices: What the user should be told.
    """

    shards: list[Shard]
    log: str
    hashes: str
    spellings: dict[str, str]
    rejects: list[Reject]
    notices: list[str]


def read_on_workers(
    files: list[InputFile],
    folder: ProjectFolder,
    settings: InputSettings,
    groups: str | None,
    spread: Spread,
    force: bool,
) -> Corpus | None:
    """Return the files' rows as a corpus that lacks its sources, or None if the driver has to read them itself."""
    batches = batches_of(files)
    if len(batches) < 2 or not all(map(_can_be_sent, files)):
        return None
    # A worker that reads is given no GPU.
    read = partial(_read_batch, folder.path.absolute(), settings.with_device("cpu"), groups, force)
    by_position = dict(spread(read, [[(_absolute(file), _state(file)) for file in batch] for batch in batches]))
    readings = [by_position[position] for position in range(len(batches))]
    folder.inventory.reload()
    if None in readings:
        notify("Not every node has the input and the project at these paths, so this machine reads the input alone.")
        return None
    n_rows = sum(shard.size - len(shard.dropped) for reading in readings for shard in reading.shards)
    if _spell_differently(readings) or _share_an_id(folder, [reading.hashes for reading in readings], n_rows):
        notify(
            "Some files have a row in common, or spell a column differently, so this machine reads the input alone. "
            "The nodes share the reading where all files have the same columns, and every row an id of its own."
        )
        return None

    for reading in readings:
        for notice in reading.notices:
            notify(notice)
        for reject in reading.rejects:
            refuse_or_skip(BadRow(*reject), settings)
    shards = [shard for reading in readings for shard in reading.shards]
    log = pa.concat_tables(folder.read_table(reading.log) for reading in readings)
    return Corpus(folder, shards, [], RowChanges(added=n_rows), file_log=log)


def _can_be_sent(file: InputFile) -> bool:
    """Tell whether another machine could read a file, without being sent a secret."""
    if isinstance(file.path, Address):
        return isinstance(file, StoredFile) and not file.path.secrets
    return not is_standard_input(file.path)


def _absolute(file: InputFile) -> InputFile:
    return file if isinstance(file, StoredFile) else replace(file, path=file.path.absolute())


def _state(file: InputFile) -> tuple[int, int] | None:
    """Return a local file's size and time, which tell it from another machine's file of the same path."""
    if isinstance(file, StoredFile) or not file.path.exists():
        return None
    status = file.path.stat()
    return status.st_size, status.st_mtime_ns


def _read_batch(
    path: Path,
    settings: InputSettings,
    groups: str | None,
    force: bool,
    batch: list[tuple[InputFile, tuple[int, int] | None]],
) -> _Reading | None:
    """Read some files into the project folder, on a worker. Return None if it cannot see them or the folder."""
    if not path.is_dir() or any(_state(file) != state for file, state in batch):
        return None
    # The driver's user chose these models, and other machines do not have that user's approvals.
    ledger.add_for_this_process(approvals.of_input(settings.model_dump()), path)
    folder = ProjectFolder(path)
    rows = RowSet(folder)
    with collect_notices() as notices, collect_rejects(announce=False) as rejects:
        reader = InputReader(rows, rejects, UserInputs(groups, None), History(RowSet(folder)), force=force)
        reader.read_files([file for file, _ in batch], settings, prune=False)
        reader.report_repeats()
    shards = rows.shards()

    # Rows with one text and date are numbered through all the files, so they count as a row in common.
    keys = {digest_of(row_id) if looks_derived(row_id) else row_id for row_id in rows.incoming}
    hashes = np.frombuffer(b"".join(text_key(key)[:8] for key in keys), np.uint64)
    tables = {"log": reader.log().as_table(), "hashes": pa.table({"hash": np.unique(hashes)})}
    key = uuid4().hex
    names = {kind: f"tables/{kind}-{key}{MAPPED}" for kind in tables}
    for kind, table in tables.items():
        folder.write_table(names[kind], table)
    return _Reading(shards, names["log"], names["hashes"], reader.spellings, rejects, notices)


def _spell_differently(readings: list[_Reading]) -> bool:
    spellings = {pair for reading in readings for pair in reading.spellings.items()}
    return len(spellings) > len(dict(spellings))


def _share_an_id(folder: ProjectFolder, names: list[str], n_rows: int) -> bool:
    """Tell whether any hash is in two of these tables."""
    n_ranges = n_rows // _HASHES_AT_ONCE + 1
    for number in range(n_ranges):
        lowest, highest = np.uint64(2**64 * number // n_ranges), np.uint64(2**64 * (number + 1) // n_ranges - 1)
        parts = []
        for name in names:
            hashes = folder.read_table(name)["hash"].to_numpy()
            parts.append(hashes[hashes.searchsorted(lowest) : hashes.searchsorted(highest, "right")].copy())
        in_range = np.sort(np.concatenate(parts))
        if (in_range[1:] == in_range[:-1]).any():
            return True
    return False
