"""The publish stage: count what was assigned, log what changed, write the files people look at, and switch versions."""

import io
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

import pyarrow as pa

from topicflow.hashing import fingerprint
from topicflow.notices import notify
from topicflow.outputs.exports import write_csv
from topicflow.outputs.report.reporter import Reporter
from topicflow.outputs.tables import LEVELS, Tables
from topicflow.pipeline.changes import CHANGE_SCHEMA, MOVE_SCHEMA, Change, change_rows, moved_rows, surges
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

_LIBRARIES = ("topicflow", "numpy", "scikit-learn", "spacy", "gensim", "sentence-transformers", "torch", "onnxruntime")


def publish(
    folder: ProjectFolder,
    manifest: Manifest,
    previous: Manifest | None,
    changes: Sequence[Change],
    fresh: set[str],
    notices: list[str],
) -> Manifest:
    """Completes `manifest`. `fresh` has the ids of the rows that a refresh has just added."""
    manifest.version = previous.version + 1 if previous else 1
    manifest.created = datetime.now(UTC).isoformat(timespec="seconds")
    manifest.libraries = {name: version(name) for name in _LIBRARIES}
    tables = Tables(folder, manifest)
    sizes, counts = _tally(tables)
    manifest.counts = dict.fromkeys(("added", "updated", "removed", "moved"), 0) | manifest.counts | counts
    manifest.counts["rejected"] = len(folder.read_table(manifest.tables["rejected"]))
    manifest.tables["sizes"] = _written(folder, "sizes", sizes, None)
    if counts["skipped"] > (previous.counts["skipped"] if previous else 0):
        notify(f"{counts['skipped']} row(s) have no words, and so no topic. `export documents` gives the reasons.")
    log = folder.read_table(previous.tables["changes"]).to_pylist() if previous else []
    if previous:
        _record_moves(folder, previous, manifest)
        changes = [*changes, *(surges(tables, fresh, {change.topic for change in changes}) if fresh else [])]
        log.extend(change_rows(manifest, changes, {row["id"]: row["size"] for row in sizes if row["level"] == "topic"}))
    manifest.tables["changes"] = _written(folder, "changes", log, CHANGE_SCHEMA)
    manifest.notices = list(notices)
    spreadsheet = io.StringIO()
    write_csv(tables.get("topics"), spreadsheet)
    folder.publish(manifest, {"topics.csv": spreadsheet.getvalue(), "report.html": Reporter(tables).page()})
    folder.collect_garbage(manifest.config["store"]["keep_versions"])
    return manifest


def _record_moves(folder: ProjectFolder, previous: Manifest, manifest: Manifest) -> None:
    """Moves are kept for as long as their version is."""
    oldest = manifest.version - manifest.config["store"]["keep_versions"]
    manifest.moves = {number: name for number, name in previous.moves.items() if number > oldest}
    if rows := moved_rows(folder, previous, manifest):
        manifest.moves[manifest.version] = _written(folder, "moves", rows, MOVE_SCHEMA)
    manifest.counts["moved"] = len(rows)


def _written(folder: ProjectFolder, kind: str, rows: list[dict], schema: pa.Schema | None) -> str:
    name = f"tables/{kind}-{fingerprint(rows)}.parquet"
    if not folder.has(name):
        folder.write_table(name, pa.Table.from_pylist(rows, schema))
    return name


def _tally(tables: Tables) -> tuple[list[dict], dict[str, int]]:
    sizes: Counter[tuple[str, int]] = Counter()
    counts = Counter(documents=0, skipped=0, confident=0, unfamiliar=0, segments=0)
    for table in tables.shard_tables([], [*LEVELS, "skipped", "confident", "familiar", "segments"]):
        for level in LEVELS:
            sizes.update((level, id_) for id_ in table[level].drop_null().to_pylist())
        sizes.update(("confident", id_) for id_ in table["topic"].filter(table["confident"]).to_pylist())
        of_segments = table["segments"].combine_chunks().flatten().field("topic")
        sizes.update(("segments", id_) for id_ in of_segments.drop_null().to_pylist())
        counts.update(
            documents=len(table),
            skipped=len(table["skipped"].drop_null()),
            confident=table["confident"].to_pylist().count(True),
            unfamiliar=table["familiar"].to_pylist().count(False),
            segments=len(of_segments),
        )
    rows = [{"level": level, "id": id_, "size": size} for (level, id_), size in sorted(sizes.items())]
    return rows, dict(counts) | {"topics": len(tables.manifest.live_topics)}
