"""What the report's templates and its script are filled with."""

from typing import Any

from topicflow.cleaning.settings import KINDS
from topicflow.outputs import hidden, trends
from topicflow.outputs.report import style
from topicflow.outputs.report.data import ReportData
from topicflow.outputs.report.map_points import map_points
from topicflow.outputs.report.sections import SECTIONS
from topicflow.outputs.report.timeline import Timeline, build_timeline
from topicflow.outputs.report.wording import counted, shortened

# The log grows with every refresh. `export changes` has all of it.
_MAX_EARLIER_CHANGES = 100

# A topic stays new for this many versions, which is a week of nightly refreshes.
_NEW_FOR_VERSIONS = 7

# The changes by which new documents bring a topic, as opposed to an edit.
_ARRIVALS = ("born", "filled")

# Enough of the learned boilerplate to see what sort of thing it is. `export boilerplate` has all of it.
_MAX_BOILERPLATE = 10

# The page's menu of a column's values holds this many of the commonest.
_MAX_MENU_VALUES = 200


def page_content(data: ReportData) -> dict[str, Any]:
    """Return the variables of `report.html`, but for its documents."""
    manifest = data.manifest
    timeline = build_timeline(data)
    sections = [section for build in SECTIONS if (section := build(data))]
    counted_ids = {topic["topic"] for topic in data.counted_topics}
    changes = [row for row in data.changes if row["version"] == manifest.version]
    earlier_changes = data.changes[len(changes) :]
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
        "sections": sections,
        "new_topics": new_topics,
        "arrived_topics": _recent_topics(data, _ARRIVALS),
        "changes": changes,
        "headline_changes": [row for row in changes if row["topic"] in counted_ids or not _is_trend(row)],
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
        **manifest.model_dump(include={"version", "action", "created", "config", "settled", "counts", "drift"}),
    }


def _script_content(data: ReportData, timeline: Timeline, new_topics: list[dict]) -> dict[str, Any]:
    """Return the `content` of the page's script."""
    movers = [*timeline.latest("surging"), *timeline.latest("fading")]
    topics_with_news = dict.fromkeys(row["topic"] for row in [*new_topics, *movers])
    columns = []
    for column, sizes in data.columns.items():
        values = [value for value, _ in sizes.most_common(_MAX_MENU_VALUES)]
        columns.append({"name": column, "values": sorted(values, key=trends.natural_order)})
    return {
        "version": data.manifest.version,
        "byPassage": data.by_segment,
        "withText": data.with_text,
        "hasDates": bool(timeline.period),
        "topics": [_script_topic(topic, data.subtopics[topic["topic"]]) for topic in data.topics],
        "themes": [_script_theme(theme, rank) for rank, theme in enumerate(data.themes)],
        "columns": columns,
        "trends": timeline.series() | {"first": list(topics_with_news)} if timeline.has_trends else None,
        "points": map_points(data.tables),
        "hiddenKinds": KINDS,
    }


def _script_topic(topic: dict, subtopics: list[dict]) -> dict[str, Any]:
    return {
        "id": topic["topic"],
        "name": topic["name"],
        "keywords": topic["keywords"],
        "size": topic["size"],
        "theme": topic["theme"],
        "ignored": topic["ignored"],
        "colour": style.topic_colour(topic),
        "shape": style.topic_shape(topic),
        "subtopics": [{"id": row["subtopic"], "name": row["name"]} for row in subtopics],
    }


def _script_theme(theme: dict, rank: int) -> dict[str, Any]:
    return {"id": theme["theme"], "name": theme["name"], "colour": style.COLOURS[rank % len(style.COLOURS)]}


def _title(data: ReportData) -> str:
    """Return the title from the settings, or else one such as "12 topics in 3,000 documents"."""
    n_ignored = sum(topic["size"] for topic in data.topics if topic["ignored"])
    topics = counted(len(data.counted_topics), "topic")
    documents = counted(data.manifest.counts["documents"] - n_ignored, "document")
    return data.manifest.config["report"]["title"] or f"{topics} in {documents}"


def _recent_topics(data: ReportData, changes: tuple[str, ...]) -> list[dict]:
    """Return the counted topics that had one of these changes in the last few versions, largest first."""
    oldest = data.manifest.version - _NEW_FOR_VERSIONS
    ids = {row["topic"] for row in data.changes if row["change"] in changes and row["version"] > oldest}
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
