"""`check`: verify a project's stored files against their checksums, and repair it on request.

A repair makes current the newest version that is whole or can be rebuilt, and sets the damaged files aside.
"""

import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from topicflow.editing.rollback import publish_again
from topicflow.errors import DamageError, ProjectError
from topicflow.pipeline.migrate import carry_approvals_over, try_to_migrate
from topicflow.store import cleanup
from topicflow.store.damage import Damage, damaged_files, find_damage, version_numbers
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.store.migrate import needs_migration
from topicflow.store.paths import POINTER, SET_ASIDE, TOP_FILES, locate, manifest_name
from topicflow.store.versions import Pointer
from topicflow.support.files import write_json
from topicflow.support.notices import collect_notices
from topicflow.support.progress import Progress


def check(project: str | os.PathLike, *, repair: bool = False, progress: bool = False) -> dict[str, Any]:
    """Verify every stored file of a project against its checksum.

    Args:
        project: The project's folder.
        repair: Whether to rebuild what can be derived, or else fall back to the newest whole version.
        progress: Whether to show the progress of a repair.

    Returns:
        A summary. `damage` has the `file`, `fault` and `versions` of each damaged file that was found, `repairs` says
        what was done, and `whole` whether the project is whole at the end. `files` counts the shared files, and
        `without_checksum` those that have none, and so could only be read through.
    """
    folder = ProjectFolder(Path(project).expanduser().absolute())
    folder.require_project()
    damage = find_damage(folder)
    repairs = []
    is_whole = not damage
    if repair and (damage or needs_migration(folder.current_if_any())):
        repairs = _repair_project(folder, Progress(progress))
        is_whole = not find_damage(folder)
    checksums = folder.inventory.checksums
    return {
        "project": str(folder.path),
        "whole": is_whole,
        "versions": version_numbers(folder),
        "files": len(checksums),
        "without_checksum": list(checksums.values()).count(None),
        "damage": [asdict(found) for found in damage],
        "repairs": repairs,
    }


def _repair_project(folder: ProjectFolder, progress: Progress) -> list[str]:
    """Make a project whole, and return a sentence for each thing that was done."""
    with folder.locked(), collect_notices():
        damage = find_damage(folder)
        for found in damage:
            if found.file not in TOP_FILES:
                locate(folder.path, found.file)  # What a link leads to is for the user to sort out.
        carry_approvals_over(folder)
        repairs = []
        if any(found.file == POINTER for found in damage):
            repairs.append(_rewrite_pointer(folder))
        current = folder.versions.current_number()
        if any(current in found.versions for found in damage):
            repairs.extend(_replace_current(folder, current, damage, progress))
        repairs.extend(_set_damaged_versions_aside(folder))
        if whole := folder.current_if_any():
            try_to_migrate(folder, whole, progress)
        if (folder.path / SET_ASIDE).is_dir():
            repairs.append(f"What was set aside is in {folder.path / SET_ASIDE}. Delete it when you no longer need it.")
        return repairs


def _rewrite_pointer(folder: ProjectFolder) -> str:
    newest = max(version_numbers(folder), default=0)
    pointer = Pointer(current=newest or None)
    for manifest in folder.versions.readable()[-1:]:
        pointer = Pointer(current=newest, topic_ids=len(manifest.topics))
    cleanup.set_aside(folder.path, POINTER, copy=True)
    write_json(folder.path / POINTER, pointer.model_dump())
    return f"Wrote {POINTER} again, naming version {newest}."


def _replace_current(folder: ProjectFolder, current: int, damage: list[Damage], progress: Progress) -> list[str]:
    """Publish the newest version that is whole or can be rebuilt."""
    repairs: list[str] = []
    base = _newest_whole(folder, progress, repairs)
    if base is None:
        raise _beyond_repair(folder, [found.file for found in damage if current in found.versions])
    if base.version < current:
        repairs.append(
            f"Version {current} cannot be made whole, so the project is back at version {base.version}. "
            "Repeat the refreshes and edits that came after that one."
        )
        # A lost version's report and topics.csv are its only readable trace. Without its manifest they would pass
        # for the user's own, whose copies erasing does not reach.
        has_manifest = any(manifest.version == current for manifest in folder.versions.readable())
        for name in TOP_FILES:
            cleanup.set_aside(folder.path, name, copy=has_manifest)
    published = publish_again(folder, base, "repair", repairs)
    return [*repairs, f"Wrote version {published.version}, with its {' and '.join(TOP_FILES)}."]


def _beyond_repair(folder: ProjectFolder, files: list[str]) -> ProjectError:
    remedy = "run again into a new folder"
    if not any(file.startswith(("shards/rows/", "versions/")) for file in files):
        remedy = "fit the stored rows afresh with `topicflow refresh --refit`, which keeps the topics' ids"
    return ProjectError(
        f"{folder.path} has no version that can be made whole: {', '.join(files)} cannot be derived from the rest. "
        f"Restore from a copy, or {remedy}."
    )


def _newest_whole(folder: ProjectFolder, progress: Progress, repairs: list[str]) -> Manifest | None:
    """Return the newest version that is whole, after rebuilding it if need be, and add to `repairs` what that took."""
    for manifest in reversed(folder.versions.readable()):
        if not damaged_files(folder, manifest):
            return manifest
        # Imported only now, so that checking loads no model.
        from topicflow.store.rebuild import rebuild

        with suppress(DamageError):
            rebuilt = rebuild(folder, manifest, progress)
            repairs.extend(rebuilt.repairs)
            return rebuilt.manifest
    return None


def _set_damaged_versions_aside(folder: ProjectFolder) -> list[str]:
    """Move the versions that are still damaged out of the history, with the files that no other version uses."""
    whole = [manifest for manifest in folder.versions.readable() if not damaged_files(folder, manifest)]
    used = {file for manifest in whole for file in manifest.checksums}
    numbers = sorted(set(folder.versions.published()) - {manifest.version for manifest in whole})
    for number in numbers:
        try:
            files = set(folder.versions.read(number).checksums)
        except DamageError:
            files = set(cleanup.named_like_ours(folder.path))
        for file in sorted(files - used):
            cleanup.set_aside(folder.path, file)
        cleanup.set_aside(folder.path, manifest_name(number))
    return [f"Set version {number} aside." for number in numbers]
