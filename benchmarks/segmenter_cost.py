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

import numpy as np
from corpora import corpora, print_table, read

from topicflow.embed.encoder import SentenceEncoder
from topicflow.segmentation.methods import cut_all, make_segmenter
from topicflow.segmentation.methods.protocol import Limits, Units

# Enough text from each corpus for embedding to take seconds, so that the clock's noise matters little.
_SENTENCES_TIMED = 2000

# Linux reports peak memory in kilobytes.
_KILOBYTES_PER_GIGABYTE = 1e6


def last_documents(records):
    """Return the units of the last records, as many as make up the text to be timed."""
    documents = []
    n_units = 0
    for record in reversed(records):
        if n_units >= _SENTENCES_TIMED:
            break
        documents.append(record["units"])
        n_units += len(record["units"])
    return documents


def time_corpus(records, encoder, segmenter):
    """Return the mean units in a document, the seconds to embed and to segment, and the ratio of the two."""
    texts_by_document = last_documents(records)
    all_texts = [text for texts in texts_by_document for text in texts]
    started = time.perf_counter()
    all_vectors = encoder.encode(all_texts)
    embedding_seconds = time.perf_counter() - started

    document_starts = np.cumsum([len(texts) for texts in texts_by_document])[:-1]
    documents = []
    for texts, vectors in zip(texts_by_document, np.split(all_vectors, document_starts), strict=True):
        documents.append(Units(texts, vectors, encoder.count_tokens(texts), encoder=encoder.space))

    # The first call loads the network, which is not timed.
    segmenter.cut(documents[0], Limits())
    started = time.perf_counter()
    list(cut_all(segmenter, documents, Limits()))
    segmenting_seconds = time.perf_counter() - started

    mean_units = round(len(all_texts) / len(documents))
    return [mean_units, embedding_seconds, segmenting_seconds, f"{segmenting_seconds / embedding_seconds:.0%}"]


def print_peak_memory(records, n_sentences):
    """Segment one document of `n_sentences` in a process of its own, and print that process's peak memory."""
    sentences = cycle(unit for record in records for unit in record["units"])
    text = " ".join(islice(sentences, n_sentences))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "long.jsonl")
        path.write_text(json.dumps({"text": text}), encoding="utf-8")
        process = subprocess.run([sys.executable, "-m", "topicflow", "segment", path], capture_output=True, check=True)
    result = json.loads(process.stdout)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / _KILOBYTES_PER_GIGABYTE
    print(f"{len(result['segments'])} segments, the last at sentence {result['boundaries'][-1]}; peak {peak:.2f} GB")


def main():
    """Print the peak memory, and then the table of times."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--sentences", type=int, default=50_000)
    arguments = parser.parse_args()

    files = corpora(arguments.files)
    first_file = next(iter(files.values()))
    print_peak_memory(read(first_file), arguments.sentences)

    encoder = SentenceEncoder()
    encoder.encode(["Loading is not timed."])
    segmenter = make_segmenter("attention")
    rows = [[name, *time_corpus(read(path), encoder, segmenter)] for name, path in files.items()]
    print_table(["Corpus", "Units a document", "Embedding, s", "Segmenting, s", "Share"], rows)


if __name__ == "__main__":
    main()
