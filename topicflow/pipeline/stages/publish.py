"""The publish stage: count what was assigned, log what changed, write the files people look at, and switch versions."""

import io
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from topicflow.config import Config
from topicflow.errors import ConfigError, TopicflowError
from topicflow.exports.sharing import SharedTables
from topicflow.exports.sizes import Size, sizes_of
from topicflow.exports.statistics.effects import effects_table
from topicflow.exports.statistics.formula import parse_formula
from topicflow.exports.statistics.growth import in_words
from topicflow.exports.statistics.observations import Observations
from topicflow.exports.tables import LEVELS, REJECT_SCHEMA, Tables
from topicflow.exports.writing import write_csv
from topicflow.pipeline.changes import CHANGE_SCHEMA, MOVE_SCHEMA, Change, change_rows, moved_rows
from topicflow.pipeline.corpus import FILE_LOG, Corpus, segment_topics
from topicflow.report.data import ReportData
from topicflow.report.reporter import Reporter
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Action, Manifest, ResolvedSettings
from topicflow.support.files import file_key, fingerprint
from topicflow.support.notices import notify, without_notices

if TYPE_CHECKING:
    from topicflow.pipeline.topic_set import TopicSet

# The libraries that can change a result. Each manifest records their versions.
_LIBRARIES = ("topicflow", "numpy", "scikit-learn", "spacy", "gensim", "sentence-transformers", "torch", "onnxruntime")

# The package's code, and the segmenter's weights.
_SOURCE_SUFFIXES = {".py", ".safetensors"}

# A topic stays new for this many updates, which is a week of nightly refreshes.
_UPDATES_THAT_ARE_NEWS = 7


@dataclass(frozen=True)
class _Tally:
    """What was assigned in a version.

    Attributes:
        sizes: By (level, id), the documents of each theme, topic and subtopic. The levels "confident" and "segments"
            count each topic's confident documents, and its segments.
        totals: The version's documents, segments and so on, as its manifest lists them.
    """

    sizes: Counter[tuple[str, int]]
    totals: Counter[str]


def build_manifest(
    action: Action, corpus: Corpus, topics: "TopicSet", config: Config, resolved: ResolvedSettings
) -> Manifest:
    """Return the manifest of a version that is not yet numbered, counted or logged."""
    tables = topics.tables | store_input_tables(corpus)
    shards = corpus.shards
    if action in ("run", "refit"):
        shards = [shard.model_copy(update={"since_fit": False}) for shard in shards]
    return Manifest(
        action=action,
        config=config.model_dump(mode="json"),
        resolved=resolved,
        sources=corpus.sources,
        shards=shards,
        model=topics.model_name,
        topics=list(topics.topics),
        tables=tables,
        counts={
            "added": corpus.changes.added,
            "updated": corpus.changes.updated,
            "removed": corpus.changes.removed,
            "described": topics.described_rows,
        },
        drift=topics.drift,
    )


def store_input_tables(corpus: Corpus) -> dict[str, str]:
    """Store the rejected rows and the file log of the input that was just read, if any, and return them by kind."""
    tables = {}
    if corpus.rejects is not None:
        rows = [reject._asdict() for reject in corpus.rejects]
        tables["rejected"] = corpus.folder.ensure_table(
            "rejected", corpus.rejects, lambda: pa.Table.from_pylist(rows, REJECT_SCHEMA)
        )
    if (file_log := corpus.file_log) is not None:
        # Hashed file by file, since the log has every id.
        hashes = [fingerprint(file_log.slice(row, 1).to_pylist()) for row in range(len(file_log))]
        tables[FILE_LOG] = corpus.folder.ensure_table(FILE_LOG, hashes, lambda: file_log)
    return tables


def with_same_content(manifest: Manifest, action: Action) -> Manifest:
    """Return a copy of a version's manifest, to be published again by an action that assigns no row."""
    counts = {"described": manifest.counts["described"]}
    return manifest.model_copy(update={"action": action, "counts": counts, "restores": None, "undone": []}, deep=True)


def publish_manifest(
    folder: ProjectFolder,
    manifest: Manifest,
    previous: Manifest | None,
    changes: Sequence[Change],
    notices: list[str],
    new_ids: Collection[str] = (),
    *,
    is_undo_or_redo: bool = False,
) -> Manifest:
    """Complete a manifest and make it the current version. `new_ids` are the rows that a refresh has just added."""
    manifest.version = folder.versions.current_number() + 1
    manifest.created = datetime.now(UTC).isoformat(timespec="seconds")
    manifest.libraries = library_versions()
    manifest.forgotten = sorted(folder.forgotten().union(manifest.forgotten))
    tables = Tables(folder, manifest)

    tally = _tally(tables)
    _record_counts(folder, manifest, tally)
    n_skipped = manifest.counts["skipped"]
    n_skipped_before = previous.counts["skipped"] if previous else 0
    if n_skipped > n_skipped_before:
        notify(f"{n_skipped} row(s) have no words, and so no topic. `export documents` gives the reasons.")

    log = []
    if previous:
        _record_moves(folder, previous, manifest)
        surges = _new_shifts(tables, previous, changes) if new_ids else []
        sizes = sizes_of(tables, "topic")
        topic_sizes = {topic.id: sizes.get(topic.id, Size()).documents for topic in manifest.topics}
        log = folder.read_table(previous.tables["changes"]).to_pylist()
        log.extend(change_rows(manifest, [*changes, *surges], topic_sizes))
    is_update = manifest.action not in ("edit", "migration", "repair") and not is_undo_or_redo
    _record_update(manifest, previous, is_update=is_update)
    manifest.tables["changes"] = _store_rows(folder, "changes", log, CHANGE_SCHEMA)

    reporter = Reporter(tables)
    # A correction, an erasing or a repair must go through whatever the report's settings.
    if manifest.action in ("run", "refresh", "refit"):
        _check_report_settings(reporter.data)
    manifest.notices = list(notices)
    folder.publish(manifest, {"topics.csv": _topics_csv(tables), "report.html": reporter.page()})
    folder.collect_garbage(manifest.config["store"]["keep_versions"])
    return manifest


def recount(folder: ProjectFolder, manifest: Manifest) -> None:
    """Bring the counts and sizes of a published version in line with its rows, after some were erased."""
    _record_counts(folder, manifest, _tally(Tables(folder, manifest)))


def library_versions() -> dict[str, str]:
    """Return each installed library's version, and a hash of topicflow's files, which a clone changes at any time."""
    return dict(_versions_in_this_process())


@cache
def _versions_in_this_process() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    package = Path(__file__).parents[2]
    sources = sorted(path for path in package.rglob("*") if path.suffix in _SOURCE_SUFFIXES)
    return versions | {"topicflow-source": fingerprint([file_key(path) for path in sources])}


def _check_report_settings(data: ReportData) -> None:
    """Refuse a formula or a column of clusters without which the report would lack what was asked of it.

    A column that has only one value so far, such as the first year, is no fault in the settings, and stops nothing.
    """
    settings = data.manifest.config["report"]
    formula, cluster = settings.get("formula"), settings.get("cluster")
    setting = "report.cluster"
    constant = []
    try:
        with without_notices():
            if cluster and cluster != "id":
                data.observations.cluster_column(cluster)
            setting = "report.formula"
            if formula and len(data.counted_topics) > 1:
                constant = _constant_columns(data.observations, formula, cluster)
                if not constant:
                    effects_table(data.observations, formula, cluster)
    except TopicflowError as error:
        raise ConfigError(
            f"{setting} cannot be used, so nothing was published. {error} To go without it, add --set {setting}=."
        ) from None
    if constant:
        notify(f"The report has no effects yet: report.formula has a column with one value ({', '.join(constant)}).")


def _constant_columns(observations: Observations, formula: str, cluster: str | None) -> list[str]:
    """Return the columns of a formula that have one value in all the documents that it would use."""
    terms = parse_formula(formula, observations.columns)
    names = dict.fromkeys(variable.column for term in terms for variable in term)
    columns = [observations.column(name) for name in names]
    is_used, _ = observations.used_with(columns, cluster)
    return [column.name for column in columns if len(set(column.where(is_used).labels)) == 1]


def _tally(tables: Tables) -> _Tally:
    """Count the documents and segments of every topic, one shard at a time."""
    sizes: Counter[tuple[str, int]] = Counter()
    totals = Counter(documents=0, skipped=0, confident=0, unfamiliar=0, segments=0)
    for table in tables.shard_tables([], [*LEVELS, "skipped", "confident", "familiar", "segments"]):
        ids_by_level = {level: table[level] for level in LEVELS}
        ids_by_level["confident"] = table["topic"].filter(table["confident"])
        ids_by_level["segments"] = segment_topics(table)
        for level, ids in ids_by_level.items():
            sizes.update((level, group_id) for group_id in ids.drop_null().to_pylist())
        totals.update(
            documents=len(table),
            skipped=len(table["skipped"].drop_null()),
            confident=len(ids_by_level["confident"]),
            unfamiliar=table["familiar"].to_pylist().count(False),
            segments=len(ids_by_level["segments"]),
        )
    return _Tally(sizes, totals)


def _record_counts(folder: ProjectFolder, manifest: Manifest, tally: _Tally) -> None:
    """Put the totals in the manifest, and store the table of sizes."""
    no_changes = dict.fromkeys(("added", "updated", "removed", "moved"), 0)
    manifest.counts = no_changes | manifest.counts | dict(tally.totals)
    manifest.counts["topics"] = len(manifest.live_topics)
    manifest.counts["rejected"] = len(folder.read_table(manifest.tables["rejected"]))
    rows = [{"level": level, "id": group_id, "size": size} for (level, group_id), size in sorted(tally.sizes.items())]
    manifest.tables["sizes"] = _store_rows(folder, "sizes", rows)


def _record_moves(folder: ProjectFolder, previous: Manifest, manifest: Manifest) -> None:
    """Store the documents that changed topic. Earlier moves are kept for as long as their version is."""
    newest_expired = manifest.version - manifest.config["store"]["keep_versions"]
    manifest.moves = {number: name for number, name in previous.moves.items() if number > newest_expired}
    rows = moved_rows(folder, previous, manifest)
    if rows:
        manifest.moves[manifest.version] = _store_rows(folder, "moves", rows, MOVE_SCHEMA)
    manifest.counts["moved"] = len(rows)


def _record_update(manifest: Manifest, previous: Manifest | None, *, is_update: bool) -> None:
    """Note this version as the latest news, or else carry on the news of the one before."""
    manifest.updates = (previous.updates or [previous.version]) if previous else []
    manifest.update_counts = (previous.update_counts or previous.counts) if previous else {}
    if is_update:
        manifest.updates = [*manifest.updates, manifest.version][-_UPDATES_THAT_ARE_NEWS:]
        manifest.update_counts = dict(manifest.counts)


def _store_rows(folder: ProjectFolder, kind: str, rows: list[dict], schema: pa.Schema | None = None) -> str:
    """Store a small table under a hash of its rows, and return its name."""
    return folder.ensure_table(kind, rows, lambda: pa.Table.from_pylist(rows, schema))


def _topics_csv(tables: Tables) -> str:
    spreadsheet = io.StringIO()
    write_csv(SharedTables(tables).get("topics"), spreadsheet)
    return spreadsheet.getvalue()


def _new_shifts(tables: Tables, previous: Manifest, changes: Sequence[Change]) -> list[Change]:
    """Return a change for each topic that has begun to rise or fall, and has none of these other changes."""
    changed_ids = {change.topic for change in changes}
    rows = [row for row in tables.growth.rows if row["topic"] not in changed_ids]
    if not rows:
        return []
    known = {row["topic"]: row["trend"] for row in Tables(tables.folder, previous).growth.rows}
    begun = [row for row in rows if known.get(row["topic"]) != row["trend"]]
    return [Change(row["trend"], row["topic"], detail=in_words(row)) for row in begun]
