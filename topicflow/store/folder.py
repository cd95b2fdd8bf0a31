"""`ProjectFolder`: a project's versions, and their shared files, which are written once and verified when read."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from topicflow.errors import DamageError, LockedError, ProjectError, refuse_address_as_output
from topicflow.store import cleanup, ledger
from topicflow.store.inventory import Inventory, checksums_of, write_journal_entry
from topicflow.store.ledger import SALT
from topicflow.store.manifest import Checksums, Manifest
from topicflow.store.paths import LOCK, POINTER, delete, locate, names_in
from topicflow.store.versions import Pointer, Versions
from topicflow.support.files import atomic, file_key, fingerprint, is_scratch, write_json
from topicflow.support.notices import notify

# Tables with this suffix are memory-mapped, so that a sample of their rows needs memory for only those rows.
MAPPED = ".arrow"

# Parquet stores these lists of few distinct strings as dictionaries, which makes them much smaller.
_REPETITIVE_COLUMNS = ["words.list.element", "speakers.list.element"]


class ProjectFolder:
    """Reads and writes the versions and shared files of one project."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.versions = Versions(path)
        self.inventory = Inventory(self.versions)
        self._current_shards: set[str] = set()

    def current(self) -> Manifest:
        """Return the current version, or say why there is none."""
        self.require_project()
        if manifest := self.current_if_any():
            return manifest
        raise ProjectError(f"{self.path} has no finished version yet. Repeat the `topicflow run`; it will resume.")

    def current_if_any(self) -> Manifest | None:
        """Return the current version, or None if no run has finished yet."""
        number = self.versions.current_number()
        if not number:
            return None
        if number > (self.versions.pointer().current or 0):
            notify(f"{self.path / POINTER} is older than the project. Using the newest version, {number}.")
        manifest = self.versions.read(number)
        self.inventory.reload()
        self._current_shards = {name for name in manifest.files() if name.startswith("shards/")}
        return manifest

    def kept_version(self, number: int) -> Manifest:
        """Return one of the published versions, or say which there are."""
        self.require_project()
        kept = self.versions.published()
        if number not in kept:
            listed = f"versions {kept[0]} to {kept[-1]}" if kept else "none"
            if kept and kept[-1] - kept[0] >= len(kept):
                listed = f"versions {', '.join(map(str, kept))}"
            raise ProjectError(f"{self.path} has no version {number}. It keeps {listed}.")
        return self.versions.read(number)

    def require_project(self) -> None:
        """Refuse a path that holds no project, whole or damaged."""
        if not self._is_project():
            raise ProjectError(
                f"{self.path} is not a topicflow project. Make one with `topicflow run INPUT -o FOLDER`."
            )

    def forgotten(self) -> set[str]:
        """Return the `forgotten_key` of each document that has been erased from the project."""
        return {key for manifest in self.versions.readable() for key in manifest.forgotten}

    def has(self, name: str) -> bool:
        """Return whether a shared file or folder is there, so that the work that leads to it can be skipped.

        A damaged one counts as absent, and so is made again. The current version's shards are verified only when
        they are read, so that a refresh takes no longer as the project grows.
        """
        if not locate(self.path, name).exists():
            return False
        if name in self._current_shards:
            return True
        return not any(self.inventory.fault(file) for file in self.inventory.files_of(name))

    def verified(self, name: str) -> Path:
        """Return the path of a shared file or folder, having checked it against its checksums."""
        path = locate(self.path, name)
        if self._first_fault(name):
            # Another process may have repaired it, or let it expire.
            self.inventory.reload()
            if error := self._first_fault(name):
                raise error
        return path

    @contextmanager
    def storing(self, name: str) -> Iterator[Path]:
        """Yield a scratch path for a shared file or folder, which gets its checksum and its name if all goes well."""
        with atomic(locate(self.path, name)) as scratch:
            yield scratch
            for damaged_file in self.inventory.files_of(name):
                cleanup.set_aside(self.path, damaged_file)
            checksums = checksums_of(scratch, name)
            write_journal_entry(self.path, checksums)
        self.inventory.checksums.update(checksums)

    def read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        """Read a stored table, or some of its columns."""
        path = self.verified(name)
        try:
            if name.endswith(MAPPED):
                with pa.memory_map(str(path)) as mapped:
                    table = pa.ipc.open_file(mapped).read_all()
                return table if columns is None else table.select(columns)
            # Most tables are small, so handing them to other threads takes longer than reading them.
            with pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False) as file:
                return file.read(columns, use_threads=False)
        except PermissionError:
            raise
        except (OSError, pa.ArrowException):
            raise self._first_fault(name) or DamageError(self.path, name) from None

    def write_table(self, name: str, table: pa.Table) -> None:
        """Store a table atomically."""
        with self.storing(name) as scratch:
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
            with self.storing(name) as scratch:
                shutil.copyfile(file, scratch)
        return name

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the lock, and clear up after any writer that was killed. The system frees the lock of such a one."""
        with suppress(DamageError):
            self.versions.pointer()  # Refuses a newer format.
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(locate(self.path, LOCK), blocking=False).acquire()
        except Timeout:
            raise LockedError(f"{self.path} is locked by another run. Try again when that one has ended.") from None
        except (PermissionError, NotADirectoryError) as error:
            raise ProjectError(f"{self.path}: cannot write there ({error.strerror}). Choose another folder.") from None
        with lock:
            locate(self.path, "versions")
            cleanup.clear_scratch(self.path)
            self.versions.recover()
            self.inventory.reload()
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock, making the project if need be."""
        refuse_address_as_output(self.path)
        is_new = not self.path.exists()
        if not (is_new or self._is_project() or self._is_empty_folder()):
            raise ProjectError(f"{self.path} exists and is not a topicflow project. Give -o a new or empty folder.")
        with self.locked():
            if not self._is_project():
                write_json(self.path / POINTER, Pointer(current=None).model_dump())
            try:
                yield
            except Exception:
                # A first run that failed on its input has nothing to resume, so it leaves nothing behind.
                if is_new and set(names_in(self.path, "shards")) <= {"shards/rows"}:
                    self._undo_first_run()
                raise

    @contextmanager
    def updating(self) -> Iterator[Manifest]:
        """Hold the lock of a project that exists, and yield the version that is current under it."""
        self.require_project()
        with self.locked():
            yield self.current()

    def record_checksums(self, manifest: Manifest) -> None:
        """Give a manifest the checksum of every file that it uses, whatever its kind."""
        self.inventory.reload()
        checksums: Checksums = {}
        for name in sorted(manifest.files()):
            files = self.inventory.files_of(name) or checksums_of(self.verified(name), name)
            checksums.update({file: self._checksum_to_record(file) for file in files})
        manifest.checksums = checksums

    def publish(self, manifest: Manifest, top_files: dict[str, str]) -> None:
        """Write the next version and make it current. Its `top_files` then replace those at the top."""
        self.record_checksums(manifest)
        self.versions.publish(manifest, top_files)

    def collect_garbage(self, keep: int) -> None:
        """Delete all but the newest versions, and the shared files of topicflow's that the rest do not use."""
        for number in self.versions.published()[:-keep]:
            cleanup.expire(self.versions, number)
        cleanup.sweep(self.versions)
        self.inventory.reload()

    def _checksum_to_record(self, file: str) -> str:
        """Return a file's checksum from when it was written, so that later damage is never taken for its content."""
        if recorded := self.inventory.checksums.get(file):
            return recorded
        if fault := self.inventory.fault(file):
            raise DamageError(self.path, file, fault)
        return self.inventory.checksum_now(file)

    def _first_fault(self, name: str) -> ProjectError | None:
        """Return the error that says why a shared file or folder cannot be used, if it cannot."""
        files = self.inventory.files_of(name)
        if not files and not (self.path / name).exists():
            return ProjectError(
                f"{self.path}: the version that was being read has expired, or a document was erased from it. "
                "Open the project again. `store.keep_versions` sets how long a version lasts."
            )
        for file in files:
            if fault := self.inventory.fault(file):
                return DamageError(self.path, file, fault)
        return None

    def _is_project(self) -> bool:
        return (self.path / POINTER).is_file() or bool(self.versions.readable())

    def _is_empty_folder(self) -> bool:
        """Return whether the path is a folder with nothing in it but what a killed first run may have left."""
        return self.path.is_dir() and all(path.name == LOCK or is_scratch(path) for path in self.path.iterdir())

    def _undo_first_run(self) -> None:
        cleanup.sweep(self.versions)
        ledger.withdraw(self.path)
        delete(self.path, SALT)
        delete(self.path, POINTER)
        delete(self.path, LOCK)
        for folder in ("shards/rows", "shards", ""):
            with suppress(OSError):
                (self.path / folder).rmdir()


def delete_temporary(path: Path, owner: int) -> None:
    """Delete a temporary project and its approvals, unless this is a forked child of the process that made it."""
    if os.getpid() == owner:
        ledger.withdraw(path)
        shutil.rmtree(path, ignore_errors=True)
