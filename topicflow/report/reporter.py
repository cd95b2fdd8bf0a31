"""The HTML report, the notebook summary and the notebook plots of one version of a project."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from topicflow.config import ReportSettings
from topicflow.errors import ConfigError, suggest
from topicflow.exports import hidden
from topicflow.exports.statistics import trends
from topicflow.exports.statistics.effects import effects_table, outcomes_table
from topicflow.exports.statistics.observations import Observations
from topicflow.exports.tables import Tables
from topicflow.report import figures
from topicflow.report.data import ReportData, Timeline, build_timeline, group_rows
from topicflow.report.documents import FIELDS, Embedded, embed_documents, map_points, read_documents
from topicflow.report.figures import shares, style
from topicflow.report.figures.style import Figure, label
from topicflow.report.page import render
from topicflow.report.sections import SECTIONS, count_chart
from topicflow.report.wording import counted, shortened
from topicflow.support.notices import without_notices
from topicflow.text import search
from topicflow.text.cleaning.settings import KINDS

_PLOTS = ("topics", "hierarchy", "map", "trends", "breakdown", "document", "stability", "outcomes", "effects")

# Kept free for the sentences that say which documents the file holds.
_SLACK_BYTES = 2000

# The log grows with every refresh. `export changes` has all of it.
_MAX_EARLIER_CHANGES = 100

# The changes by which new documents bring a topic, as opposed to an edit.
_ARRIVALS = ("born", "filled")

# Enough of the learned boilerplate to see what sort of thing it is. `export boilerplate` has all of it.
_MAX_BOILERPLATE = 10

# The first screen's chart has this many of the most mentioned topics, and those that its sentences name.
_FIRST_OPINIONS = 10

# The page's menu of a column's values holds this many of the commonest.
_MAX_MENU_VALUES = 200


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
        data = self.data if extension else self.data.shared()
        # A corpus without dates just has no trends, which needs no notice.
        with without_notices():
            content = _page_content(data)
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
        """Draw one of `_PLOTS`. `Project.plot` says which takes which option."""
        data = self.data
        match kind:
            case "topics":
                return figures.sizes(data.counted_topics)
            case "hierarchy":
                size_column = "share" if data.by_segment else "size"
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
        raise ConfigError(f"There is no plot {kind!r}. {suggest(kind, _PLOTS)}")

    def _plot_trends(self, shown: Sequence[int] | None, period: str | None) -> Figure:
        rows = build_timeline(self.data, period).rows
        if not rows:
            raise ConfigError("No row has a usable date, so there are no trends. Name the column with date=.")
        return figures.trends(rows, self.data.charted(self.data.counted_topics), shown)

    def _plot_breakdown(self, column: str | None) -> Figure:
        if not column:
            raise ConfigError("The breakdown plot needs by=COLUMN. Add it.")
        return figures.breakdown(group_rows(self.data, column), self.data.counted_topics)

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
        return shares.outcomes(list(outcomes_table(Observations(self.data.tables), column, cluster).rows), column)

    def _plot_effects(self, formula: str | None, cluster: str | None, term: str | None) -> Figure:
        if not formula:
            raise ConfigError('The effects plot needs a formula, as in formula="party + year". Add one.')
        rows = list(effects_table(Observations(self.data.tables), formula, cluster).rows)
        terms = list(dict.fromkeys(row["term"] for row in rows))
        term = term or terms[0]
        if term not in terms:
            raise ConfigError(f"The formula has no term {term!r}. {suggest(term, terms)}")
        figure = shares.effects([row for row in rows if row["term"] == term])
        figure["layout"]["xaxis"]["title"]["text"] += f", {label(term)}"
        return figure

    def _plot_stability(self) -> Figure:
        chart = count_chart(self.data)
        if not chart:
            raise ConfigError("This fit did not compare numbers of topics. Run with --model graph and --topics auto.")
        return chart.figure


def _page_content(data: ReportData) -> dict[str, Any]:
    """Return the variables of `report.html`, but for its documents."""
    manifest = data.manifest
    timeline = build_timeline(data)
    sections = [section for build in SECTIONS if (section := build(data))]
    counted_ids = {topic["topic"] for topic in data.counted_topics}
    changes = [row for row in data.changes if row["version"] == manifest.version]
    earlier_changes = data.changes[len(changes) :]
    # The last refresh's news outlasts the edits that follow it. A first run has none.
    update = max(manifest.updates, default=1)
    since = update if update > 1 else manifest.version
    news = sorted((row for row in data.changes if row["version"] >= since), key=lambda row: row["version"] != since)
    new_topics = _recent_topics(data, (*_ARRIVALS, "created", "split"))
    boilerplate = data.tables.shown(hidden.boilerplate_rows(data.tables.folder, manifest))

    script_content = _script_content(data, timeline, new_topics)
    charted = [section for section in sections if section.charts]
    script_content["charts"] = {section.id: [vars(chart) for chart in section.charts] for section in charted}
    return {
        "title": _title(data),
        "data": data,
        "topic_by_id": {topic["topic"]: topic for topic in data.topics},
        "examples": {topic["topic"]: _examples(topic) if data.with_text else [] for topic in data.topics},
        "timeline": timeline,
        "growth": data.tables.growth,
        **_opinion_content(data),
        "sections": sections,
        "new_topics": new_topics,
        "arrived_topics": _recent_topics(data, _ARRIVALS),
        "changes": changes,
        "headline_changes": [row for row in news if row["topic"] in counted_ids or not _is_trend(row)],
        "news_counts": manifest.update_counts if update > 1 else manifest.counts,
        "earlier_changes": earlier_changes[:_MAX_EARLIER_CHANGES],
        "n_earlier_changes": len(earlier_changes),
        "scores": data.tables.overall_scores(),
        "hidden_counts": hidden.hidden_counts(data.tables.folder, manifest),
        "hidden_kinds": KINDS,
        "boilerplate": boilerplate[:_MAX_BOILERPLATE] if data.with_text else [],
        "n_boilerplate": len(boilerplate),
        # A notice may quote a row.
        "notices": data.tables.shown(manifest.notices) if data.with_text else [],
        "script_content": script_content,
        **manifest.model_dump(include={"version", "action", "created", "config", "resolved", "counts", "drift"}),
    }


def _opinion_content(data: ReportData) -> dict[str, Any]:
    """Return the variables of `views/opinions.html`. Without opinions, `opinions` is None."""
    if not data.has_opinions or not data.counted_topics:
        return {"opinions": None, "worse_by_id": {}}
    opinions = data.tables.opinions
    worse_by_id = {row["topic"]: row for row in opinions.worse}
    first_ids = {*worse_by_id, *list(opinions.counts)[:_FIRST_OPINIONS]}

    def linked(row: dict) -> str:
        first_ids.add(row["topic"])
        return f'<a href="#topic-{row["topic"]}" dir="auto">{escape(row["name"])}</a>'

    # Only the names are users' text, and `linked` has escaped them.
    sentences = opinions.in_words(linked)
    return {
        "opinions": opinions,
        "opinion_sentences": sentences,
        "first_opinions": [row for row in opinions.rows if row["topic"] in first_ids and row["mentions"]],
        "worse_by_id": worse_by_id,
    }


def _script_content(data: ReportData, timeline: Timeline, new_topics: list[dict]) -> dict[str, Any]:
    """Return the `content` of the page's script."""
    worse = data.tables.opinions.worse if data.has_opinions else []
    topics_with_news = dict.fromkeys(row["topic"] for row in [*worse, *new_topics, *data.tables.growth.rows])
    columns = []
    for column, sizes in data.columns.items():
        values = [value for value, _ in sizes.most_common(_MAX_MENU_VALUES)]
        columns.append({"name": column, "values": sorted(values, key=trends.natural_order)})
    return {
        "version": data.manifest.version,
        "byPassage": data.by_segment,
        "byMention": data.by_mention,
        "showsMentions": data.shows_mentions,
        "hasOpinions": data.has_opinions,
        "withText": data.with_text,
        "hasDates": bool(timeline.period),
        "topics": [_script_topic(topic, data.subtopics[topic["topic"]]) for topic in data.topics],
        "themes": [_script_theme(theme, rank) for rank, theme in enumerate(data.themes)],
        "columns": columns,
        "trends": timeline.series() | {"first": list(topics_with_news)} if timeline.has_trends else None,
        "points": map_points(data.tables),
        "hiddenKinds": KINDS,
        "searchRules": search.RULES,
        "mergedInto": merged_into(data),
    }


def merged_into(data: ReportData) -> dict[int, int]:
    """Return the live topic that now has the texts of each topic that was merged away, perhaps in several steps."""
    heirs = {topic["topic"]: topic["topic"] for topic in data.topics}
    for row in reversed(data.tables.stored("changes")):
        if row["change"] == "merged" and row["related"] and row["related"][0] in heirs:
            heirs.setdefault(row["topic"], heirs[row["related"][0]])
    return {topic: heir for topic, heir in heirs.items() if topic != heir}


def _script_topic(topic: dict, subtopics: list[dict]) -> dict[str, Any]:
    return {
        "id": topic["topic"],
        "name": topic["name"],
        "keywords": topic["keywords"],
        "size": topic["size"],
        "share": round(topic["reach"], 5),
        "mentions": topic.get("mentions"),
        "theme": topic["theme"],
        "ignored": topic["ignored"],
        "suggested": topic["suggested"],
        "colour": style.topic_colour(topic),
        "shape": style.topic_shape(topic),
        "subtopics": [{"id": row["subtopic"], "name": row["name"]} for row in subtopics],
    }


def _script_theme(theme: dict, rank: int) -> dict[str, Any]:
    return {"id": theme["theme"], "name": theme["name"], "colour": style.COLOURS[rank % len(style.COLOURS)]}


def _title(data: ReportData) -> str:
    """Return the title from the settings, or else one such as "12 topics in 3,000 documents"."""
    n_ignored = sum(topic.get("main", topic["size"]) for topic in data.topics if topic["ignored"])
    topics = counted(len(data.counted_topics), "topic")
    n_documents = data.manifest.counts["documents"] - n_ignored
    if data.by_mention:
        n_documents = data.tables.opinions.n_documents + data.manifest.counts["skipped"]
    documents = counted(n_documents, "document")
    return data.manifest.config["report"]["title"] or f"{topics} in {documents}"


def _recent_topics(data: ReportData, changes: tuple[str, ...]) -> list[dict]:
    """Return the counted topics that had one of these changes since the last few updates, largest first."""
    oldest = min(data.manifest.updates, default=data.manifest.version)
    ids = {row["topic"] for row in data.changes if row["change"] in changes and row["version"] >= oldest}
    return [topic for topic in data.counted_topics if topic["topic"] in ids]


def _is_trend(change: dict) -> bool:
    return change["change"] in ("surging", "fading")


def _examples(topic: dict) -> list[dict]:
    """Return a topic's examples. A stored one may have been cut inside a word, so it is cut again before that."""
    examples = []
    for example in topic["examples"]:
        text = example["text"]
        examples.append(example | {"text": shortened(text, len(text) - 2) if text.endswith("…") else text})
    return examples
