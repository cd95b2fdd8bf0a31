"""The ingest stage: reading input into a project's rows. Nothing heavy is imported here."""

from pathlib import Path
from typing import Any

from topicflow import approvals
from topicflow.approvals.references import of_input
from topicflow.pipeline.corpus import Corpus, RowChanges
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.given import Given
from topicflow.pipeline.rows import RowSet
from topicflow.pipeline.stages.ingest.file_log import file_log_table, read_file_log
from topicflow.pipeline.stages.ingest.guards import check_pruning, check_rewriting
from topicflow.pipeline.stages.ingest.intake import Intake
from topicflow.pipeline.stages.ingest.released import ReleasedEncodings, recall_file_log
from topicflow.pipeline.stages.ingest.sources import (
    approved_sources,
    as_sources,
    joined_sources,
    settings_for,
    still_there,
)
from topicflow.readers.document import InputSettings
from topicflow.readers.finding import as_paths
from topicflow.readers.rejects import Reject, collect_rejects
from topicflow.readers.sources import no_documents_error
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Source


def ingest(
    data: Any, folder: ProjectFolder, settings: InputSettings, progress: Progress, own: Given | None = None
) -> Corpus:
    """Read the input as a new corpus, with the user's `own` groups and vectors if there are any."""
    own = own or Given()
    rows = RowSet(folder)
    with progress.stage("Reading"), collect_rejects() as rejects:
        intake = Intake(rows, rejects, own)
        intake.read_given(data, settings)
        if not rows.incoming:
            raise no_documents_error(as_paths(data))
        own.check_count()
    changes = RowChanges(added=len(rows.incoming))
    return Corpus(folder, rows.shards(), as_sources(data, settings), changes, rejects, file_log_table(intake.log()))


def ingest_more(
    data: Any, folder: ProjectFolder, current: Manifest, given: dict[str, Any], own: Given, *, prune: bool, force: bool
) -> Corpus:
    """Read the input into a version's rows, adding new ids and replacing changed ones.

    Args:
        data: The input, or None to read the recorded sources again.
        folder: The project.
        current: The version to add to.
        given: The input settings of this call, which win over the recorded ones.
        own: The user's own groups and vectors.
        prune: Whether to remove the rows that the input lacks.
        force: Whether to go on even if the input looks like a failed export.
    """
    rows = RowSet(folder, current.shards)
    with collect_rejects() as rejects:
        intake = _intake_for(rows, rejects, own, current)
        if data is None:
            sources = [Source(paths=source.paths, settings=source.settings | given) for source in current.sources]
            # Oldest first, so that the latest edition of a row wins.
            for source in still_there(sources, must_be_whole=prune and not force):
                intake.read_recorded(list(map(Path, source.paths)), InputSettings(**source.settings), prune=prune)
        else:
            settings = InputSettings(**settings_for(data, current) | given)
            approvals.require(of_input(settings.model_dump()), folder.path)
            intake.read_given(data, settings)
            sources = joined_sources([] if prune else current.sources, as_sources(data, settings))
    own.check_count()
    changes = _row_changes(rows, prune)
    if changes.updated and not force:
        check_rewriting(rows)
    if changes.removed and not force:
        check_pruning(rows, changes.removed, rejects)
    return Corpus(folder, rows.shards(prune=prune), sources, changes, rejects, file_log_table(intake.log(prune=prune)))


def _intake_for(rows: RowSet, rejects: list[Reject], own: Given, current: Manifest) -> Intake:
    """Prepare to read as the project has read before."""
    log = read_file_log(rows.folder, current)
    if log is None:
        log = recall_file_log(rows, current, approved_sources(current.sources, rows.folder))
    return Intake(rows, rejects, own, log, current.source_paths, ReleasedEncodings(rows, log))


def _row_changes(rows: RowSet, prune: bool) -> RowChanges:
    """Count the rows that the input adds, replaces and, if it is to prune, removes."""
    new_ids = rows.incoming.keys() - rows.stored.keys()
    known_ids = rows.incoming.keys() & rows.stored.keys()
    updated_ids = [row_id for row_id in known_ids if rows.incoming[row_id] != rows.stored[row_id]]
    n_removed = len(rows.stored) - len(known_ids) if prune else 0
    return RowChanges(len(new_ids), len(updated_ids), n_removed, frozenset(new_ids))
