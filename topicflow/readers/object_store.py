"""List the objects at an fsspec address, and copy each to a temporary file for its format's reader."""

import atexit
import glob
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from pathlib import Path, PurePath, PurePosixPath
from time import time_ns
from typing import Any

from topicflow.errors import InputError
from topicflow.readers.finding import InputFile, is_clutter
from topicflow.readers.formats import SUFFIXES, holds_unread_documents, unsupported_format_message
from topicflow.readers.known_exports import is_other_script, side_files
from topicflow.readers.opening import format_suffix, labelled
from topicflow.readers.parquet import DELTA, tables_among, unread_table_message
from topicflow.readers.recordings.reader import RECORDING_SUFFIXES, is_caption_of
from topicflow.support.addresses import Address
from topicflow.support.connections import object_version, open_store
from topicflow.support.files import fingerprint
from topicflow.support.notices import notify

# How many objects are asked about at once. Each answer is a wait on the network.
_THREADS = 16

_FAILURE = ("cannot be read", "Check the address, the server and the credentials. Nothing was changed.")


class NothingListed(InputError):
    """The store has answered, and has nothing at an address."""

    def __init__(self, address: Address) -> None:
        super().__init__(f"{address}: there is nothing to read at this address.")
        self.address = address


@dataclass(frozen=True, kw_only=True)
class StoredFile(InputFile):
    """An object or a Delta table in a store.

    Attributes:
        store: The fsspec file system.
        key: Its own key.
        parts: The keys to fetch: its own and its captions', or those of a table's files.
        version: A hash that changes when it does, or None if the store cannot say.
        modified: Its time in nanoseconds.
        size: Its bytes, or 0 if the store cannot say.
    """

    store: Any
    key: str
    parts: Sequence[str]
    version: str | None
    modified: int
    size: int


def list_objects(address: Address, roots: Sequence[Path], *, any_suffix: bool) -> list[InputFile]:
    """Return what an object's address, a prefix or a glob stands for. The arguments are those of `find_files`."""
    with address.reporting(*_FAILURE):
        store, key = open_store(address)
        is_link = address.scheme in ("http", "https")
        if is_link or store.isfile(key):
            base, infos = key.rpartition("/")[0], {key: store.info(key)}
            if not any_suffix and format_suffix(address) not in SUFFIXES:
                raise InputError(f"{address}: {unsupported_format_message(address)}")
            _check_not_part_of_table(address, store, key)
            chosen = {key: ([key], "")}
        else:
            base, infos = _listing(store, key)
            chosen = _readable(address, base, infos, any_suffix=any_suffix and glob.has_magic(key))
        if not chosen:
            raise NothingListed(address)
        parts = [part for own_parts, _ in chosen.values() for part in own_parts]
        with ThreadPoolExecutor(_THREADS) as pool:
            versions = dict(zip(parts, pool.map(lambda it: object_version(store, it, infos[it]), parts), strict=True))

    files: list[InputFile] = []
    for own_key, (own_parts, fault) in sorted(chosen.items()):
        path = address if is_link else _address_of(address, key, own_key)
        own_versions = [versions[part] for part in own_parts]
        file = StoredFile(
            path,
            _name_within(path, roots) or (address.name if is_link else own_key.removeprefix(base).lstrip("/")),
            fault,
            store=store,
            key=own_key,
            parts=own_parts,
            version=fingerprint(str(path), own_versions) if all(own_versions) else None,
            modified=max((_modified(infos[part]) for part in own_parts), default=0),
            size=sum(infos[part].get("size") or 0 for part in own_parts),
        )
        files.append(file)
    return files


@contextmanager
def downloaded(file: StoredFile) -> Iterator[Path]:
    """Yield a local copy, which prints as the object's address."""
    folder = Path(tempfile.mkdtemp(prefix="topicflow-"))
    is_recording = format_suffix(file.path) in RECORDING_SUFFIXES
    parent = file.key.rpartition("/")[0]
    try:
        with file.path.reporting(*_FAILURE):  # type: ignore[attr-defined]
            for part in file.parts:
                copy = folder / (file.path.name if part == file.key else part.removeprefix(parent).lstrip("/"))
                if not copy.resolve().is_relative_to(folder.resolve()):
                    raise InputError(f"{file.path}: the name {part!r:.200} leads out of its folder. Rename it.")
                copy.parent.mkdir(parents=True, exist_ok=True)
                file.store.get_file(part, str(copy))
        yield folder / file.path.name if is_recording else labelled(folder / file.path.name, str(file.path))
    finally:
        # A recording's picture is read by a later stage.
        if is_recording:
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
        else:
            shutil.rmtree(folder, ignore_errors=True)


def _listing(store: Any, key: str) -> tuple[str, dict[str, dict[str, Any]]]:
    """Return the prefix that names start after, and the details of each object under a prefix or a glob."""
    from fsspec.utils import glob_translate

    if not glob.has_magic(key):
        return key.rpartition("/")[0], _objects_under(store, key)

    base = "/".join(takewhile(lambda part: not glob.has_magic(part), key.split("/")))
    pattern = re.compile(glob_translate(key))
    infos = _objects_under(store, base)
    # As on a disk, a glob that matches a folder takes all that is in it.
    places = {name: [PurePosixPath(name), *PurePosixPath(name).parents] for name in infos}
    matched = {name: info for name, info in infos.items() if any(pattern.match(str(it)) for it in places[name])}
    for folder, kind in tables_among(map(PurePosixPath, infos)).items():
        own = {name for name in infos if folder in places[name]}
        if own & matched.keys() and not own <= matched.keys():
            raise InputError(f"{folder}: this glob takes part of a table in {kind} format. Give the whole table.")
    return base, matched


def _objects_under(store: Any, prefix: str) -> dict[str, dict[str, Any]]:
    """List a prefix at every depth. fsspec's `find`, `walk` and `exists` would take a failure for an absence."""
    try:
        entries = store.ls(prefix, detail=True)
    except FileNotFoundError:
        return {}
    infos: dict[str, dict[str, Any]] = {}
    for info in entries:
        name = info["name"]
        if info["type"] == "directory" and name.rstrip("/") != prefix.rstrip("/"):
            infos |= _objects_under(store, name)
        elif info["type"] != "directory" and not name.endswith("/"):
            infos[name] = info
    return infos


def _readable(
    address: Address, base: str, infos: dict[str, Any], *, any_suffix: bool
) -> dict[str, tuple[list[str], str]]:
    """Map each object and table that holds documents to its parts, and to why it cannot be read or to ""."""
    keys = {PurePosixPath(key): key for key in infos}
    tables = tables_among(keys)
    chosen: dict[str, tuple[list[str], str]] = {}
    for folder, kind in tables.items():
        parts = [key for path, key in keys.items() if folder in path.parents]
        chosen[str(folder)] = (parts, "") if kind == DELTA else ([], unread_table_message(kind))
    projects = {path.parent for path in keys if path.name == "topicflow.json"}
    paths: list[PurePath] = [
        path
        for path, key in keys.items()
        if not any(map(is_clutter, key.removeprefix(base).split("/")[1 if base else 0 :]))
        and not any(folder in tables or folder in projects for folder in path.parents)
    ]
    recordings = [path for path in paths if format_suffix(Path(path)) in RECORDING_SUFFIXES]
    captions = {it: [path for path in paths if is_caption_of(it, path)] for it in recordings}
    taken = {path for own in captions.values() for path in own}
    taken.update(side_files(address, paths))
    n_other = 0
    for path in (path for path in paths if path not in taken):
        key = keys[PurePosixPath(path)]
        if any_suffix or (format_suffix(Path(path)) in SUFFIXES and not is_other_script(path)):
            chosen[key] = ([key, *map(str, captions.get(path, []))], "")
        elif holds_unread_documents(path, keys):
            chosen[key] = ([], unsupported_format_message(Path(path)))
        else:
            n_other += 1
    if n_other:
        notify(f"{address}: passed over {n_other} file(s) in other formats.")
    return chosen


def _check_not_part_of_table(address: Address, store: Any, key: str) -> None:
    """Raise InputError for one of a Delta table's data files, since only its log knows the current rows."""
    if format_suffix(address) == ".parquet" and not address.scheme.startswith("http"):
        folder = next(it for it in PurePosixPath(key).parents if "=" not in it.name)
        if store.exists(f"{folder}/_delta_log"):
            raise InputError(f"{address}: part of a Delta table, so it may hold deleted rows. Give the whole table.")


def _address_of(address: Address, key: str, own_key: str) -> Address:
    """Return the address of one of the objects that were listed at `address`, whose key is `key`."""
    start = address.public[: address.public.rfind(key)] if key in address.public else f"{address.scheme}://"
    own = Address(own_key)
    own.scheme, own.public, own.secrets = address.scheme, start + own_key, address.secrets
    return own


def _name_within(path: Path, roots: Sequence[Path]) -> str | None:
    """Return an object's name from the first recorded prefix that holds it, that prefix's last part included."""
    for prefix in (str(root).rstrip("/") for root in roots if isinstance(root, Address)):
        if str(path).startswith(f"{prefix}/"):
            return str(path)[prefix.rfind("/") + 1 :]
    return None


def _modified(info: dict[str, Any]) -> int:
    time = info.get("mtime") or info.get("LastModified") or info.get("last_modified")
    seconds = time.timestamp() if isinstance(time, datetime) else time
    return int(seconds * 1e9) if isinstance(seconds, int | float) else time_ns()
