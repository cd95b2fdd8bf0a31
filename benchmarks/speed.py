"""topicflow beside a default BERTopic script: whole processes, in turn, with one encoder and no cached embeddings.

    python benchmarks/speed.py [--run FILE]... [--recount FILE]... [--fast FILE]... [--scale COUNT]

--run: a run with defaults. --recount: another --topics on an embedded project, beside BERTopic given the embeddings.
--fast: --preset fast. --scale: --preset fast on COUNT synthetic texts, beside a tenth of them.
Each FILE is JSON Lines with `text` and `label`. Downloads, the ONNX export, distillation and the compilation that
BERTopic caches are not timed.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import synthetic
from corpora import print_table, read
from processes import cache_without_vectors, measured
from sklearn.metrics import adjusted_mutual_info_score
from topics import truncated_embeddings

import topicflow
from topicflow.embed.encoder import SentenceEncoder


class Contest:
    def __init__(self, records, scratch):
        self.scratch, self.cache, self.labels = scratch, cache_without_vectors(scratch), []
        self.source = synthetic.write(map(self._unlabelled, records), scratch / "texts.jsonl")

    def _unlabelled(self, record):
        self.labels.append(str(record["label"]))
        return {name: record[name] for name in ("text", "date") if name in record}

    def product(self, *flags):
        usage = measured("-m", "topicflow", "run", self.source, "-o", self.scratch / "out", *flags, cache=self.cache)
        return self._figures(usage, topicflow.load(self.scratch / "out").documents.topic.fillna(-1))

    def bertopic(self, *embeddings):
        result = self.scratch / "topics.json"
        usage = measured(Path(__file__).with_name("bertopic_script.py"), self.source, result, *embeddings)
        return self._figures(usage, json.loads(result.read_text()))

    def _figures(self, usage, topics):
        return usage.seconds, usage.megabytes, adjusted_mutual_info_score(self.labels, topics)


def run(path, scratch, *flags):
    contest = Contest(read(path), scratch)
    return contest.product(*flags), contest.bertopic()


def fast(path, scratch):
    return run(path, scratch, "--preset", "fast")


def recount(path, scratch):
    records = read(path)
    contest = Contest(records, scratch)
    np.save(scratch / "ready.npy", truncated_embeddings([record["text"] for record in records]))
    contest.product()
    return contest.product("--topics", len(set(contest.labels))), contest.bertopic(scratch / "ready.npy")


def scale(count, scratch):
    sizes = {Path(tempfile.mkdtemp(dir=scratch)): size for size in (count, count // 10)}
    figures = [Contest(synthetic.records(size), own).product("--preset", "fast") for own, size in sizes.items()]
    for own, size in sizes.items():
        print(f"{size:,} texts: {sum(file.stat().st_size for file in own.glob('out/**/*')) / size:.0f} bytes each")
    return figures


def warm_up_bertopic(scratch):
    """Its first run on a machine compiles for minutes. Below 4,096 texts it would skip part of that."""
    np.save(scratch / "ready.npy", np.random.default_rng(0).normal(size=(4200, 384)).astype(np.float32))
    Contest(synthetic.records(4200), scratch).bertopic(scratch / "ready.npy")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for task in run, recount, fast, scale:
        parser.add_argument(f"--{task.__name__}", action="append", default=[], type=int if task is scale else Path)
    arguments, rows = parser.parse_args(), []
    for variant in "full", "static":
        SentenceEncoder(variant=variant).encode(["Ready"])
    if arguments.run or arguments.recount or arguments.fast:
        with tempfile.TemporaryDirectory() as scratch:
            warm_up_bertopic(Path(scratch))
    for task in run, recount, fast, scale:
        for given in getattr(arguments, task.__name__):
            with tempfile.TemporaryDirectory() as scratch:
                ours, theirs = task(given, Path(scratch))
            name = f"{task.__name__} {Path(str(given)).name.split('.')[0]}"
            seconds = [f"{ours[0]:.1f}", f"{theirs[0]:.1f}", f"{theirs[0] / ours[0]:.3g}"]
            rows.append([name, *seconds, ours[1], theirs[1], ours[2], theirs[2]])
            print(*rows[-1], flush=True)
    print_table(["Work", "Seconds", "Peer's", "Times as fast", "Peak MB", "Peer's", "AMI", "Peer's"], rows)


if __name__ == "__main__":
    main()
