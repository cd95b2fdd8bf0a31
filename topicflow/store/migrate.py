"""Projects of earlier formats: reading their manifests as today's, and carrying their approvals over.

Format 1 was written by release 71ef0cb, and format 2 by 999b21a. Nothing here writes; `pipeline/migrate.py` does.

A manifest keeps its format number, which tells whose rules computed its results. Erasing writes one back with today's
keys and that number, so every step here must leave a manifest that has been through it as it is.
"""

import json
import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from safetensors import SafetensorError
from safetensors.numpy import load_file

from topicflow.store import ledger
from topicflow.store.ledger import Reference
from topicflow.store.manifest import FORMAT, Manifest
from topicflow.store.paths import manifest_name
from topicflow.support.files import fingerprint
from topicflow.support.messages import settings_with_secrets

# The settings that no longer exist.
_DROPPED_SETTINGS = ("input.rules", "text.rules", "model.rules", "train.ensemble")

# The settings that an earlier format lacks, and whose default or preset would not suit it. Format 1's topics were
# fitted on uncleaned texts, and the fast preset had no student.
_ADDED_SETTINGS = {"clean.enabled": False, "embed.student": "auto"}

# For each list in a manifest, today's name of each key of its items that had another.
_RENAMED_KEYS = {"shards": {"pooled": "since_fit"}, "topics": {"slots": "clusters"}}

# Format 1 recorded no approvals. Change times prove less on a mount that others can write to, so they alone never
# vouch for what sends text or keys away.
_KINDS_APPROVED_BY_USE = ("source", "package", "model")

# A manifest's `created` is rounded down to the second.
_ROUNDING_SECONDS = 1

# The report is drawn between taking that time and writing the manifest. This allows for a very large project.
_MAX_PUBLISHING_SECONDS = 600


# Manifests.


def upgrade_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a stored manifest with today's keys and settings."""
    if stored["format"] == FORMAT:
        return stored
    upgraded = stored | {"config": _upgrade_settings(stored["config"])}
    upgraded["sources"] = [
        source | {"settings": _upgrade_settings({"input": source["settings"]})["input"]} for source in stored["sources"]
    ]
    for name, renamed in _RENAMED_KEYS.items():
        upgraded[name] = [{renamed.get(key, key): value for key, value in item.items()} for item in stored[name]]
    if "settled" in stored:  # The earlier name of `resolved`.
        upgraded["resolved"] = upgraded.pop("settled")
    if encoder := upgraded["resolved"].get("encoder"):
        encoder = {"variant": stored["config"]["embed"]["variant"]} | encoder
        upgraded["resolved"] = upgraded["resolved"] | {"encoder": encoder}
    if "checksums" not in stored:
        # Format 1 has none, and names a model by its folder alone.
        files = Manifest.model_validate(upgraded).files() - {stored["model"]}
        model_files = [f"{stored['model']}/{name}" for name in ("model.json", "arrays.safetensors")]
        upgraded["checksums"] = dict.fromkeys([*sorted(files), *model_files])
    return upgraded


def needs_migration(manifest: Manifest | None) -> bool:
    """Tell whether a version's results were computed by an earlier format's rules."""
    return manifest is not None and manifest.format < FORMAT


def is_unchanged(stored: dict[str, Any], checksum: str | None) -> bool:
    """Tell whether a stored manifest matches its own checksum. One of format 1 has none."""
    return checksum == fingerprint(stored) or (checksum is None and stored["format"] == 1)


def can_be_read(path: Path) -> bool:
    """Tell whether a file can be read to its end, which is the only test of one that has no checksum."""
    try:
        match path.suffix:
            case ".parquet":
                with pq.ParquetFile(path, page_checksum_verification=True) as file:
                    file.read()
            case ".arrow":
                with pa.OSFile(str(path)) as file:
                    pa.ipc.open_file(file).read_all().validate(full=True)
            case ".json":
                json.loads(path.read_bytes())
            case ".safetensors":
                load_file(path)
    except (OSError, ValueError, pa.ArrowException, SafetensorError):
        return False
    return True


def stored_secrets(root: Path, version: int) -> list[str]:
    """Return the settings that hold a password or a key in a version's file. Formats 1 and 2 stored them as given."""
    stored = json.loads((root / manifest_name(version)).read_bytes())
    all_settings = [stored["config"], *({"input": source["settings"]} for source in stored["sources"])]
    return [key for settings in all_settings for key in settings_with_secrets(settings)]


def _upgrade_settings(config: dict[str, Any]) -> dict[str, Any]:
    upgraded = dict(config)
    for key, value in _ADDED_SETTINGS.items():
        section, name = key.split(".")
        upgraded[section] = {name: value} | upgraded.get(section, {})
    for key in [*_DROPPED_SETTINGS, *settings_with_secrets(config)]:
        section, name = key.split(".")
        upgraded[section] = {other: value for other, value in upgraded.get(section, {}).items() if other != name}
    return upgraded


# Approvals.


def is_own_unmigrated_project(root: Path, manifests: Sequence[Manifest]) -> bool:
    """Tell whether a project has yet to be migrated, and this user wrote every one of its versions where it lies.

    The evidence is the files' change times, which no copy or archive carries along.
    """
    if os.name != "posix" or not manifests or not needs_migration(manifests[-1]):
        return False
    try:
        return all(_was_written_here(root, manifests[position:]) for position in range(len(manifests)))
    except (OSError, ValueError):
        return False


def approved_before(references: Iterable[Reference], manifest: Manifest) -> list[Reference]:
    """Return those of a version's references that the release which wrote it would have used without asking."""
    if manifest.format == 1:
        return [reference for reference in references if reference.kind in _KINDS_APPROVED_BY_USE]
    # Format 2 had one file of approvals for all of a user's projects.
    approved = set()
    with suppress(OSError):
        for line in ledger.folder().with_name("approvals.jsonl").read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                approved.add(Reference(**json.loads(line)))
    return [reference for reference in references if reference in approved]


def _was_written_here(root: Path, manifests: Sequence[Manifest]) -> bool:
    """Tell whether this user wrote the first of these versions, either at its own time or when a later one erased.

    A writer stores the model before the time that the manifest states, and the manifest just after. A copy makes
    both at once, at a time that the sender does not know.
    """
    manifest, *later = manifests
    manifest_file = (root / manifest_name(manifest.version)).lstat()
    model_file = (root / manifest.model / "model.json").lstat()
    # Unpacking and syncing set a file's modification time after writing it.
    if not (_is_own(manifest_file) and _is_own(model_file) and model_file.st_ctime_ns == model_file.st_mtime_ns):
        return False
    if any(_was_published_at(other, manifest_file.st_ctime) for other in later if other.counts["removed"]):
        return True
    model_came_first = model_file.st_ctime < created_at(manifest) + _ROUNDING_SECONDS
    return model_came_first and _was_published_at(manifest, manifest_file.st_ctime)


def created_at(manifest: Manifest) -> float:
    """Return the second in which a version was made."""
    return datetime.fromisoformat(manifest.created).timestamp()


def _was_published_at(manifest: Manifest, time: float) -> bool:
    return 0 <= time - created_at(manifest) + _ROUNDING_SECONDS <= _MAX_PUBLISHING_SECONDS


def _is_own(file: os.stat_result) -> bool:
    return stat.S_ISREG(file.st_mode) and file.st_uid == os.geteuid() and not file.st_mode & stat.S_IWOTH
