"""The publish stage: count what was assigned, write the files people look at, and switch versions."""

import io
from collections import Counter
from datetime import UTC, datetime
from importlib.metadata import version

import pyarrow as pa

from topicflow.hashing import fingerprint
from topicflow.notices import notify
from topicflow.pipeline.exporting import write_csv
from topicflow.pipeline.tables import LEVELS, Tables
from topicflow.report.page import render_report
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

_LIBRARIES = ("topicflow", "numpy", "scikit-learn", "spacy", "gensim", "sentence-transformers", "torch", "onnxruntime")


def publish(folder: ProjectFolder, manifest: Manifest, notices: list[str]) -> Manifest:
    sizes, counts = _tally(Tables(folder, manifest))
    if counts["skipped"]:
        notify(f"{counts['skipped']} row(s) have no words, and so no topic. `export documents` gives the reasons.")
    sizes_name = f"tables/sizes-{fingerprint(sizes)}.parquet"
    folder.write_table(sizes_name, pa.Table.from_pylist(sizes))
    manifest = manifest.model_copy(
        update={
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "tables": manifest.tables | {"sizes": sizes_name},
            "counts": counts,
            "libraries": {name: version(name) for name in _LIBRARIES},
            "notices": list(notices),
        }
    )
    tables, spreadsheet = Tables(folder, manifest), io.StringIO()
    write_csv(tables.get("topics"), spreadsheet)
    page = render_report(
        topics=list(tables.get("topics").rows),
        scores=tables.overall_scores(),
        about=manifest.model_dump(include={"created", "config", "settled", "counts", "notices"}),
    )
    published = folder.publish(manifest, {"topics.csv": spreadsheet.getvalue(), "report.html": page})
    folder.collect_garbage(manifest.config["store"]["keep_versions"])
    return published


def _tally(tables: Tables) -> tuple[list[dict], dict[str, int]]:
    sizes: Counter[tuple[str, int]] = Counter()
    counts = Counter(documents=0, skipped=0, confident=0, unfamiliar=0, segments=0)
    for table in tables.shard_tables([], [*LEVELS, "skipped", "confident", "familiar", "segments"]):
        for level in LEVELS:
            sizes.update((level, id_) for id_ in table[level].drop_null().to_pylist())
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
