"""Reading and rewriting the files of a stored project, as the fixtures of each format need."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from topicflow.support.files import file_checksum, fingerprint


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def manifests(path):
    return sorted(path.glob("versions/*/manifest.json"))


def rewrite_manifests(path, change):
    """Change every manifest in place, as its release would have written it."""
    for file in manifests(path):
        stored = read_json(file)
        has_checksum = stored.pop("checksum", None)
        change(stored)
        file.write_text(json.dumps(stored | ({"checksum": fingerprint(stored)} if has_checksum else {})))


def relocate(path, parent):
    """Make a project's recorded paths lead to the folder `sources` in `parent`."""
    made_in = Path(read_json(manifests(path)[0])["sources"][0]["paths"][0]).parents[1].as_posix()
    for log in path.glob("tables/files-*"):
        table = pq.read_table(log)
        rows = [row | {"entry": row["entry"].replace(made_in, parent)} for row in table.to_pylist()]
        pq.write_table(pa.Table.from_pylist(rows, table.schema), log)

    def change(stored):
        stored["sources"] = json.loads(json.dumps(stored["sources"]).replace(made_in, parent))
        for name in stored.get("checksums", {}):
            stored["checksums"][name] = file_checksum(path / name)

    rewrite_manifests(path, change)
