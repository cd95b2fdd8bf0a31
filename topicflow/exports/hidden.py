"""The `hidden` and `boilerplate` tables, and the masking of personal data in texts, metadata and JSON values."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import pyarrow as pa

from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.text.cleaning.masking import mask_personal
from topicflow.text.cleaning.settings import KINDS

BOILERPLATE_COLUMNS = ["text", "share"]
HIDDEN_COLUMNS = ["id", "start", "end", "kind", "text"]

# Most columns repeat a few values.
_CACHED_CELLS = 10_000


def boilerplate_rows(folder: ProjectFolder, manifest: Manifest) -> list[dict]:
    """Return the learned boilerplate, commonest first."""
    name = manifest.resolved.boilerplate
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
    """Return whether a project masks personal data even for its owner."""
    return bool(manifest.config["clean"].get("mask"))


def shown(value: Any, manifest: Manifest) -> Any:
    """Return a text, or any JSON value with texts in it, masked if the project has `clean.mask`."""
    return masked(value) if is_masked(manifest) else value


def shown_table(table: pa.Table, manifest: Manifest) -> pa.Table:
    """Return input rows, with their texts and metadata masked if the project has `clean.mask`."""
    if not is_masked(manifest):
        return table
    columns = dict(zip(table.column_names, table.columns, strict=True))
    if "text" in columns:
        columns["text"] = masked_texts(table["text"])
    if "meta" in columns:
        metadata = [json.dumps(masked_metadata(json.loads(meta))) for meta in table["meta"].to_pylist()]
        columns["meta"] = pa.array(metadata, pa.large_string())
    return pa.table(columns)


def masked(value: Any) -> Any:
    """Mask a text, or any JSON value with texts in it, but for its ids."""
    if isinstance(value, list):
        return list(map(masked, value))
    if isinstance(value, dict):
        return {key: item if key == "id" else masked(item) for key, item in value.items()}
    return mask_personal(value) if isinstance(value, str) else value


def masked_texts(texts: pa.ChunkedArray) -> pa.Array:
    """Mask a column of texts."""
    return pa.array(masked(texts.to_pylist()), pa.large_string())


def masked_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    """Mask a document's metadata. A column's name, such as "phone", helps to judge its numbers."""
    return {column: _masked_value(value, column) for column, value in metadata.items()}


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Return a JSON value with a change made to each text in it."""
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    if isinstance(value, dict):
        return {key: map_texts(item, change) for key, item in value.items()}
    return change(value) if isinstance(value, str) else value


def _masked_value(value: Any, column: str) -> Any:
    if isinstance(value, str):
        return _masked_cell(value, column)
    if isinstance(value, list):
        return [_masked_value(item, column) for item in value]
    if isinstance(value, dict):
        return {mask_personal(key): _masked_value(item, f"{column} {key}") for key, item in value.items()}
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        # Dots are no number, so a phone or account number becomes a blank.
        digits = str(int(value))
        return value if _masked_cell(digits, column) == digits else None
    return value


@lru_cache(maxsize=_CACHED_CELLS)
def _masked_cell(text: str, column: str) -> str:
    return mask_personal(text, column)
