"""What cleaning hid, as tables and counts, and masking personal data in what is shown."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from topicflow.cleaning.personal import mask_personal
from topicflow.cleaning.settings import KINDS
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest

BOILERPLATE_COLUMNS = ["text", "share"]
HIDDEN_COLUMNS = ["id", "start", "end", "kind", "text"]


def boilerplate_rows(folder: ProjectFolder, manifest: Manifest) -> list[dict]:
    """Return the learned boilerplate, commonest first."""
    name = manifest.settled.boilerplate
    return folder.read_table(name, BOILERPLATE_COLUMNS).to_pylist() if name else []


def hidden_rows(folder: ProjectFolder, manifest: Manifest) -> Iterator[dict]:
    """Yield each hidden span of each document."""
    for shard in manifest.shards:
        if "clean" not in shard.stages:
            continue
        documents = folder.read_table(shard.rows, ["id", "text"]).take(shard.live_rows())
        spans = folder.read_table(shard.stages["clean"], ["hidden"]).take(shard.live_rows())["hidden"]
        for document, document_spans in zip(documents.to_pylist(), spans.to_pylist(), strict=True):
            text = shown(document["text"], manifest)
            for span in document_spans:
                place = {"id": document["id"], "start": span["start"], "end": span["end"], "kind": span["kind"]}
                yield place | {"text": text[span["start"] : span["end"]]}


def hidden_counts(folder: ProjectFolder, manifest: Manifest) -> dict[str, int]:
    """Count the documents with each kind of hidden span, and as `kept` those that would have been hidden whole."""
    counts: Counter[str] = Counter()
    for shard in manifest.shards:
        if "clean" not in shard.stages:
            continue
        table = folder.read_table(shard.stages["clean"], ["hidden", "kept"]).take(shard.live_rows())
        spans = table["hidden"].combine_chunks()
        uses = pa.table({"row": spans.value_parent_indices(), "kind": spans.flatten().field("kind")})
        for row in uses.group_by("kind").aggregate([("row", "count_distinct")]).to_pylist():
            counts[row["kind"]] += row["row_count_distinct"]
        counts["kept"] += len(table.filter(table["kept"]))
    return {kind: counts[kind] for kind in [*KINDS, "kept"] if counts[kind]}


def is_masked(manifest: Manifest) -> bool:
    """Return whether a project masks personal data."""
    return bool(manifest.config["clean"].get("mask"))


def shown(value: Any, manifest: Manifest) -> Any:
    """Return a text, or any JSON value with texts in it, as a project shows it. Ids are never masked."""
    return _masked(value) if is_masked(manifest) else value


def shown_table(table: pa.Table, manifest: Manifest) -> pa.Table:
    """Return a table of input rows with their texts and metadata as the project shows them."""
    if not is_masked(manifest):
        return table
    columns = dict(zip(table.column_names, table.columns, strict=True))
    if "text" in columns:
        columns["text"] = pa.array(_masked(table["text"].to_pylist()), pa.large_string())
    if "meta" in columns:
        metadata = [
            json.dumps(_masked(json.loads(meta, parse_int=_unless_personal))) for meta in table["meta"].to_pylist()
        ]
        columns["meta"] = pa.array(metadata, pa.large_string())
    return pa.table(columns)


def _unless_personal(digits: str) -> int | None:
    """Read a whole number, or None for one that may be a phone or account number, since dots are no number."""
    return int(digits) if mask_personal(digits) == digits else None


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        return mask_personal(value)
    if isinstance(value, list):
        return [_masked(item) for item in value]
    if isinstance(value, dict):
        return {key: item if key == "id" else _masked(item) for key, item in value.items()}
    return value
