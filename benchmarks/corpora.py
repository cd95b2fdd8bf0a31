"""What the benchmarks share: reading labelled corpora and printing a table."""

import gzip
import json
from pathlib import Path


def read(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def corpora(paths):
    """The JSON Lines files among these paths and in these folders, by name."""
    files = [file for path in map(Path, paths) for file in (sorted(path.glob("*.jsonl*")) if path.is_dir() else [path])]
    return {file.name.split(".")[0]: file for file in files}


def print_table(header, rows):
    """Markdown, ready for the docs."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |")
