"""What the benchmarks share: reading and writing corpora, and printing a table."""

import gzip
import json
from pathlib import Path


def read(path):
    """Read the records of a JSON Lines file, which may be gzipped."""
    open_file = gzip.open if path.suffix == ".gz" else open
    with open_file(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def write(records, path):
    """Write records as JSON Lines, and return the path."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def corpora(paths):
    """Find the JSON Lines files among these paths and in these folders, as a dict from corpus name to file."""
    files = []
    for path in map(Path, paths):
        if path.is_dir():
            files.extend(sorted(path.glob("*.jsonl*")))
        else:
            files.append(path)
    return {corpus_name(file): file for file in files}


def corpus_name(path):
    """A file's name without any of its suffixes."""
    return path.name.split(".")[0]


def cut_to_window(texts, encoder):
    """Cut each text to the encoder's window, which is all that sentence-transformers reads of it."""
    encodings = encoder.tokenizer.encode_batch(texts, add_special_tokens=False)
    starts_of_texts = []
    for text, encoding in zip(texts, encodings, strict=True):
        end = len(text)
        if len(encoding.offsets) > encoder.window:
            _, end = encoding.offsets[encoder.window - 1]
        starts_of_texts.append(text[:end])
    return starts_of_texts


def print_table(header, rows):
    """Print a Markdown table, ready for the docs, with floats to three places."""
    rule = ["---"] * len(header)
    for row in (header, rule, *rows):
        cells = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
        print("| " + " | ".join(cells) + " |")
