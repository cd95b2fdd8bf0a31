"""The stored tables with a row for each topic: topics, at any level of the hierarchy, and sentiment."""

from collections import defaultdict
from typing import Any

from topicflow.describe import is_mixed_name
from topicflow.exports.opinions import QUOTE_COLUMNS, SENTIMENT_COLUMNS
from topicflow.exports.sizes import Size, sizes_of
from topicflow.exports.statistics.mentions import COMPLAINT, NO_SENTIMENT, PRAISE, shows_mentions
from topicflow.exports.tables import DECIMALS, Rows, Tables, rounded
from topicflow.support.notices import notify

_PARENT_LEVEL = {"topic": "theme", "subtopic": "topic"}


def topics_table(tables: Tables, level: str) -> Rows:
    """Build the `topics` table, for one level of the hierarchy."""
    counts = {(row["level"], row["id"]): row["size"] for row in tables.stored("sizes")}
    sizes = sizes_of(tables, level)
    scores = _scores_by_topic(tables) if level == "topic" else {}
    rows = []
    for description in tables.stored("descriptions"):
        if description["level"] == level:
            topic_scores = scores.get(description["id"], {})
            rows.append(_topic_row(tables, description, sizes.get(description["id"], Size()), counts, topic_scores))
    # Only some rows may have negative keywords, so the widest row names the columns.
    widest_row = max(rows, key=len)
    return Rows(list(widest_row), sorted(rows, key=lambda row: row[level]))


def _topic_row(
    tables: Tables, description: dict, size: Size, counts: dict[tuple[str, int], int], scores: dict[str, float]
) -> dict[str, Any]:
    """Build the row of one theme, topic or subtopic. `counts` is keyed by what is counted, and the id."""
    level = description["level"]
    id_ = description["id"]
    row = {
        level: id_,
        "name": description["name"],
        "keywords": description["keywords"],
        "size": size.documents,
        # Significant digits, so that a small topic of a large corpus does not round to nothing.
        "share": size.share and float(f"{size.share:.{DECIMALS}g}"),
    }
    if tables.manifest.resolved.unit == "segment":
        row["main"] = counts.get((level, id_), 0)
    if level == "topic":
        # The manifest has the name in use, which the user may have edited.
        topic = tables.manifest.topics[id_]
        row["name"] = topic.name
        quoted = " ".join(sentence["text"] for sentence in description.get("sentences") or [])
        row["description"] = tables.shown(topic.description) or quoted or None
        row["segments"] = counts.get(("segments", id_), 0)
        row["confident"] = counts.get(("confident", id_), 0)
        row.update(_mention_counts(tables, id_))
    if level in _PARENT_LEVEL:
        row[_PARENT_LEVEL[level]] = description["parent"]
    if description["negative_keywords"]:
        row["negative_keywords"] = description["negative_keywords"]
    row.update(rounded(scores))
    row["examples"] = description["examples"]
    if level == "topic":
        row["ignored"] = tables.manifest.topics[id_].ignored
        row["mixed"] = is_mixed_name(tables.manifest.topics[id_].name) or tables.clarity.get(id_, {}).get("mixed")
    return row


def _mention_counts(tables: Tables, topic: int) -> dict[str, Any]:
    """Return the columns that `topics` has from the `sentiment` table. An ignored topic's are empty."""
    if not shows_mentions(tables.manifest):
        return {}
    columns = ["mentions", PRAISE, COMPLAINT, "net"] if tables.manifest.resolved.has_opinions else ["mentions"]
    return {column: tables.opinions.counts.get(topic, {}).get(column) for column in columns}


def sentiment_table(tables: Tables, *, with_text: bool) -> Rows:
    """Build the `sentiment` table, and `with_text` a quote of praise and one of complaint for each topic."""
    quoted = QUOTE_COLUMNS if with_text else {}
    if not tables.manifest.resolved.has_opinions:
        notify(NO_SENTIMENT)
        return Rows([*SENTIMENT_COLUMNS, *quoted], [])
    rows = [
        row | {column: tables.opinions.best_quote(row["topic"], sentiment) for column, sentiment in quoted.items()}
        for row in tables.opinions.rows
    ]
    return Rows([*SENTIMENT_COLUMNS, *quoted], rows)


def _scores_by_topic(tables: Tables) -> dict[int, dict[str, float]]:
    scores: dict[int, dict[str, float]] = defaultdict(dict)
    for row in tables.stored("scores"):
        scores[row["topic"]][row["metric"]] = row["value"]
    return scores
