"""The ingest stage: reading input into a project's rows. Nothing heavy is imported here."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from topicflow.errors import InputError
from topicflow.notices import notify
from topicflow.pipeline.corpus import Corpus, RowChanges
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.rows import RowSet
from topicflow.pipeline.stages.ingest.sources import as_sources, joined_sources, settings_for, still_there
from topicflow.readers.document import Document, InputSettings
from topicflow.readers.rejects import Reject, collect_rejects
from topicflow.readers.sources import read_documents
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Source

# Pruning to less than this share of the rows looks like a failed export.
_SAFE_SHARE_TO_KEEP = 0.5


def ingest(data: Any, folder: ProjectFolder, settings: InputSettings, progress: Progress) -> Corpus:
    """Read the input as a new corpus."""
    rows = RowSet(folder)
    with progress.stage("Reading"), collect_rejects() as rejects:
        _put_input(rows, read_documents(data, settings), settings)
    return Corpus(folder, rows.shards(), as_sources(data, settings), RowChanges(added=len(rows.incoming)), rejects)


def ingest_more(
    data: Any, folder: ProjectFolder, current: Manifest, given: dict[str, Any], *, prune: bool, force: bool
) -> Corpus:
    """Read the input into a version's rows, adding new ids and replacing changed ones.

    Args:
        data: The input, or None to read the recorded sources again.
        folder: The project.
        current: The version to add to.
        given: The input settings of this call, which win over the recorded ones.
        prune: Whether to remove the rows that the input lacks.
        force: Whether to prune even if the input looks incomplete.
    """
    rows = RowSet(folder, current.shards)
    with collect_rejects() as rejects:
        if data is None:
            sources = _read_recorded_sources(rows, current, given, must_be_whole=prune and not force)
        else:
            sources = _read_new_input(rows, data, current, given)
            if not prune:
                sources = joined_sources(current.sources, sources)
    changes = _row_changes(rows, prune)
    if changes.removed and not force:
        _check_pruning(rows, rejects)
    return Corpus(folder, rows.shards(prune=prune), sources, changes, rejects)


def _read_recorded_sources(
    rows: RowSet, current: Manifest, given: dict[str, Any], *, must_be_whole: bool
) -> list[Source]:
    """Read the recorded sources again, oldest first, so that the latest edition of a row wins. Return them."""
    sources = [Source(paths=source.paths, settings=source.settings | given) for source in current.sources]
    for source in still_there(sources, must_be_whole=must_be_whole):
        paths = [Path(path) for path in source.paths]
        settings = InputSettings(**source.settings)
        for document in read_documents(paths, settings, allow_empty=True, roots=current.source_paths):
            rows.put(document)
    return sources


def _read_new_input(rows: RowSet, data: Any, current: Manifest, given: dict[str, Any]) -> list[Source]:
    """Read the input that a refresh was given, and return it as sources."""
    settings = InputSettings(**settings_for(data, current) | given)
    documents = read_documents(data, settings, allow_empty=True, roots=current.source_paths)
    _put_input(rows, _without_name_clashes(documents, current.source_paths, settings), settings)
    return as_sources(data, settings)


def _put_input(rows: RowSet, documents: Iterable[Document], settings: InputSettings) -> None:
    """Add one input's documents. An id that it gives to two different rows is refused, unless the settings allow it."""
    n_documents = 0
    for document in documents:
        n_documents += 1
        is_conflict = rows.put(document)
        if is_conflict and settings.repeated_ids == "error" and not document.id_is_derived:
            raise InputError(
                f"{document.source}, {document.place}: id {document.id!r} is also in an earlier file, with other "
                "content. Name a column of unique ids with --id, or let later rows replace earlier ones with "
                "--set input.repeated_ids=last."
            )
    if n_repeats := n_documents - len(rows.incoming):
        notify(
            f"{n_repeats} of {n_documents} rows repeat an earlier row: the same id or, with no id, the same "
            "text and date in another file. Each counts once."
        )


def _without_name_clashes(
    documents: Iterable[Document], recorded_paths: list[Path], settings: InputSettings
) -> Iterator[Document]:
    """Refuse a file that would pass for a new edition of another, since a whole file's id is its name."""
    recorded_by_name = {path.name: path for path in recorded_paths if path.is_file()}
    for document in documents:
        source = Path(document.source)
        namesake = recorded_by_name.get(document.id) if source.name == document.id else None
        if namesake and settings.repeated_ids == "error" and namesake.read_bytes() != source.read_bytes():
            raise InputError(
                f"{source}: its id, {document.id!r}, is already that of {namesake}. Rename the file, "
                "or let it replace the other with --set input.repeated_ids=last."
            )
        yield document


def _row_changes(rows: RowSet, prune: bool) -> RowChanges:
    """Count the rows that the input adds, replaces and, if it is to prune, removes."""
    new_ids = rows.incoming.keys() - rows.stored.keys()
    known_ids = rows.incoming.keys() & rows.stored.keys()
    updated_ids = [row_id for row_id in known_ids if rows.incoming[row_id] != rows.stored[row_id]]
    n_removed = len(rows.stored) - len(known_ids) if prune else 0
    return RowChanges(len(new_ids), len(updated_ids), n_removed, frozenset(new_ids))


def _check_pruning(rows: RowSet, rejects: list[Reject]) -> None:
    """Refuse to remove rows on the word of an input that looks incomplete."""
    if rejects:
        raise InputError(
            f"{rejects[0].source}, {rejects[0].place}: this row cannot be read, so --prune could take it for gone. "
            "Mend it, or add --force."
        )
    if len(rows.incoming) < _SAFE_SHARE_TO_KEEP * len(rows.stored):
        raise InputError(
            f"{rows.folder.path}: --prune would leave {len(rows.incoming)} of {len(rows.stored)} rows, as the input "
            "is empty or far smaller than the project. Check that it is whole; if it is, add --force."
        )
