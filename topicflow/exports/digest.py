"""The digest: a version's findings in a few lines, as Markdown for mail or chat, or as the workbook's first sheet."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from topicflow.exports.opinions import rise_in_words
from topicflow.exports.sharing import SharedTables
from topicflow.exports.statistics.growth import in_words
from topicflow.exports.statistics.mentions import COMPLAINT, PRAISE, counts_mentions
from topicflow.exports.statistics.periods import day_in_words
from topicflow.exports.statistics.shifts import FADING, SURGING
from topicflow.exports.tables import Rows, Tables
from topicflow.exports.writing import escape_markdown
from topicflow.pipeline.corpus import clean_texts
from topicflow.store.manifest import Manifest, Shard
from topicflow.support.messages import without_controls
from topicflow.support.written import replacing

DIGEST = "digest"

# The kinds of change under each heading, in the order that a reader wants them.
_SECTIONS = {
    "New topics": ("born", "filled", "split", "created"),
    "Growing": (SURGING,),
    "Falling": (FADING,),
    "Ended": ("merged", "retired"),
}

_WORSE = "Getting worse"

_NONE_WORSE = "No topic has, by more than chance would explain."

_TOO_FEW = "There are too few documents over time to tell."

# The sections whose topics are shown with an example.
_QUOTED_SECTIONS = ("New topics", "Growing")

# A refresh this soon after the last is a retry, whose digest may replace one that nobody has read.
_SAME_JOB = timedelta(hours=12)

# In characters: about two lines of a message.
_EXAMPLE_LENGTH = 200


class Finding(NamedTuple):
    """What there is to say of one topic, under a heading such as "Getting worse"."""

    finding: str
    name: str
    evidence: str
    quote: str | None


def summary_table(tables: SharedTables) -> Rows:
    """Return the findings of a version whose texts hold opinions, with what has got worse first."""
    findings = _findings(tables)
    if not tables.opinions.worse:
        findings.insert(0, Finding(_WORSE, "", _NONE_WORSE if tables.opinions.can_tell_worse else _TOO_FEW, None))
    return Rows(list(Finding._fields), [finding._asdict() for finding in findings])


def digest_of(tables: Tables) -> str:
    """Return the digest of a version. It shows only what the project's present settings allow."""
    present = tables.manifest.model_copy(update={"config": tables.folder.current().config})
    tables = SharedTables(Tables(tables.folder, present))
    return _markdown([_title(tables), *_news(tables)])


def write_digest(tables: Tables, path: Path, *, changed: bool) -> None:
    """Write the digest of a refresh. Without `changed`, it says that the refresh found nothing new."""
    text = digest_of(tables) if changed else _markdown([_title(SharedTables(tables)), *_nothing_new(tables)])
    with replacing(path) as target:
        target.write_text(text, encoding="utf-8")


def _markdown(blocks: list[str]) -> str:
    return "\n\n".join(blocks) + "\n"


def _title(tables: SharedTables) -> str:
    return f"# {_one_line(tables.manifest.config['report']['title'] or tables.shown(tables.folder.path.name))}"


def _news(tables: SharedTables) -> list[str]:
    findings = _findings(tables)
    blocks = [_totals(tables)]
    if tables.manifest.resolved.has_opinions:
        sentences = tables.opinions.in_words(lambda row: f"**{_one_line(row['name'])}**")
        # What has got worse has a section of its own, straight below.
        blocks.append(sentences[0] if tables.opinions.worse else " ".join(sentences))
    if not any(finding.finding in (_WORSE, *_SECTIONS) for finding in findings):
        quiet = "No topic is new, and none has grown or fallen."
        if not tables.growth.n_documents:
            quiet = "No topic is new. There are too few documents over time to tell what is growing."
        blocks.append(quiet)
    for heading, section in groupby(findings, key=lambda finding: finding.finding):
        blocks += [f"## {heading}", "\n".join(map(_list_item, section))]
    return blocks


def _list_item(finding: Finding) -> str:
    item = f"- **{_one_line(finding.name)}**"
    if finding.evidence:
        item += f": {_one_line(finding.evidence)}"
    if finding.quote:
        item += f"\n  > {_one_line(finding.quote)}"
    return item


def _findings(tables: SharedTables) -> list[Finding]:
    if not tables.manifest.resolved.has_opinions:
        return list(_changes(tables, worse_ids=set()))
    opinions = tables.opinions
    return [
        *_opinions(tables, _WORSE, opinions.worse, COMPLAINT),
        *_changes(tables, worse_ids={row["topic"] for row in opinions.worse}),
        *_opinions(tables, "Complained of", opinions.most(COMPLAINT), COMPLAINT),
        *_opinions(tables, "Praised", opinions.mostly(PRAISE) or opinions.most(PRAISE), PRAISE),
    ]


def _opinions(tables: SharedTables, heading: str, rows: list[dict], sentiment: str) -> Iterator[Finding]:
    """Yield each topic's counts, with a quote that has this sentiment."""
    for row in rows:
        evidence = f"mentioned in {row['mentions']:,} documents; {row[COMPLAINT]:,} complain and {row[PRAISE]:,} praise"
        if row.get("worse"):
            evidence = f"complaints rose {rise_in_words(row)}"
        quote = tables.opinions.best_quote(row["topic"], sentiment) if tables.with_text else None
        yield Finding(heading, row["name"], evidence, quote and _opening(quote))


def _nothing_new(tables: Tables) -> list[str]:
    """Say that nothing is new, and repeat the last news if this may be a second try of the job that found it."""
    kept = reversed(tables.folder.versions.readable())
    latest = next((manifest for manifest in kept if _took_rows(manifest)), None)
    if latest is None:
        return [f"Nothing new since {day_in_words(tables.manifest.created)}."]
    opening = f"Nothing new since {day_in_words(latest.created)}."
    if datetime.now(UTC) - datetime.fromisoformat(latest.created) > _SAME_JOB:
        return [f"{opening} That day's digest is `topicflow export PROJECT digest --version {latest.version}`."]
    latest.config = tables.manifest.config
    return [
        opening,
        f"The last news, of version {latest.version}:",
        *_news(SharedTables(Tables(tables.folder, latest))),
    ]


def _took_rows(manifest: Manifest) -> bool:
    """Return whether a version is a refresh that had something to tell."""
    has_changed_rows = any(manifest.counts[kind] for kind in ("added", "updated", "removed"))
    return manifest.action == "refit" or (manifest.action == "refresh" and has_changed_rows)


def _totals(tables: Tables) -> str:
    """Say how many documents came, how large the project is, and how much of the new text had drifted."""
    counts = tables.manifest.counts
    arrivals = [f"{counts[kind]:,} {kind}" for kind in ("added", "updated", "removed") if counts[kind]]
    totals = f"{day_in_words(tables.manifest.created)}: {counts['documents']:,} documents in {counts['topics']} topics"
    totals = f"{totals} ({', '.join(arrivals)})." if arrivals else f"{totals}."
    if tables.manifest.action == "refresh" and counts["added"] and (drift := tables.manifest.drift.get("latest")):
        totals += f" About {drift:.0%} of the new text was unlike the earlier topics."
    return totals


def _changes(tables: SharedTables, worse_ids: set[int]) -> Iterator[Finding]:
    """Yield the topics that are new, growing, falling or ended. One that is new or worse is not also called growing."""
    manifest = tables.manifest
    changes = []
    for change in tables.get("changes").rows:
        is_current = change["version"] == manifest.version and change["change"] not in (SURGING, FADING)
        if is_current and not manifest.topics[change["topic"]].ignored:
            changes.append(change)
    changes.sort(key=lambda change: -change["size"])
    # The log has only the version in which a rise began, and the digest lists it for as long as it lasts.
    new_ids = {change["topic"] for change in changes if change["change"] in _SECTIONS["New topics"]}
    for row in tables.growth.rows:
        is_told = row["topic"] in new_ids or (row["topic"] in worse_ids and row["trend"] == SURGING)
        if not is_told:
            changes.append({"change": row["trend"], "topic": row["topic"], "size": None, "detail": in_words(row)})

    for heading, kinds in _SECTIONS.items():
        is_quoted = heading in _QUOTED_SECTIONS and tables.with_text
        for change in changes:
            if change["change"] in kinds:
                facts = [change["size"] and f"{change['size']:,} documents", change["detail"]]
                quote = _latest_example(tables, change["topic"]) if is_quoted else None
                name = manifest.topics[change["topic"]].name
                yield Finding(heading, name, "; ".join(filter(None, facts)), quote and _opening(quote))


def _latest_example(tables: SharedTables, topic: int) -> str | None:
    """Return the topic's best passage in the latest batch of rows that has one, without what cleaning hid."""
    passages = "mentions" if counts_mentions(tables.manifest) else "segments"
    for shard in reversed(tables.manifest.shards):
        segments_by_row = tables.results(shard, [passages])[passages]
        for rows in reversed(shard.arrivals()):
            candidates: list[dict] = []
            for row, segments in zip(rows, segments_by_row.take(rows).to_pylist(), strict=True):
                candidates.extend(segment | {"row": row} for segment in segments if segment["topic"] == topic)
            if candidates:
                return _passage(tables, shard, max(candidates, key=lambda segment: segment["score"]))
    return None


def _passage(tables: SharedTables, shard: Shard, segment: dict) -> str:
    """Return a segment's text, masked and without what cleaning hid."""
    columns = {"text": tables.input_rows(shard, ["text"], [segment["row"]])["text"]}
    if "clean" in shard.stages:
        columns["hidden"] = tables.folder.read_table(shard.stages["clean"], ["hidden"])["hidden"].take([segment["row"]])
    [text] = clean_texts(pa.table(columns))
    return text.between(segment["start"], segment["end"])


def _opening(text: str) -> str:
    """Return a text whole if it is short, or else up to its last space within the length of an example."""
    if len(text) <= _EXAMPLE_LENGTH:
        return text
    return text[:_EXAMPLE_LENGTH].rsplit(" ", 1)[0] + " …"


def _one_line(text: str) -> str:
    """Return a user's text on one line, with no control code and nothing that Markdown would read as markup."""
    return escape_markdown(" ".join(without_controls(text).split()))
