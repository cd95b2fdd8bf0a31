"""The default segmenter's time beside that of embedding, and its memory on one very long document.

    python benchmarks/segmenter_cost.py FILE... [--sentences 50000]

Each FILE has records with `units`. The long document is the first file's units, repeated as needed.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from corpora import corpora, print_table, read

from topicflow.embed.encoder import SentenceEncoder
from topicflow.segmenters import cut_all, make_segmenter
from topicflow.segmenters.protocol import Limits, Units

_SENTENCES_TIMED = 2000


def share_of_embedding(records, encoder, segmenter):
    documents = []
    while records and sum(map(len, documents)) < _SENTENCES_TIMED:
        documents.append(records.pop()["units"])
    started = time.perf_counter()
    vectors = encoder.encode([unit for units in documents for unit in units])
    embedding, ready = time.perf_counter() - started, []
    for units in documents:
        own, vectors = vectors[: len(units)], vectors[len(units) :]
        ready.append(Units(units, own, encoder.count_tokens(units), encoder=encoder.identity))
    segmenter.cut(ready[0], Limits())
    started = time.perf_counter()
    list(cut_all(segmenter, ready, Limits()))
    cutting = time.perf_counter() - started
    return [round(sum(map(len, documents)) / len(documents)), embedding, cutting, f"{cutting / embedding:.0%}"]


def one_long_document(records, count):
    units = list(islice(cycle(unit for record in records for unit in record["units"]), count))
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "long.jsonl")).write_text(json.dumps({"text": " ".join(units)}), encoding="utf-8")
        done = subprocess.run([sys.executable, "-m", "topicflow", "segment", path], capture_output=True, check=True)
    result, peak = json.loads(done.stdout), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(
        f"{len(result['segments'])} segments, the last at sentence {result['boundaries'][-1]}; peak {peak / 1e6:.2f} GB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--sentences", type=int, default=50_000)
    arguments = parser.parse_args()
    files = corpora(arguments.files)
    one_long_document(read(next(iter(files.values()))), arguments.sentences)
    encoder, segmenter = SentenceEncoder(), make_segmenter("attention")
    encoder.encode(["Loading is not timed."])
    rows = [[name, *share_of_embedding(read(path), encoder, segmenter)] for name, path in files.items()]
    print_table(["Corpus", "Units a document", "Embedding, s", "Segmenting, s", "Share"], rows)


if __name__ == "__main__":
    main()
