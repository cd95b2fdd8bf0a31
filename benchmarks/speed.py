"""topicflow beside a default BERTopic script: whole processes, in turn, with one encoder and no cached embeddings.

    python benchmarks/speed.py [--run FILE]... [--recount FILE]... [--fast FILE]... [--scale COUNT] [--small]

--run: a run with defaults. --recount: another --topics on an embedded project, beside BERTopic given the embeddings.
--fast: --preset fast. --scale: --preset fast on COUNT synthetic texts, beside a tenth of them.
--small: `assign`, `search` and `segment` of one text, beside a script that loads sentence-transformers and encodes one.
Each FILE is JSON Lines with `text` and `label`. Downloads, the ONNX export, distillation and the compilation that
BERTopic caches are not timed. Work that takes under two minutes is done three times, and the median counts.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import synthetic
from corpora import corpus_name, print_table, read, write
from processes import cache_without_vectors, measured
from sklearn.metrics import adjusted_mutual_info_score
from topics import truncated_embeddings

import topicflow
from topicflow.embed.encoder import SentenceEncoder

# Below 4,096 texts UMAP finds neighbours exactly, and would not compile the code that it uses for more.
WARM_UP_TEXTS = 4200

# A comparison in which both sides take less than this is made three times.
SECONDS_TO_REPEAT = 120

ROOT = Path(__file__).parents[1]

# The size of a page of text.
PAGE_CHARACTERS = 3000

ENCODE_ONE = (
    "from sentence_transformers import SentenceTransformer;"
    "SentenceTransformer('sentence-transformers/all-MiniLM-L6-v2', local_files_only=True).encode(['My parcel is late'])"
)


@dataclass(frozen=True)
class Result:
    """One process's time, its peak memory, and its topics' AMI with the labels."""

    seconds: float
    megabytes: int
    ami: float


class Trial:
    """A corpus, written without its labels to a scratch folder, on which either system can be timed."""

    def __init__(self, records, scratch):
        self.scratch = scratch
        self.cache = cache_without_vectors(scratch)
        self.labels = []
        self.texts_path = write(map(self._set_label_aside, records), scratch / "texts.jsonl")

    def _set_label_aside(self, record):
        """Keep a record's label for scoring, and return the fields that the systems may see."""
        self.labels.append(str(record["label"]))
        return {name: record[name] for name in ("text", "date") if name in record}

    def time_topicflow(self, *flags):
        """Time `topicflow run` with these flags."""
        project = self.scratch / "out"
        usage = measured("-m", "topicflow", "run", self.texts_path, "-o", project, *flags, cache=self.cache)
        return self._result(usage, topicflow.load(project).documents.topic.fillna(-1))

    def time_bertopic(self, embeddings_path=None):
        """Time the BERTopic script, on ready embeddings if they are given."""
        topics_path = self.scratch / "topics.json"
        command = [Path(__file__).with_name("bertopic_script.py"), self.texts_path, topics_path]
        if embeddings_path:
            command.append(embeddings_path)
        usage = measured(*command)
        return self._result(usage, json.loads(topics_path.read_text()))

    def _result(self, usage, topics):
        return Result(usage.seconds, usage.megabytes, adjusted_mutual_info_score(self.labels, topics))


def compare_run(path, scratch):
    """Time a run with defaults, and BERTopic."""
    trial = Trial(read(path), scratch)
    return trial.time_topicflow(), trial.time_bertopic()


def compare_recount(path, scratch):
    """Time a second run with another count, and BERTopic on ready embeddings."""
    records = read(path)
    trial = Trial(records, scratch)
    embeddings_path = scratch / "ready.npy"
    np.save(embeddings_path, truncated_embeddings([record["text"] for record in records]))
    # The first run embeds the texts, and its time is not reported.
    trial.time_topicflow()
    n_labels = len(set(trial.labels))
    return trial.time_topicflow("--topics", n_labels), trial.time_bertopic(embeddings_path)


def compare_fast(path, scratch):
    """Time the fast preset, and BERTopic."""
    trial = Trial(read(path), scratch)
    return trial.time_topicflow("--preset", "fast"), trial.time_bertopic()


def compare_scale(count, scratch):
    """Time the fast preset on `count` synthetic texts and on a tenth of them, and print each project's size."""
    results = []
    for size in (count, count // 10):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        results.append(Trial(synthetic.records(size), folder).time_topicflow("--preset", "fast"))
        n_bytes = sum(file.stat().st_size for file in folder.glob("out/**/*"))
        print(f"{size:,} texts: {n_bytes / size:.0f} bytes each")
    return results


# By the name of its flag. Each gives topicflow's result, and the one to compare it with.
COMPARISONS = {"run": compare_run, "recount": compare_recount, "fast": compare_fast, "scale": compare_scale}


def warm_up_bertopic(scratch):
    """Run BERTopic once, untimed, since its first run on a machine compiles for minutes."""
    embeddings = np.random.default_rng(0).normal(size=(WARM_UP_TEXTS, 384))
    np.save(scratch / "ready.npy", embeddings.astype(np.float32))
    Trial(synthetic.records(WARM_UP_TEXTS), scratch).time_bertopic(scratch / "ready.npy")


def compared(compare, value):
    """Make a comparison, thrice if it is quick, and return each side's result of median time."""
    pairs = []
    while len(pairs) < 3:
        with tempfile.TemporaryDirectory() as scratch:
            pairs.append(compare(value, Path(scratch)))
        if max(result.seconds for result in pairs[0]) > SECONDS_TO_REPEAT or compare is compare_scale:
            break
    return [median_by_time(results) for results in zip(*pairs, strict=True)]


def median_by_time(results):
    return sorted(results, key=lambda result: result.seconds)[len(results) // 2]


def small_jobs(scratch):
    """Print the time of each command on one text that is not in the cache."""
    project = scratch / "tickets"
    topicflow.run(ROOT / "data/tickets/history.csv", project)
    one_text = write([{"text": "My parcel is late"}], scratch / "one.jsonl")
    page = scratch / "page.md"
    page.write_text((ROOT / "docs/safety.md").read_text("utf-8")[:PAGE_CHARACTERS], "utf-8")
    jobs = {
        "sentence-transformers": ["-c", ENCODE_ONE],
        "assign": ["-m", "topicflow", "assign", project, one_text],
        "search": ["-m", "topicflow", "search", project, "late parcel"],
        "segment": ["-m", "topicflow", "segment", page],
    }
    seconds = {}
    for name, command in jobs.items():
        runs = [measured(*command, cache=cache_without_vectors(scratch)) for _ in range(3)]
        seconds[name] = median_by_time(runs).seconds
    peer = seconds.pop("sentence-transformers")
    rows = [[name, f"{own:.2f}", f"{peer:.2f}", f"{peer / own:.1f}"] for name, own in seconds.items()]
    print_table(["Command", "Seconds", "Peer's", "Times as fast"], rows)


def table_row(name, ours, peer):
    """One row of the table, from two results."""
    times = [f"{ours.seconds:.1f}", f"{peer.seconds:.1f}", f"{peer.seconds / ours.seconds:.3g}"]
    return [name, *times, ours.megabytes, peer.megabytes, ours.ami, peer.ami]


def main():
    """Print each comparison as it ends, and then the table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--run", action="append", default=[], type=Path)
    parser.add_argument("--recount", action="append", default=[], type=Path)
    parser.add_argument("--fast", action="append", default=[], type=Path)
    parser.add_argument("--scale", action="append", default=[], type=int)
    parser.add_argument("--small", action="store_true")
    arguments = parser.parse_args()

    for variant in ("full", "int8"):
        SentenceEncoder(variant=variant).encode(["Ready"])
    _ = SentenceEncoder().input_embeddings
    if arguments.small:
        with tempfile.TemporaryDirectory() as scratch:
            small_jobs(Path(scratch))
    if arguments.run or arguments.recount or arguments.fast:
        with tempfile.TemporaryDirectory() as scratch:
            warm_up_bertopic(Path(scratch))

    rows = []
    for flag, compare in COMPARISONS.items():
        for value in getattr(arguments, flag):
            ours, peer = compared(compare, value)
            subject = value if flag == "scale" else corpus_name(value)
            row = table_row(f"{flag} {subject}", ours, peer)
            print(*row, flush=True)
            rows.append(row)
    print_table(["Work", "Seconds", "Peer's", "Times as fast", "Peak MB", "Peer's", "AMI", "Peer's"], rows)


if __name__ == "__main__":
    main()
