"""The methods of a `Project` that read its results."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicflow.errors import ConfigError
from topicflow.outputs import exports
from topicflow.outputs.frames import as_frame
from topicflow.outputs.tables import Tables
from topicflow.outputs.workbook import WORKBOOK, workbook_sheets
from topicflow.project.state import ProjectState

if TYPE_CHECKING:
    import pandas as pd

    from topicflow.models.base import TopicModel
    from topicflow.outputs.report.reporter import Reporter


class Results(ProjectState):
    """A project's tables, exports and plots."""

    @property
    def topics(self) -> "pd.DataFrame":
        """A row for each live topic."""
        return self.table("topics")

    @property
    def documents(self) -> "pd.DataFrame":
        """A row for each input row, with its topic."""
        return self.table("documents")

    @property
    def segments(self) -> "pd.DataFrame":
        """A row for each segment, with its span and topic."""
        return self.table("segments")

    @property
    def scores(self) -> "pd.DataFrame":
        """Each stored metric, overall and by topic."""
        return self.table("scores")

    @property
    def model(self) -> "TopicModel":
        """The fitted estimator. Its rows are in the model's own order, which is not that of the topic ids."""
        return self._predictor.assigner.model

    def table(
        self,
        name: str,
        *,
        level: str = "topic",
        with_text: bool = False,
        period: str | None = None,
        by: str | None = None,
    ) -> "pd.DataFrame":
        """Return one of the tables that docs/reference.md lists.

        Args:
            name: The table.
            level: For `topics`: "theme", "topic" or "subtopic".
            with_text: For `documents` and `segments`: whether to add the text.
            period: For `trends`: the length of a period, such as "week".
            by: For `trends`: a metadata column to group by.
        """
        frame = as_frame(self._rows(name, level=level, with_text=with_text, period=period, by=by))
        return self._input_index.applied_to(frame) if name == "documents" else frame

    def export(self, name: str, file: str | os.PathLike, *, format: str | None = None, **options: Any) -> None:
        """Write a table to a file, or as "workbook" the main three to Excel. `options` are those of `table`."""
        path = Path(file).expanduser()
        format_name = exports.choose_format(format, path)
        if name != WORKBOOK:
            exports.write_file(self._rows(name, **options), path, format_name, title=name)
        elif format_name == "xlsx":
            exports.write_sheets(workbook_sheets(Tables(self._folder, self._manifest), **options), path)
        else:
            raise ConfigError(f"A workbook is an Excel file, which {path.name} is not. End its name with .xlsx.")

    def plot(
        self,
        kind: str = "topics",
        *,
        topics: Sequence[int] | None = None,
        period: str | None = None,
        by: str | None = None,
        id: str | None = None,
    ) -> Any:
        """Draw a Plotly figure: topics, hierarchy, map, trends, breakdown (`by`), document (`id`) or stability."""
        from plotly.graph_objects import Figure

        return Figure(self._reporter().plot(kind, topics=topics, period=period, by=by, id=id))

    def _repr_html_(self) -> str:
        return self._reporter().summary()

    def _reporter(self) -> "Reporter":
        from topicflow.outputs.report.reporter import Reporter

        return Reporter(Tables(self._folder, self._manifest))
