"""The cost of a small refresh beside the first run, or a corpus replayed week by week.

    python benchmarks/refresh.py FILE cost
    python benchmarks/refresh.py FILE replay [--first-weeks 2] [--topics N]

FILE is JSON Lines with `id`, `text` and `date`. `cost` times whole processes, with no cached embeddings.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import date
from itertools import groupby
from pathlib import Path

from corpora import print_table, read

import topicflow
from topicflow.embed.encoder import SentenceEncoder
from topicflow.files import cache_folder


def cost(records, scratch):
    SentenceEncoder().encode(["The download and the export are not timed."])
    (cache := scratch / "cache").mkdir()
    (cache / "encoders").symlink_to(cache_folder("encoders"))

    def timed(command, rows, *flags):
        (path := scratch / f"{command}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        places = [path, "-o", scratch / "out"] if command == "run" else [scratch / "out", path]
        started, environment = time.perf_counter(), os.environ | {"TOPICFLOW_CACHE": str(cache)}
        subprocess.run(
            [sys.executable, "-m", "topicflow", command, *places], env=environment, capture_output=True, check=True
        )
        return time.perf_counter() - started

    base = len(records) * 100 // 101
    steps = {"run": records[:base], "refresh": records[base:], "nothing new": records[base:]}
    seconds = [timed("run" if name == "run" else "refresh", rows) for name, rows in steps.items()]
    rows = [
        [name, len(rows), round(own, 1), own / seconds[0]]
        for (name, rows), own in zip(steps.items(), seconds, strict=True)
    ]
    print_table(["Step", "Rows", "Seconds", "Share of the run"], [[*row[:2], str(row[2]), row[3]] for row in rows])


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
