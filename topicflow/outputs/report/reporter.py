"""The HTML report, the notebook summary and the notebook plots of one version of a project."""

from collections.abc import Sequence
from dataclasses import dataclass

from topicflow.config import ReportSettings
from topicflow.errors import ConfigError, suggest
from topicflow.notices import without_notices
from topicflow.outputs.effects import effects_table
from topicflow.outputs.observations import Observations
from topicflow.outputs.outcomes import outcomes_table
from topicflow.outputs.report import figures
from topicflow.outputs.report.content import page_content
from topicflow.outputs.report.data import ReportData
from topicflow.outputs.report.documents import read_documents
from topicflow.outputs.report.embedded import FIELDS, Embedded, embed_documents
from topicflow.outputs.report.figures import intervals
from topicflow.outputs.report.grouping import group_rows
from topicflow.outputs.report.map_points import map_points
from topicflow.outputs.report.page import render
from topicflow.outputs.report.sections.stability import count_chart
from topicflow.outputs.report.style import Figure, label
from topicflow.outputs.report.timeline import build_timeline
from topicflow.outputs.sharing import SharedTables
from topicflow.outputs.tables import Tables

PLOTS = ("topics", "hierarchy", "map", "trends", "breakdown", "document", "stability", "outcomes", "effects")

# Kept free for the sentences that say which documents the file holds.
_SLACK_BYTES = 2000


@dataclass(frozen=True)
class Extension:
    """What a server adds to the page. Its `script` must call `startReport` with a source of documents."""

    script: str
    style: str = ""


class Reporter:
    """Makes the HTML report, the notebook summary and the plots of one version of a project."""

    def __init__(self, tables: Tables) -> None:
        self.data = ReportData(tables)

    def page(self, extension: Extension | None = None) -> str:
        """Render the whole report as HTML: one file with its documents in it, or with an `extension` that has them.

        The file is made to be passed on, and so is masked. A server shows the owner what is stored.
        """
        data = self.data if extension else ReportData(SharedTables(self.data.tables))
        # A corpus without dates just has no trends, which needs no notice.
        with without_notices():
            content = page_content(data)
        megabytes = ReportSettings(**data.manifest.config["report"]).megabytes
        content |= {"extension": extension, "fields": FIELDS, "megabytes": megabytes}
        bare_page = render("report.html", embedded=Embedded(), **content)
        if extension:
            return bare_page
        room = max(0, int(megabytes * 1e6) - len(bare_page.encode()) - _SLACK_BYTES)
        mapped_ids = [point["id"] for point in content["script_content"]["points"]]
        return render("report.html", embedded=embed_documents(data, room, mapped_ids), **content)

    def summary(self) -> str:
        """Render the short HTML table that a notebook shows for a project."""
        return render(
            "summary.html",
            topics=self.data.topics,
            scores=self.data.tables.overall_scores(),
            version=self.data.manifest.version,
            counts=self.data.manifest.counts,
        )

    def plot(
        self,
        kind: str,
        *,
        topics: Sequence[int] | None = None,
        period: str | None = None,
        by: str | None = None,
        id: str | None = None,
        formula: str | None = None,
        cluster: str | None = None,
        term: str | None = None,
    ) -> Figure:
        """Draw one of `PLOTS`. `Project.plot` says which takes which option."""
        data = self.data
        match kind:
            case "topics":
                return figures.sizes(data.counted_topics)
            case "hierarchy":
                size_column = "segments" if data.by_segment else "size"
                return figures.hierarchy(data.themes, data.subtopics, size_column=size_column)
            case "map":
                return figures.document_map(map_points(data.tables), data.counted_topics)
            case "trends":
                return self._plot_trends(topics, period)
            case "breakdown":
                return self._plot_breakdown(by)
            case "document":
                return self._plot_document(id)
            case "stability":
                return self._plot_stability()
            case "outcomes":
                return self._plot_outcomes(by, cluster)
            case "effects":
                return self._plot_effects(formula, cluster, term)
        raise ConfigError(f"There is no plot {kind!r}. {suggest(kind, PLOTS)}")

    def _plot_trends(self, shown: Sequence[int] | None, period: str | None) -> Figure:
        rows = build_timeline(self.data, period).rows
        if not rows:
            raise ConfigError("No row has a usable date, so there are no trends. Name the column with date=.")
        return figures.trends(rows, self.data.counted_topics, shown)

    def _plot_breakdown(self, column: str | None) -> Figure:
        if not column:
            raise ConfigError("The breakdown plot needs by=COLUMN. Add it.")
        return figures.breakdown(group_rows(self.data.manifest, self.data.sample, column), self.data.counted_topics)

    def _plot_document(self, document_id: str | None) -> Figure:
        if document_id is None:
            raise ConfigError("The document plot needs id=ID. Add it.")
        for document in read_documents(self.data.tables, [str(document_id)]):
            if document["topic"] is not None:
                return figures.ribbon(document["segments"], self.data.topics)
        raise ConfigError(f"There is no document {document_id!r} with a topic. `documents` lists the ids.")

    def _plot_outcomes(self, column: str | None, cluster: str | None) -> Figure:
        if not column:
            raise ConfigError("The outcomes plot needs by=COLUMN. Add it.")
        return intervals.outcomes(list(outcomes_table(Observations(self.data.tables), column, cluster).rows), column)

    def _plot_effects(self, formula: str | None, cluster: str | None, term: str | None) -> Figure:
        if not formula:
            raise ConfigError('The effects plot needs a formula, as in formula="party + year". Add one.')
        rows = list(effects_table(Observations(self.data.tables), formula, cluster).rows)
        terms = list(dict.fromkeys(row["term"] for row in rows))
        term = term or terms[0]
        if term not in terms:
            raise ConfigError(f"The formula has no term {term!r}. {suggest(term, terms)}")
        figure = intervals.effects([row for row in rows if row["term"] == term])
        figure["layout"]["xaxis"]["title"]["text"] += f", {label(term)}"
        return figure

    def _plot_stability(self) -> Figure:
        chart = count_chart(self.data)
        if not chart:
            raise ConfigError("This fit did not compare numbers of topics. Run with --model graph and --topics auto.")
        return chart.figure
