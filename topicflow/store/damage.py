"""Finding the stored files of a project that are missing or have changed."""

from collections import defaultdict
from dataclasses import dataclass

from topicflow.errors import DamageError
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.store.paths import POINTER
from topicflow.store.versions import waiting_name
from topicflow.support.files import file_checksum


@dataclass(frozen=True)
class Damage:
    """One file that is not as it was stored.

    Attributes:
        file: Its name in the project.
        fault: What is wrong, such as "is missing".
        versions: The versions that use it.
    """

    file: str
    fault: str
    versions: list[int]


def find_damage(folder: ProjectFolder) -> list[Damage]:
    """Verify every file of every version. This takes no lock, and starts again if a writer has got in its way."""
    while True:
        published = folder.versions.published()
        folder.inventory.reload()
        damage = [*_pointer_damage(folder), *_version_damage(folder)]
        if not damage or folder.versions.published() == published:
            return damage


def damaged_files(folder: ProjectFolder, manifest: Manifest) -> dict[str, str]:
    """Return the fault of each shared file of one version that has any."""
    faults = {file: folder.inventory.fault(file) for file in manifest.checksums}
    return {file: fault for file, fault in sorted(faults.items()) if fault}


def version_numbers(folder: ProjectFolder) -> list[int]:
    """Return the published versions, with the one that the pointer names even if its whole folder is gone."""
    published = folder.versions.published()
    try:
        current = folder.versions.current_number()
    except DamageError:
        return published
    return sorted({*published, current} - {0})


def _pointer_damage(folder: ProjectFolder) -> list[Damage]:
    try:
        newest = folder.versions.current_number()
        named = folder.versions.pointer().current or 0
    except DamageError as error:
        return [Damage(POINTER, error.fault, [])]
    if named < newest:
        return [Damage(POINTER, f"names version {named}, though the newest is {newest}", [])]
    return []


def _version_damage(folder: ProjectFolder) -> list[Damage]:
    numbers = version_numbers(folder)
    damage = []
    users: dict[str, list[int]] = defaultdict(list)
    for number in numbers:
        try:
            manifest = folder.versions.read(number)
        except DamageError as error:
            damage.append(Damage(error.file, error.fault, [number]))
            continue
        for file in manifest.checksums:
            users[file].append(number)
        if number == numbers[-1]:
            damage.extend(_top_file_damage(folder, manifest))
    for file, versions in sorted(users.items()):
        if fault := folder.inventory.fault(file):
            damage.append(Damage(file, fault, versions))
    return damage


def _top_file_damage(folder: ProjectFolder, current: Manifest) -> list[Damage]:
    """Verify the files at the top, except any that still waits to be put there."""
    damage = []
    for name in sorted(current.top_files):
        path = folder.path / name
        if (folder.path / waiting_name(current.version, name)).exists():
            continue
        if not path.is_file():
            damage.append(Damage(name, "is missing", [current.version]))
        elif file_checksum(path) != current.top_files[name]:
            damage.append(Damage(name, "has been changed", [current.version]))
    return damage
