"""The cost of a small refresh beside the first run, or a corpus replayed week by week.

    python benchmarks/refresh.py FILE cost
    python benchmarks/refresh.py FILE replay [--first-weeks 2] [--topics N]

FILE is JSON Lines with `id`, `text` and `date`. `cost` times whole processes, with no cached embeddings.
"""

import argparse
import tempfile
from datetime import date
from itertools import chain, groupby
from pathlib import Path

from corpora import print_table, read, write
from processes import cache_without_vectors, measured

import topicflow
from topicflow.embed.encoder import SentenceEncoder


def print_cost(records, scratch):
    """Time a first run, a refresh that adds 1% more rows, and a refresh that adds nothing."""
    SentenceEncoder().encode(["The download and the export are not timed."])
    cache = cache_without_vectors(scratch)
    project = scratch / "out"
    n_first = len(records) * 100 // 101
    first_file = write(records[:n_first], scratch / "first.jsonl")
    later_file = write(records[n_first:], scratch / "more.jsonl")
    steps = {
        f"A run of {n_first:,} rows": ["run", first_file, "-o", project],
        f"A refresh with {len(records) - n_first:,} more": ["refresh", project, later_file],
        "A refresh with nothing new": ["refresh", project, later_file],
    }
    times = [measured("-m", "topicflow", *command, cache=cache).seconds for command in steps.values()]
    run_seconds = times[0]
    rows = [[name, f"{seconds:.1f}", seconds / run_seconds] for name, seconds in zip(steps, times, strict=True)]
    print_table(["Step", "Seconds", "Share of the run"], rows)


def week_of(record):
    """The ISO year and week of a record's date."""
    calendar = date.fromisoformat(record["date"][:10]).isocalendar()
    return calendar.year, calendar.week


def print_replay(records, scratch, first_weeks, topics):
    """Fit the first weeks, add the rest a week at a time, and print how the topics change."""
    weeks = [list(week) for _, week in groupby(records, week_of)]
    first_records = list(chain.from_iterable(weeks[:first_weeks]))
    project = topicflow.run(first_records, scratch / "out", topics=topics)
    rows = []
    for week in weeks[first_weeks:]:
        first_day = week[0]["date"][:10]
        for change in project.refresh(week)["changes"]:
            detail = change["detail"] or change["size"]
            rows.append([first_day, change["change"], change["topic"], change["name"], detail])
    print_table(["Week from", "Change", "Topic", "Name", "Detail"], rows)


def main():
    """Run the chosen task on the records, in order of date."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("task", choices=["cost", "replay"])
    parser.add_argument("--first-weeks", type=int, default=2)
    parser.add_argument("--topics", type=int)
    arguments = parser.parse_args()

    records = [{"id": row["id"], "text": row["text"], "date": row["date"]} for row in read(arguments.file)]
    records.sort(key=lambda record: record["date"])
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.task == "cost":
            print_cost(records, Path(scratch))
        else:
            print_replay(records, Path(scratch), arguments.first_weeks, arguments.topics)


if __name__ == "__main__":
    main()
