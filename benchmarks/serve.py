"""How long `serve` takes to answer, on a synthetic project.

python benchmarks/serve.py PROJECT [COUNT]

If PROJECT is not there, it is fitted first on COUNT texts (200,000 by default), with the fast preset.
"""

import http.client
import json
import sys
import time
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import psutil
from corpora import print_table
from synthetic import SUBJECTS, records

import topicflow

# What a page of documents, or a search by words, may take.
TARGET_SECONDS = 0.5

_CHANNELS = ["email", "chat", "phone", "web"]
_REPEATS = 10
_WORDS = [words.split()[0] for words in SUBJECTS.values()]

# Each kind of request, as a function of the repeat's number, so that no two are the same.
_QUERIES = {
    "A page of a topic": lambda repeat: {"topic": repeat % 5, "offset": repeat * 100},
    "A page of all, by date": lambda repeat: {"sort": "newest", "offset": repeat * 15_000},
    "A page of all, by a column": lambda repeat: {"sort": "up:channel", "offset": repeat * 15_000},
    "A page with every filter": lambda repeat: {
        "from": f"2025-{repeat + 1:02}-01",
        "to": "2025-11-30",
        "fit": "clear",
        "column": "channel",
        "value": _CHANNELS[repeat % 4],
    },
    "A word": lambda repeat: {"search": _WORDS[repeat]},
    "The commonest words": lambda repeat: {"search": "the and", "offset": repeat * 500},
    "A phrase": lambda repeat: {"search": f'"the {_WORDS[repeat]} and the"'},
}


def build(path, count):
    rows = [row | {"channel": _CHANNELS[number % 4]} for number, row in enumerate(records(count))]
    topicflow.run(rows, path, preset="fast")


def seconds_to_get(server, path, query):
    """Time one request over HTTP, and check that it is answered with something."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    start = time.perf_counter()
    connection.request("GET", f"{path}?{urlencode(query)}", headers={"Authorization": f"Bearer {server.token}"})
    response = connection.getresponse()
    body = response.read()
    seconds = time.perf_counter() - start
    connection.close()
    if response.status != 200 or (path == "/api/documents" and not json.loads(body)["items"]):
        raise SystemExit(f"{path} {query}: {response.status} {body[:200]!r}")
    return seconds


def measure(server, name, path, query_of):
    """Return a row of the table. The processor's time includes the client's."""
    processor_start = time.process_time()
    seconds = [seconds_to_get(server, path, query_of(repeat)) for repeat in range(_REPEATS)]
    return [name, median(seconds), max(seconds), (time.process_time() - processor_start) / _REPEATS]


def main(path, count=200_000):
    if not path.exists():
        build(path, count)
    processor_start = time.process_time()
    with topicflow.serve(path, read_only=True) as server:
        seconds_to_get(server, "/", {"token": server.token})
        seconds_to_get(server, "/api/documents", {"search": "the"})
        print(f"To start, draw the report and index the words: {time.process_time() - processor_start:.1f} CPU-seconds")
        rows = [measure(server, name, "/api/documents", query_of) for name, query_of in _QUERIES.items()]
        rows.append(measure(server, "One document", "/api/document", lambda repeat: {"id": repeat * 97}))
        slowest = max(row[2] for row in rows)
        print(f"Memory: {psutil.Process().memory_info().rss / 1e6:.0f} MB")

        processor_start = time.process_time()
        seconds_to_get(server, "/api/documents", {"search": "dinner", "mode": "meaning"})
        print(f"The first search by meaning: {time.process_time() - processor_start:.1f} CPU-seconds")
        rows.append(
            measure(
                server, "By meaning", "/api/documents", lambda repeat: {"search": _WORDS[repeat], "mode": "meaning"}
            )
        )
        print(f"Memory with the vectors: {psutil.Process().memory_info().rss / 1e6:.0f} MB")
    print_table(["Request", "Median, s", "Slowest, s", "Mean, CPU-s"], rows)
    if slowest >= TARGET_SECONDS:
        raise SystemExit(f"A page or a search by words took {slowest:.2f} s, and the target is {TARGET_SECONDS} s.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
