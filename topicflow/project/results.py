"""The methods of a `Project` that read its results."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicflow.commands.digest import digest_of
from topicflow.commands.export import Options, build_table, methods_of, write_table
from topicflow.outputs.frames import as_frame
from topicflow.outputs.matrices import Matrix
from topicflow.project.state import ProjectState
from topicflow.written import check_output, working_on

if TYPE_CHECKING:
    import pandas as pd

    from topicflow.models.base import TopicModel
    from topicflow.outputs.report.reporter import Reporter

# These have a row for each document: always, or where each document is one segment of one topic.
_TABLES_BY_DOCUMENT = ("documents", "document-topic", "vectors", "segments", "shares", "map")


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
        """The project as a fitted estimator, in which topic `i` is row `i` and column `i`."""
        from topicflow.project.model import ProjectModel

        if self._model is None:
            self._model = ProjectModel.of_version(self._tables())
        return self._model

    @property
    def methods(self) -> str:
        """A paragraph for a paper's methods section, with its references."""
        return methods_of(self._tables())

    @property
    def digest(self) -> str:
        """What this version changed, in Markdown."""
        return digest_of(self._tables())

    def table(
        self,
        name: str,
        *,
        level: str = "topic",
        with_text: bool = False,
        period: str | None = None,
        by: str | None = None,
        formula: str | None = None,
        cluster: str | None = None,
        groups: Sequence[str] | None = None,
        top: int | None = None,
    ) -> "pd.DataFrame":
        """Return one of the tables that docs/reference.md lists.

        Args:
            name: The table.
            level: For `topics`: "theme", "topic" or "subtopic".
            with_text: For `documents` and `segments`: whether to add the text.
            period: For `trends`: the length of a period, such as "week".
            by: For `trends` and `contrast`: a metadata column to group by. For `outcomes`: the one to average.
            formula: For `effects`: the columns that the shares depend on, such as "party + s(date)".
            cluster: For intervals and tests: a column whose documents are not independent, in place of the one found.
            groups: For `contrast`: the values of `by` to compare.
            top: For `terms` and `contrast`: how many terms to list.
        """
        options = Options(level, with_text, period, by, formula, cluster, groups, top)
        table = build_table(self._tables(), name, options)
        frame = table.as_frame() if isinstance(table, Matrix) else as_frame(table)
        if self._input_index and name in _TABLES_BY_DOCUMENT and frame["id"].is_unique:
            return self._input_index.applied_to(frame)
        return frame

    def export(self, name: str, file: str | os.PathLike, *, format: str | None = None, **options: Any) -> None:
        """Write a table to a file, or as "workbook" the main three to Excel. `options` are those of `table`."""
        with working_on(self.path):
            check_output(Path(file), self._manifest.source_paths)
            write_table(self._tables(), name, Path(file).expanduser(), format, Options(**options))

    def plot(
        self,
        kind: str = "topics",
        *,
        topics: Sequence[int] | None = None,
        period: str | None = None,
        by: str | None = None,
        id: str | None = None,
        formula: str | None = None,
        cluster: str | None = None,
        term: str | None = None,
    ) -> Any:
        """Draw a Plotly figure.

        The kinds are topics, hierarchy, map, stability, trends (`topics`, `period`), breakdown (`by`), document (`id`),
        outcomes (`by`, `cluster`) and effects (`formula`, `cluster`, and the `term` to draw if not the first).
        """
        from plotly.graph_objects import Figure

        figure = self._reporter().plot(
            kind, topics=topics, period=period, by=by, id=id, formula=formula, cluster=cluster, term=term
        )
        return Figure(figure)

    def _repr_html_(self) -> str:
        return self._reporter().summary()

    def _reporter(self) -> "Reporter":
        from topicflow.outputs.report.reporter import Reporter

        return Reporter(self._tables())
