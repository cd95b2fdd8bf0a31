"""One project folder. Files in it are written once; only the pointer to the current version ever changes."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from topicflow.errors import LockedError, ProjectError
from topicflow.files import PARTIAL, atomic, remove, write_json
from topicflow.hashing import file_key, fingerprint
from topicflow.notices import notify
from topicflow.store.manifest import FORMAT, Manifest

# The file that holds the format number and the current version's.
POINTER = "topicflow.json"

# Tables with this suffix are memory-mapped, so that a sample of their rows costs only those rows.
MAPPED = ".arrow"

_LOCK = ".lock"

# Parquet stores these lists of few distinct strings as dictionaries, which makes them much smaller.
_REPETITIVE_COLUMNS = ["words.list.element", "speakers.list.element"]

# Where a writer puts scratch files, and so where a killed one can leave them.
_SCRATCH_PLACES = ("", "versions/", "shards/", "shards/*/", "models/", "tables/")


class ProjectFolder:
    """Reads and writes the versions and shared files of one project."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def current(self) -> Manifest:
        """Return the current version, or say why there is none."""
        if not (self.path / POINTER).is_file():
            raise ProjectError(
                f"{self.path} is not a topicflow project. Make one with `topicflow run INPUT -o FOLDER`."
            )
        if manifest := self.current_if_any():
            return manifest
        raise ProjectError(f"{self.path} has no finished version yet. Repeat the `topicflow run`; it will resume.")

    def current_if_any(self) -> Manifest | None:
        """Return the current version, or None if no run has finished yet."""
        number = self._current_number()
        return self.manifest(number) if number else None

    def manifest(self, number: int) -> Manifest:
        """Return the manifest of one version."""
        path = self.version_path(number) / "manifest.json"
        try:
            return Manifest.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValueError):
            raise self.damaged(path) from None

    def version_path(self, number: int) -> Path:
        """Return the folder of one version."""
        return self.path / "versions" / f"{number:06}"

    def versions(self) -> list[int]:
        """Return the published versions, oldest first. A folder past the current one was left by a crash."""
        current = self._current_number()
        numbers = [int(path.name) for path in self.path.glob("versions/[0-9]*") if path.name.isdigit()]
        return sorted(number for number in numbers if number <= current)

    def has(self, name: str) -> bool:
        """Return whether a shared file exists."""
        return (self.path / name).exists()

    def read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        """Read a stored table, or some of its columns."""
        try:
            if name.endswith(MAPPED):
                table = pa.ipc.open_file(pa.memory_map(str(self.path / name))).read_all()
                return table if columns is None else table.select(columns)
            with pq.ParquetFile(self.path / name, page_checksum_verification=True) as file:
                return file.read(columns)
        except (OSError, pa.ArrowException):
            raise self.damaged(self.path / name) from None

    def write_table(self, name: str, table: pa.Table) -> None:
        """Store a table atomically."""
        with atomic(self.path / name) as scratch:
            if name.endswith(MAPPED):
                with pa.OSFile(str(scratch), "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
                    writer.write_table(table)
            else:
                pq.write_table(
                    table, scratch, compression="zstd", use_dictionary=_REPETITIVE_COLUMNS, write_page_checksum=True
                )

    def ensure_table(self, kind: str, inputs: object, make: Callable[[], pa.Table]) -> str:
        """Return the name of the table that these `inputs` lead to, making and storing it only if it is not there."""
        name = f"tables/{kind}-{fingerprint(inputs)}.parquet"
        if not self.has(name):
            self.write_table(name, make())
        return name

    def keep_copy(self, file: Path, prefix: str) -> str:
        """Copy a file into the project under a hash of its content, and return its name there."""
        name = f"{prefix}-{file_key(file)}{file.suffix}"
        if not self.has(name):
            with atomic(self.path / name) as scratch:
                shutil.copyfile(file, scratch)
        return name

    def damaged(self, path: Path) -> ProjectError:
        """Return the error for a stored file that cannot be read."""
        return ProjectError(f"{path} is missing or damaged. Restore it from a copy, or run again into a new folder.")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock, making the project if need be. The system frees the lock if the process dies."""
        is_new = not self.path.exists()
        self._refuse_foreign_folder()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / _LOCK, blocking=False).acquire()
        except Timeout:
            raise LockedError(f"{self.path} is locked by another run. Try again when that one has ended.") from None
        except (PermissionError, NotADirectoryError) as error:
            raise ProjectError(f"{self.path}: cannot write there ({error.strerror}). Choose another folder.") from None
        with lock:
            if not (self.path / POINTER).exists():
                write_json(self.path / POINTER, {"format": FORMAT, "current": None})
            self._recover()
            try:
                yield
            except Exception:
                # A first run that failed on its input has nothing to resume, so it leaves nothing behind.
                stages_begun = {path.name for path in self.path.glob("shards/*")}
                if is_new and stages_begun <= {"rows"}:
                    remove(self.path)
                raise

    @contextmanager
    def updating(self) -> Iterator[Manifest]:
        """Hold the lock of a project that exists, and yield the version that is current under it."""
        if not (self.path / POINTER).is_file():
            self.current()
        with self.writing():
            yield self.current()

    def publish(self, manifest: Manifest, files: dict[str, str]) -> None:
        """Write the next version and make it current. Its `files` then replace those at the top."""
        with atomic(self._waiting(manifest.version)) as scratch:
            scratch.mkdir()
            for name, content in files.items():
                (scratch / name).write_text(content, encoding="utf-8", newline="")
        with atomic(self.version_path(manifest.version)) as scratch:
            scratch.mkdir()
            (scratch / "manifest.json").write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
        write_json(self.path / POINTER, {"format": FORMAT, "current": manifest.version})
        self._move_to_top(manifest.version)

    def collect_garbage(self, keep: int) -> None:
        """Delete all but the newest versions, and the shared files that those do not use."""
        for number in self.versions()[:-keep]:
            # Renamed first, so that a crash cannot leave half a version under its own name.
            remove(self.version_path(number).rename(self.path / "versions" / f".{number}{PARTIAL}"))
        used = {self.path / name for number in self.versions() for name in self.manifest(number).files()}
        for path in [*self.path.glob("shards/*/*"), *self.path.glob("models/*"), *self.path.glob("tables/*")]:
            if path not in used:
                remove(path)

    def _current_number(self) -> int:
        """Read the current version's number from the pointer. It is 0 until a run has finished."""
        try:
            pointer = json.loads((self.path / POINTER).read_bytes())
            stored_format = pointer["format"]
            if stored_format <= FORMAT:
                return pointer["current"] or 0
        except (ValueError, KeyError, TypeError):
            raise self.damaged(self.path / POINTER) from None
        raise ProjectError(
            f"{self.path} has project format {stored_format}, which is newer than this release reads ({FORMAT}). "
            "Upgrade topicflow."
        )

    def _refuse_foreign_folder(self) -> None:
        """Refuse to write to a path that holds anything but a project that this release can read."""
        if (self.path / POINTER).is_file():
            self._current_number()
        elif self.path.exists() and not self._is_empty_folder():
            raise ProjectError(f"{self.path} exists and is not a topicflow project. Give -o a new or empty folder.")

    def _is_empty_folder(self) -> bool:
        """Return whether the path is a folder with nothing in it but what a killed first run may have left."""
        return self.path.is_dir() and all(path.name == _LOCK or path.suffix == PARTIAL for path in self.path.iterdir())

    def _recover(self) -> None:
        """Clear what a killed writer left, and finish its publishing if it got past the switch."""
        for place in _SCRATCH_PLACES:
            for leftover in list(self.path.glob(f"{place}.*{PARTIAL}")):
                remove(leftover)
        current = self._current_number()
        remove(self.version_path(current + 1))
        self._move_to_top(current)
        for earlier in self.path.glob("versions/.top-*"):
            if earlier != self._waiting(current):
                remove(earlier)

    def _waiting(self, number: int) -> Path:
        """Return the folder in which a version's top-level files wait until it is current."""
        return self.path / "versions" / f".top-{number}"

    def _move_to_top(self, number: int) -> None:
        """Replace the files at the top of the project with those of one version, if they are still waiting."""
        try:
            for file in sorted(self._waiting(number).glob("*")):
                file.replace(self.path / file.name)
        except PermissionError as error:  # As on Windows, while Excel has the file open.
            notify(f"{error.filename2} is in use, and so out of date. The next refresh will replace it.")
        else:
            remove(self._waiting(number))
