"""What every method of a `Project` starts from: its folder, its version and its loaded model."""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from topicflow import approvals, ledger
from topicflow.commands.export import Options, build_table
from topicflow.config import Config, build_config
from topicflow.outputs.frames import InputIndex, index_of
from topicflow.outputs.matrices import Matrix
from topicflow.outputs.tables import Rows, Tables
from topicflow.readers.document import InputSettings
from topicflow.store.folder import ProjectFolder

if TYPE_CHECKING:
    from topicflow.commands.assign import Predictor
    from topicflow.project.model import ProjectModel

# The parts of a manifest that mean something to a user. The rest name files.
_INFO_FIELDS = {
    "version",
    "created",
    "action",
    "config",
    "settled",
    "sources",
    "counts",
    "drift",
    "libraries",
    "notices",
}


def delete_temporary(path: Path, owner: int) -> None:
    """Delete a temporary project and its approvals, unless this is a forked child of the process that made it."""
    if os.getpid() == owner:
        ledger.withdraw(path)
        shutil.rmtree(path, ignore_errors=True)


class ProjectState:
    """The version of a project folder that is open."""

    def __init__(self, path: str | os.PathLike, *, version: int | None = None) -> None:
        self._folder = ProjectFolder(Path(path).expanduser().absolute())
        self._manifest = self._folder.current() if version is None else self._folder.kept_version(version)
        self._loaded: Predictor | None = None
        self._model: ProjectModel | None = None
        self._input_index: InputIndex | None = None

    @property
    def path(self) -> Path:
        """The project's folder."""
        return self._folder.path

    @property
    def info(self) -> dict[str, Any]:
        """The version's number, date, settings, encoder, counts, library versions and notices."""
        return self._manifest.model_dump(include=_INFO_FIELDS)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the loaded models, so that a project can be sent to another process."""
        return vars(self) | {"_loaded": None, "_model": None}

    def _tables(self) -> Tables:
        return Tables(self._folder, self._manifest)

    def _follow_index(self, data: Any, settings: InputSettings, *, is_all: bool) -> None:
        """Remember the index of what has just been read into the project, if it has one."""
        if index_of(data) is None:
            return
        columns = ["id", "text", "date", "meta"]
        shards = self._manifest.shards
        stored = pa.concat_tables(
            self._folder.read_table(shard.rows, columns).take(shard.live_rows()) for shard in shards
        )
        latest = InputIndex.of(data, settings, stored, is_all=is_all)
        self._input_index = latest.after(self._input_index, stored["id"].to_pylist())

    def _rows(self, name: str, **options: Any) -> Rows:
        table = build_table(self._tables(), name, Options(**options))
        return table.as_rows() if isinstance(table, Matrix) else table

    def _config(self, overrides: dict[str, Any]) -> Config:
        """Return the stored settings with these changes, refusing any that could alter a text's topic."""
        approvals.grant_settings(overrides, self.path)
        return build_config(self._manifest.config, overrides).checked_against(build_config(self._manifest.config))

    @property
    def _predictor(self) -> "Predictor":
        return self._loaded or self._predictor_for(self._config({}))

    def _predictor_for(self, config: Config) -> "Predictor":
        """Return the loaded model, loading it again if the settings have changed."""
        from topicflow.commands.assign import Predictor

        if self._loaded is None or self._loaded.config != config:
            self._loaded = Predictor(self._folder, self._manifest, config)
        return self._loaded
