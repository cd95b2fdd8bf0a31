"""The driver's time and peak memory in a first run on a local Ray cluster, with the fast preset.

    python benchmarks/cluster.py COUNT...

Each COUNT of synthetic texts is written as files of 25,000, and run in a process of its own.
"""

import json
import sys
import tempfile
from itertools import islice
from pathlib import Path

import synthetic
from corpora import print_table, write
from processes import MEMORY_UNITS_PER_MEGABYTE, cache_without_vectors, measured

ROWS_PER_FILE = 25_000

# The cluster's own processes are children of the driver, so it reports on itself.
DRIVER = """
import json, resource, sys, topicflow
topicflow.run(sys.argv[1], sys.argv[2], preset="fast", settings={"cluster.address": "local"})
usage = resource.getrusage(resource.RUSAGE_SELF)
print(json.dumps([usage.ru_utime + usage.ru_stime, usage.ru_maxrss]))
"""


def measure(count, scratch):
    """Return the table's row for this many texts."""
    records = ({name: record[name] for name in ("id", "date", "text")} for record in synthetic.records(count))
    (scratch / "input").mkdir()
    for start in range(0, count, ROWS_PER_FILE):
        write(islice(records, ROWS_PER_FILE), scratch / "input" / f"part-{start:010}.jsonl")
    usage = measured("-c", DRIVER, scratch / "input", scratch / "out", cache=cache_without_vectors(scratch))
    driver_seconds, peak = json.loads(usage.output.splitlines()[-1])
    n_bytes = sum(file.stat().st_size for file in scratch.glob("out/**/*"))
    return [
        f"{count:,}",
        round(usage.seconds),
        round(driver_seconds),
        peak // MEMORY_UNITS_PER_MEGABYTE,
        n_bytes // count,
    ]


if __name__ == "__main__":
    rows = []
    for count in map(int, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(measure(count, Path(scratch)))
    print_table(["Texts", "Seconds", "Driver's processor seconds", "Driver's peak MB", "Bytes on disk for each"], rows)
