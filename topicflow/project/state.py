"""What every method of a `Project` starts from: its folder, its version and its loaded model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicflow import approvals
from topicflow.commands.export import Options, build_table
from topicflow.config import Config, build_config
from topicflow.outputs.frames import InputIndex
from topicflow.outputs.matrices import Matrix
from topicflow.outputs.tables import Rows, Tables
from topicflow.store.folder import ProjectFolder

if TYPE_CHECKING:
    from topicflow.commands.assign import Predictor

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


class ProjectState:
    """The version of a project folder that is open."""

    def __init__(self, path: str | os.PathLike, *, version: int | None = None) -> None:
        self._folder = ProjectFolder(Path(path).expanduser().absolute())
        self._manifest = self._folder.current() if version is None else self._folder.kept_version(version)
        self._loaded: Predictor | None = None
        self._input_index = InputIndex()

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
        return vars(self) | {"_loaded": None}

    def _tables(self) -> Tables:
        return Tables(self._folder, self._manifest)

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
