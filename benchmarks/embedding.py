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
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from corpora import corpora, cut_to_window, print_table, read
from processes import Usage, measured

from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import ENGLISH_ENCODER

HEADER = [
    "Corpus",
    *("encode, seconds", "Peer's", "Times as fast"),
    *("Process, seconds", "Peer's", "Times as fast"),
    *("Peak MB", "Peer's"),
    "Least cosine",
]


@dataclass(frozen=True)
class Timing:
    """One side's vectors, the seconds that `encode` took, and what its whole process used."""

    vectors: np.ndarray
    encode_seconds: float
    process: Usage


def encode_and_time(side, name, variant, texts_path, result_path):
    """Embed the texts with our encoder or the peer's, and save the vectors and the time. Runs in a child process."""
    if side == "peer":
        from sentence_transformers import SentenceTransformer

        encoder = SentenceTransformer(name)
    else:
        encoder = SentenceEncoder(name, variant=variant)
    texts = json.loads(Path(texts_path).read_text())
    # The first call does work that later ones do not, so it is not timed.
    encoder.encode(texts[:8])
    started = time.perf_counter()
    vectors = encoder.encode(texts)
    np.savez(result_path, seconds=time.perf_counter() - started, vectors=vectors)


def time_in_child_process(side, name, variant, texts_path):
    """Run `encode_and_time` in a process of its own."""
    result_path = texts_path.with_name(f"{side}.npz")
    usage = measured(__file__, "--side", side, name, variant, texts_path, result_path)
    with np.load(result_path) as result:
        return Timing(result["vectors"], float(result["seconds"]), usage)


def time_cells(seconds, peer_seconds):
    """Three cells of the table: both times, and their ratio."""
    return [f"{seconds:.1f}", f"{peer_seconds:.1f}", f"{peer_seconds / seconds:.2f}"]


def compare(texts, encoder, variant, scratch):
    """Time both sides on one corpus, and give the figures of its row."""
    texts_path = scratch / "texts.json"
    texts_path.write_text(json.dumps(cut_to_window(texts, encoder)))
    ours = time_in_child_process("ours", encoder.name, variant, texts_path)
    peer = time_in_child_process("peer", encoder.name, variant, texts_path)
    cosines = np.sum(ours.vectors * peer.vectors, axis=1) / np.linalg.norm(peer.vectors, axis=1)
    return [
        *time_cells(ours.encode_seconds, peer.encode_seconds),
        *time_cells(ours.process.seconds, peer.process.seconds),
        ours.process.megabytes,
        peer.process.megabytes,
        f"{cosines.min():.5f}",
    ]


def main():
    """Print a row for each corpus."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--encoder", default=ENGLISH_ENCODER)
    parser.add_argument("--random-weights", action="store_true")
    parser.add_argument("--variant", default="full")
    arguments = parser.parse_args()

    texts_by_corpus = {}
    for name, path in corpora(arguments.files).items():
        texts_by_corpus[name] = [record["text"] for record in read(path)]

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        encoder_name = arguments.encoder
        if arguments.random_weights:
            from random_encoder import save_random_encoder

            all_texts = list(chain.from_iterable(texts_by_corpus.values()))
            encoder_name = save_random_encoder(Path(scratch, "encoder"), all_texts)
        SentenceEncoder(encoder_name, variant=arguments.variant).encode(["The export is not timed."])
        encoder = SentenceEncoder(encoder_name)
        for name, texts in texts_by_corpus.items():
            rows.append([name, *compare(texts, encoder, arguments.variant, Path(scratch))])
    print_table(HEADER, rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        encode_and_time(*sys.argv[2:])
    else:
        main()
