"""Retrieval with topicflow's chunks, beside LangChain's and chonkie's at the same mean size.

    python benchmarks/retrieval.py FILE... [--max-tokens N] [--rivals NAME...]

A FILE is gzipped JSON Lines, with records of `text` and `questions`, each with a `question` and the character `spans`
of its answer. Recall is the share of an answer's characters among the first 2,000 retrieved. Smaller chunks score
higher, so each rival's size is searched until its chunks are as long as topicflow's, on average.

Needs `pip install chonkie langchain-text-splitters`.
"""

import argparse
import gzip
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import topicflow
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.segmentation.chunking.context import with_context

BUDGET_CHARACTERS = 2000

# Bisection from the widest range of sizes ends within a few characters.
SEARCH_STEPS = 10


@dataclass(frozen=True)
class Chunk:
    start: int
    end: int
    context: str = ""


def langchain_recursive(text: str, size: int) -> list[Chunk]:
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    splitter = RecursiveCharacterTextSplitter(chunk_size=size, chunk_overlap=0)
    chunks = []
    end = 0
    for piece in splitter.split_text(text):
        start = text.index(piece, end)
        end = start + len(piece)
        chunks.append(Chunk(start, end))
    return chunks


def chonkie_recursive(text: str, size: int) -> list[Chunk]:
    from chonkie import RecursiveChunker

    return [Chunk(chunk.start_index, chunk.end_index) for chunk in RecursiveChunker(chunk_size=size).chunk(text)]


RIVALS = {"langchain": langchain_recursive, "chonkie": chonkie_recursive}


def topicflow_chunks(text: str, max_tokens: int) -> list[Chunk]:
    segments = topicflow.segment(text, max_tokens=max_tokens, titles=False)
    return [Chunk(segment["start"], segment["end"], segment["context"]) for segment in segments]


def at_equal_size(split: Callable[[str, int], list[Chunk]], text: str, n_chunks: int) -> list[Chunk]:
    """Return the rival's chunks at the size that gives most nearly `n_chunks` of them."""
    low = len(text) // n_chunks
    high = 3 * low
    attempts = []
    for _ in range(SEARCH_STEPS):
        size = (low + high) // 2
        attempts.append(split(text, size))
        if len(attempts[-1]) > n_chunks:
            low = size
        else:
            high = size
    return min(attempts, key=lambda chunks: abs(len(chunks) - n_chunks))


def recalls(record: dict, chunks: list[Chunk], encoder: CachedEncoder) -> np.ndarray:
    """Return the recall of each of a record's questions."""
    text = record["text"]
    chunk_vectors = encoder.encode([with_context(chunk.context, text[chunk.start : chunk.end]) for chunk in chunks])
    question_vectors = encoder.encode([question["question"] for question in record["questions"]])
    shares = []
    for question, ranking in zip(record["questions"], np.argsort(-question_vectors @ chunk_vectors.T), strict=True):
        is_retrieved = np.zeros(len(text), bool)
        budget = BUDGET_CHARACTERS
        for chunk in (chunks[position] for position in ranking):
            is_retrieved[chunk.start : min(chunk.end, chunk.start + budget)] = True
            budget -= chunk.end - chunk.start
            if budget <= 0:
                break
        shares.append(np.concatenate([is_retrieved[start:end] for start, end in question["spans"]]).mean())
    return np.array(shares)


def report(name: str, record: dict, max_tokens: int, rivals: list[str]) -> None:
    """Print each chunker's recall, and topicflow's lead with its standard error over the questions."""
    encoder = CachedEncoder(SentenceEncoder())
    text = record["text"]
    chunks = topicflow_chunks(text, max_tokens)
    ours = recalls(record, chunks, encoder)
    print(f"{name:10} {'topicflow':10} characters {len(text) / len(chunks):4.0f}  recall {ours.mean():.3f}", flush=True)
    for rival in rivals:
        rival_chunks = at_equal_size(RIVALS[rival], text, len(chunks))
        theirs = recalls(record, rival_chunks, encoder)
        leads = ours - theirs
        error = leads.std(ddof=1) / np.sqrt(len(leads))
        print(
            f"{name:10} {rival:10} characters {len(text) / len(rival_chunks):4.0f}  recall {theirs.mean():.3f}"
            f"  lead {leads.mean():+.3f} ± {error:.3f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--max-tokens", type=int, default=200)
    parser.add_argument("--rivals", nargs="*", choices=RIVALS, default=list(RIVALS))
    arguments = parser.parse_args()
    for path in arguments.files:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            for line in file:
                report(path.name.partition(".")[0], json.loads(line), arguments.max_tokens, arguments.rivals)


if __name__ == "__main__":
    main()
