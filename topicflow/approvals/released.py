"""Telling a user's own project of release 0.1, which recorded no approvals, from one that was received.

There are two kinds of evidence. Files' change times show that a project was written where it lies, since no copy or
archive carries them along. And a source whose texts the project already holds is where they came from.
"""

import os
import stat
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from topicflow.approvals.references import Reference, is_network_path, of_manifest
from topicflow.errors import TopicflowError
from topicflow.hashing import text_key
from topicflow.notices import without_notices
from topicflow.readers.document import InputSettings
from topicflow.readers.finding import matches
from topicflow.readers.rejects import collect_rejects
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.store.paths import locate
from topicflow.store.versions import manifest_name

# Change times prove less on a mount that others can write to, so they never vouch for what sends text or keys away.
_ADOPTED_KINDS = ("source", "package", "model")

# The commands that use a project's sources and models. A rename or a rollback uses none.
_USING_ACTIONS = ("run", "refresh", "refit")

# A manifest's `created` is rounded down to the second.
_ROUNDING_SECONDS = 1

# The report is drawn between taking that time and writing the manifest. This allows for a very large project.
_MAX_PUBLISHING_SECONDS = 600

# Release 0.1 took several other encodings for this one, and stored their texts accordingly.
_MISREAD_AS = "cp1252"


def shown_to_be_own(references: Sequence[Reference], place: Path) -> list[Reference]:
    """Return those of a project's references that this user can be shown to have used with release 0.1."""
    candidates = [reference for reference in references if reference.kind in _ADOPTED_KINDS]
    folder = ProjectFolder(place)
    try:
        manifest = _last_run_of_first_release(folder) if candidates and place.is_dir() else None
        if manifest is None:
            return []
        if _was_written_in_place(folder, manifest):
            return [reference for reference in of_manifest(manifest) if reference.kind in _ADOPTED_KINDS]
        return _sources_already_held(candidates, folder, manifest)
    except (OSError, ValueError, TopicflowError):
        return []


def _last_run_of_first_release(folder: ProjectFolder) -> Manifest | None:
    """Return the newest version that a run or refresh of release 0.1 wrote. Only one, so a forger has one guess."""
    for manifest in reversed(folder.versions.readable()):
        if manifest.format == 1 and manifest.action in _USING_ACTIONS:
            return manifest
    return None


def _was_written_in_place(folder: ProjectFolder, manifest: Manifest) -> bool:
    """Tell whether this user wrote the model before the time that the manifest states, and the manifest just after.

    A copy makes both at once, at a time that the sender does not know.
    """
    if os.name != "posix":
        return False
    manifest_file = locate(folder.path, manifest_name(manifest.version)).lstat()
    model_file = locate(folder.path, f"{manifest.model}/model.json").lstat()
    if not (_is_own_and_untouched(manifest_file) and _is_own_and_untouched(model_file)):
        return False
    created = datetime.fromisoformat(manifest.created).timestamp()
    model_came_first = model_file.st_ctime < created + _ROUNDING_SECONDS
    manifest_followed = created <= manifest_file.st_ctime <= created + _MAX_PUBLISHING_SECONDS
    return model_came_first and manifest_followed


def _is_own_and_untouched(file: os.stat_result) -> bool:
    """Tell whether a file is this user's, and has not had its times set, as unpacking and syncing do."""
    is_own = file.st_uid == os.geteuid() and not file.st_mode & stat.S_IWOTH
    return stat.S_ISREG(file.st_mode) and is_own and file.st_ctime_ns == file.st_mtime_ns


def _sources_already_held(candidates: list[Reference], folder: ProjectFolder, manifest: Manifest) -> list[Reference]:
    """Return the candidates that are sources whose texts this version mostly holds."""
    settings_of = {Reference("source", path): source.settings for source in manifest.sources for path in source.paths}
    sources = [reference for reference in candidates if reference in settings_of]
    if not sources:
        return []
    held: set[bytes] = set()
    for shard in manifest.shards:
        held.update(map(text_key, folder.read_table(shard.rows, ["text"])["text"].to_pylist()))
    own_sources = []
    for source in sources:
        recorded = InputSettings(**settings_of[source])
        misread = recorded.model_copy(update={"encoding": _MISREAD_AS})
        if _is_mostly_held(source.value, recorded, held) or _is_mostly_held(source.value, misread, held):
            own_sources.append(source)
    return own_sources


def _is_mostly_held(path: str, settings: InputSettings, held: set[bytes]) -> bool:
    """Tell whether most of the distinct texts in every file of a source are among those `held`.

    Each file is judged alone, so that a known one cannot vouch for its neighbours. Nothing that is read is kept.
    """
    from topicflow.readers.sources import read_documents

    if is_network_path(path) or not all(match.is_file() or match.is_dir() for match in matches(Path(path))):
        return False
    seen = set()
    known: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    try:
        with without_notices(), collect_rejects():
            for document in read_documents([Path(path)], settings):
                key = text_key(document.text)
                if key not in held:
                    unknown[document.source] += 1
                elif (document.source, key) not in seen:
                    seen.add((document.source, key))
                    known[document.source] += 1
                if unknown.total() > len(held):
                    return False
    except TopicflowError:
        return False
    return bool(known) and all(known[file] > count for file, count in unknown.items())
