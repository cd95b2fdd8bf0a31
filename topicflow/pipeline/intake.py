"""Reading input into a project's rows, and remembering where it came from. Nothing heavy is imported here."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from topicflow.errors import InputError
from topicflow.notices import notify
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.rows import RowSet
from topicflow.readers.document import Document, InputSettings
from topicflow.readers.finding import as_paths, is_standard_input, matches
from topicflow.readers.rejects import Reject, collect_rejects
from topicflow.readers.sources import read_documents
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard, Source

# Pruning to less than this share of the rows looks like a failed export.
_SAFE_TO_KEEP = 0.5


@dataclass(frozen=True)
class Intake:
    """`counts` has the rows added, updated and removed. `fresh` has the ids added."""

    shards: list[Shard]
    sources: list[Source]
    counts: dict[str, int] = field(default_factory=dict)
    fresh: set[str] = field(default_factory=set)
    # None where no input was read.
    rejects: list[Reject] | None = None


def first_intake(folder: ProjectFolder, data: Any, settings: InputSettings, progress: Progress) -> Intake:
    rows = RowSet(folder)
    with progress.stage("Reading"), collect_rejects() as rejects:
        _put_all(rows, read_documents(data, settings), settings)
    return Intake(rows.shards(), _as_sources(data, settings), {"added": len(rows.incoming)}, set(), rejects)


def later_intake(
    folder: ProjectFolder, current: Manifest, data: Any, given: dict[str, Any], *, prune: bool, force: bool
) -> Intake:
    """`given` are this call's input settings. With no `data`, the recorded sources are read again, oldest first."""
    rows, roots = RowSet(folder, current.shards), current.source_paths
    with collect_rejects() as rejects:
        if data is None:
            sources = [Source(paths=source.paths, settings=source.settings | given) for source in current.sources]
            for paths, settings in _still_there(sources, strict=prune and not force):
                _put_all(
                    rows, read_documents(paths, settings, allow_empty=True, roots=roots), settings, later_wins=True
                )
        else:
            settings = InputSettings(**_settings_for(data, current) | given)
            documents = read_documents(data, settings, allow_empty=True, roots=roots)
            _put_all(rows, _without_name_clashes(documents, roots, settings), settings)
            sources = _as_sources(data, settings) if prune else _joined(current.sources, _as_sources(data, settings))
    fresh = rows.incoming.keys() - rows.stored.keys()
    counts = {
        "added": len(fresh),
        "updated": sum(rows.stored.get(id_, place) != place for id_, place in rows.incoming.items()),
        "removed": len(rows.stored.keys() - rows.incoming.keys()) if prune else 0,
    }
    if counts["removed"] and not force:
        _check_pruning(folder, len(rows.incoming), len(rows.stored), rejects)
    return Intake(rows.shards(prune=prune), sources, counts, fresh, rejects)


def _put_all(rows: RowSet, documents: Iterator[Document], settings: InputSettings, later_wins: bool = False) -> None:
    count, before = 0, len(rows.incoming)
    for document in documents:
        count += 1
        if rows.put(document) and settings.repeated_ids == "error" and not (document.id_is_derived or later_wins):
            raise InputError(
                f"{document.source}, {document.place}: id {document.id!r} is also in an earlier file, with other "
                "content. Name a column of unique ids with --id, or let later rows replace earlier ones with "
                "--set input.repeated_ids=last."
            )
    if not later_wins and (repeats := count - len(rows.incoming) + before):
        notify(
            f"{repeats} of {count} rows repeat an earlier row: the same id or, with no id, the same "
            "text and date in another file. Each counts once."
        )


def _as_sources(data: Any, settings: InputSettings) -> list[Source]:
    paths = [str(path.expanduser().absolute()) for path in as_paths(data) or [] if not is_standard_input(path)]
    return [Source(paths=paths, settings=settings.model_dump())] if paths else []


def _settings_for(data: Any, current: Manifest) -> dict[str, Any]:
    """A path that was read before is read the same way; any other, as the first input was."""
    paths = {path for source in _as_sources(data, InputSettings()) for path in source.paths}
    return next((s.settings for s in current.sources if paths and paths <= set(s.paths)), current.config["input"])


def _joined(earlier: list[Source], added: list[Source]) -> list[Source]:
    """What was read last goes last, because there it wins when all are read again."""
    repeated = {path for source in added for path in source.paths}
    rest = (
        Source(paths=[p for p in source.paths if p not in repeated], settings=source.settings) for source in earlier
    )
    return [*(source for source in rest if source.paths), *added]


def _still_there(sources: list[Source], *, strict: bool) -> list[tuple[list[Path], InputSettings]]:
    paths = [path for source in sources for path in source.paths]
    gone = [path for path in paths if not matches(Path(path))]
    if not paths:
        raise InputError("This project's rows did not come from files, so there are none to read again. Give INPUT.")
    if len(gone) == len(paths) or (gone and strict):
        remedy = "Restore it, or give the input" + (", or add --force to remove its rows." if gone != paths else ".")
        raise InputError(f"{gone[0]}: this recorded source is gone. {remedy}")
    if gone:
        notify(f"{len(gone)} recorded source(s) are gone, such as {gone[0]}.")
    left = (([Path(path) for path in source.paths if path not in gone], source.settings) for source in sources)
    return [(own, InputSettings(**settings)) for own, settings in left if own]


def _without_name_clashes(
    documents: Iterator[Document], roots: list[Path], settings: InputSettings
) -> Iterator[Document]:
    """A whole file's id is its name. Another file of that name must not pass for a new edition of it."""
    recorded = {path.name: path for path in roots if path.is_file()}
    for document in documents:
        earlier, source = recorded.get(document.id), Path(document.source)
        clashes = earlier and source.name == document.id and earlier.read_bytes() != source.read_bytes()
        if clashes and settings.repeated_ids == "error":
            raise InputError(
                f"{source}: its id, {document.id!r}, is already that of {earlier}. Rename the file, "
                "or let it replace the other with --set input.repeated_ids=last."
            )
        yield document


def _check_pruning(folder: ProjectFolder, kept: int, before: int, rejects: list[Reject]) -> None:
    if rejects:
        raise InputError(
            f"{rejects[0].source}, {rejects[0].place}: this row cannot be read, so --prune could take it for gone. "
            "Mend it, or add --force."
        )
    if kept < _SAFE_TO_KEEP * before:
        raise InputError(
            f"{folder.path}: --prune would leave {kept} of {before} rows, as the input is empty or far smaller than "
            "the project. Check that it is whole; if it is, add --force."
        )
