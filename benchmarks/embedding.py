"""Embedding beside sentence-transformers' default `encode`, each in a process of its own, on a GPU if there is one.

    python benchmarks/embedding.py FILE... [--encoder NAME | --random-weights] [--variant full|int8|static]

Each FILE is JSON Lines with `text`, which is cut to the encoder's window so that both read the same. This needs only
torch, sentence-transformers and numpy: on a bare machine, set PYTHONPATH to the checkout and TOPICFLOW_CACHE to any
folder. --random-weights builds an encoder of all-MiniLM-L6-v2's shape, for a machine with no network.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from corpora import corpora, print_table, read
from processes import measured

from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import ENGLISH_ENCODER


def encode_and_time(side, name, variant, source, result):
    if side == "peer":
        from sentence_transformers import SentenceTransformer

        encoder = SentenceTransformer(name)
    else:
        encoder = SentenceEncoder(name, variant=variant)
    texts = json.loads(Path(source).read_text())
    encoder.encode(texts[:8])
    started = time.perf_counter()
    vectors = encoder.encode(texts)
    np.savez(result, seconds=time.perf_counter() - started, vectors=vectors)


def compared(texts, encoder, variant, scratch):
    offsets = (encoding.offsets for encoding in encoder.tokenizer.encode_batch(texts, add_special_tokens=False))
    ends = (spans[encoder.window - 1][1] if len(spans) > encoder.window else None for spans in offsets)
    (source := scratch / "texts.json").write_text(json.dumps([t[:end] for t, end in zip(texts, ends, strict=True)]))
    sides = {side: scratch / f"{side}.npz" for side in ("ours", "peer")}
    usage = [measured(__file__, "--side", side, encoder.name, variant, source, path) for side, path in sides.items()]
    ours, theirs = (dict(np.load(path)) for path in sides.values())
    cosines = np.sum(ours["vectors"] * theirs["vectors"], axis=1) / np.linalg.norm(theirs["vectors"], axis=1)
    times = [(ours["seconds"], theirs["seconds"]), (usage[0].seconds, usage[1].seconds)]
    cells = [cell for own, peer in times for cell in (f"{own:.1f}", f"{peer:.1f}", f"{peer / own:.2f}")]
    return [*cells, usage[0].megabytes, usage[1].megabytes, f"{cosines.min():.5f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--encoder", default=ENGLISH_ENCODER)
    parser.add_argument("--random-weights", action="store_true")
    parser.add_argument("--variant", default="full")
    arguments = parser.parse_args()
    data = {name: [record["text"] for record in read(path)] for name, path in corpora(arguments.files).items()}
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.random_weights:
            from random_encoder import save_random_encoder

            arguments.encoder = save_random_encoder(Path(scratch, "encoder"), [t for own in data.values() for t in own])
        SentenceEncoder(arguments.encoder, variant=arguments.variant).encode(["The export is not timed."])
        encoder = SentenceEncoder(arguments.encoder)
        rows = [[name, *compared(texts, encoder, arguments.variant, Path(scratch))] for name, texts in data.items()]
    times = [cell for what in ("encode", "Process") for cell in (f"{what}, seconds", "Peer's", "Times as fast")]
    print_table(["Corpus", *times, "Peak MB", "Peer's", "Least cosine"], rows)


if __name__ == "__main__":
    encode_and_time(*sys.argv[2:]) if sys.argv[1:2] == ["--side"] else main()
