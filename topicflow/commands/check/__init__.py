"""`check`: verify everything that a project has stored, and repair it on request."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from topicflow.pipeline.executors.progress import Progress
from topicflow.store.damage import find_damage, version_numbers
from topicflow.store.folder import ProjectFolder
from topicflow.store.migrate import needs_migration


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
        # Imported only now, so that checking loads no model.
        from topicflow.commands.check.repair import repair_project

        repairs = repair_project(folder, Progress(progress))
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
