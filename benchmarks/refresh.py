"""The cost of a small refresh beside the first run, or a corpus replayed week by week.

    python benchmarks/refresh.py FILE cost
    python benchmarks/refresh.py FILE replay [--first-weeks 2] [--topics N]

FILE is JSON Lines with `id`, `text` and `date`. `cost` times whole processes, with no cached embeddings.
"""

import argparse
import tempfile
from datetime import date
from itertools import groupby
from pathlib import Path

from corpora import print_table, read
from processes import cache_without_vectors, measured
from synthetic import write

import topicflow
from topicflow.embed.encoder import SentenceEncoder


def cost(records, scratch):
    SentenceEncoder().encode(["The download and the export are not timed."])
    cache, project, base = cache_without_vectors(scratch), scratch / "out", len(records) * 100 // 101
    first, more = write(records[:base], scratch / "first.jsonl"), write(records[base:], scratch / "more.jsonl")
    steps = {
        f"A run of {base:,} rows": ["run", first, "-o", project],
        f"A refresh with {len(records) - base:,} more": ["refresh", project, more],
        "A refresh with nothing new": ["refresh", project, more],
    }
    seconds = [measured("-m", "topicflow", *command, cache=cache).seconds for command in steps.values()]
    rows = [[name, f"{own:.1f}", own / seconds[0]] for name, own in zip(steps, seconds, strict=True)]
    print_table(["Step", "Seconds", "Share of the run"], rows)


def replay(records, scratch, first_weeks, topics):
    by_week = groupby(records, lambda record: date.fromisoformat(record["date"][:10]).isocalendar()[:2])
    weeks = [list(rows) for _, rows in by_week]
    project, log = (
        topicflow.run([row for week in weeks[:first_weeks] for row in week], scratch / "out", topics=topics),
        [],
    )
    for week in weeks[first_weeks:]:
        changes = project.refresh(week)["changes"]
        log += [[week[0]["date"][:10], c["change"], c["topic"], c["name"], c["detail"] or c["size"]] for c in changes]
    print_table(["Week from", "Change", "Topic", "Name", "Detail"], log)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("task", choices=["cost", "replay"])
    parser.add_argument("--first-weeks", type=int, default=2)
    parser.add_argument("--topics", type=int)
    arguments = parser.parse_args()
    records = sorted(
        ({key: r[key] for key in ("id", "text", "date")} for r in read(arguments.file)), key=lambda r: r["date"]
    )
    with tempfile.TemporaryDirectory() as scratch:
        cost(records, Path(scratch)) if arguments.task == "cost" else replay(
            records, Path(scratch), arguments.first_weeks, arguments.topics
        )


if __name__ == "__main__":
    main()
