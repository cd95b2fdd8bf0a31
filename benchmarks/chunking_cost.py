"""What a warm call to `Segmenter` costs on a page of text, as a multiple of embedding that page's sentences.

    python benchmarks/chunking_cost.py FILE...

Each FILE is text or Markdown, of which the first page is used. Times are CPU seconds, with no vector cache.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from topicflow import Segmenter
from topicflow.text.analyzer import Analyzer
from topicflow.text.sentences import pieces

PAGE_CHARACTERS = 3000
ROUNDS = 9


def cpu_seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def main() -> None:
    for titles in False, True:
        segmenter = Segmenter(max_tokens=200, titles=titles)
        for path in map(Path, sys.argv[1:]):
            page = path.read_text("utf-8")[:PAGE_CHARACTERS]
            embed = partial(segmenter.embed, pieces(page, Analyzer().analyze(page).sentence_starts))
            segment = partial(segmenter.segment, page)
            segment()
            ratios = [cpu_seconds(segment) / cpu_seconds(embed) for _ in range(ROUNDS)]
            print(f"{path.name:24} titles {titles!s:5}  {median(ratios):.2f}", flush=True)


if __name__ == "__main__":
    main()
