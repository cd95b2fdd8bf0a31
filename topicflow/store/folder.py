"""One project folder. Files in it are written once; only the pointer to the current version ever changes."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from topicflow.errors import LockedError, ProjectError
from topicflow.files import PARTIAL, atomic, remove, write_json
from topicflow.store.manifest import FORMAT, Manifest

POINTER = "topicflow.json"
TOP_FILES = ("report.html", "topics.csv")
_LOCK = ".lock"
_SHARED = ("shards", "models", "tables")


class ProjectFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def current(self) -> Manifest:
        if not (self.path / POINTER).is_file():
            raise ProjectError(
                f"{self.path} is not a topicflow project. Make one with `topicflow run INPUT -o FOLDER`."
            )
        if manifest := self.current_if_any():
            return manifest
        raise ProjectError(f"{self.path} has no finished version yet. Repeat the `topicflow run`; it will resume.")

    def current_if_any(self) -> Manifest | None:
        number = self._pointer()["current"]
        return None if number is None else self.manifest(number)

    def manifest(self, number: int) -> Manifest:
        path = self.version_path(number) / "manifest.json"
        try:
            return Manifest.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValueError):
            raise self.damaged(path) from None

    def version_path(self, number: int) -> Path:
        return self.path / "versions" / f"{number:06}"

    def versions(self) -> list[int]:
        """Published versions, oldest first. A folder past the current one was left by a crash."""
        current = self._pointer()["current"] or 0
        found = (int(path.name) for path in self.path.glob("versions/[0-9]*") if path.name.isdigit())
        return sorted(number for number in found if number <= current)

    def read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        try:
            with pq.ParquetFile(self.path / name, page_checksum_verification=True) as file:
                return file.read(columns)
        except (OSError, pa.ArrowException):
            raise self.damaged(self.path / name) from None

    def write_table(self, name: str, table: pa.Table) -> None:
        with atomic(self.path / name) as scratch:
            repetitive = [f"{column}.list.element" for column in ("words", "speakers")]
            pq.write_table(table, scratch, compression="zstd", use_dictionary=repetitive, write_page_checksum=True)

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def damaged(self, path: Path) -> ProjectError:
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
                if is_new and {path.name for path in self.path.glob("shards/*")} <= {"rows"}:
                    remove(self.path)
                raise

    def publish(self, manifest: Manifest, files: dict[str, str]) -> Manifest:
        """Write the next version, with these text files beside its manifest, and make it current."""
        manifest = manifest.model_copy(update={"version": (self._pointer()["current"] or 0) + 1})
        with atomic(self.version_path(manifest.version)) as scratch:
            scratch.mkdir()
            for name, content in (files | {"manifest.json": manifest.model_dump_json(indent=1)}).items():
                (scratch / name).write_text(content, encoding="utf-8", newline="")
        write_json(self.path / POINTER, {"format": FORMAT, "current": manifest.version})
        self._copy_top_files(manifest.version)
        return manifest

    def collect_garbage(self, keep: int) -> None:
        """Keep the newest versions, and the shared files that they use."""
        for number in self.versions()[:-keep]:
            # Renamed first, so that a crash cannot leave half a version under its own name.
            remove(self.version_path(number).rename(self.path / "versions" / f".{number}{PARTIAL}"))
        used = {self.path / name for number in self.versions() for name in self.manifest(number).files()}
        for path in [*self.path.glob("shards/*/*"), *self.path.glob("models/*"), *self.path.glob("tables/*")]:
            if path not in used:
                remove(path)

    def _pointer(self) -> dict:
        try:
            pointer = json.loads((self.path / POINTER).read_bytes())
            number = pointer["format"]
            if number <= FORMAT:
                return {"current": pointer["current"]}
        except (ValueError, KeyError, TypeError):
            raise self.damaged(self.path / POINTER) from None
        raise ProjectError(
            f"{self.path} has project format {number}, which is newer than this release reads ({FORMAT}). "
            "Upgrade topicflow."
        )

    def _refuse_foreign_folder(self) -> None:
        if (self.path / POINTER).is_file():
            self._pointer()
        elif self.path.exists() and (
            not self.path.is_dir() or any(p.name != _LOCK and p.suffix != PARTIAL for p in self.path.iterdir())
        ):
            raise ProjectError(f"{self.path} exists and is not a topicflow project. Give -o a new or empty folder.")

    def _recover(self) -> None:
        """Clear what a killed writer left, and finish its publishing if it got past the switch."""
        patterns = ["", "versions/", "shards/*/", *(f"{name}/" for name in _SHARED)]
        for leftover in [path for pattern in patterns for path in self.path.glob(f"{pattern}.*{PARTIAL}")]:
            remove(leftover)
        current = self._pointer()["current"] or 0
        remove(self.version_path(current + 1))
        if current:
            self._copy_top_files(current)

    def _copy_top_files(self, number: int) -> None:
        for name in TOP_FILES:
            source, target = self.version_path(number) / name, self.path / name
            if not target.exists() or target.read_bytes() != source.read_bytes():
                with atomic(target) as scratch:
                    shutil.copyfile(source, scratch)
