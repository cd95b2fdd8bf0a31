"""Rows without ids: a new wave's are all new, and a table that continues another adds only what it has gained."""

import json
import random
import zipfile

import pytest
from planted import corpus

import topicflow
from topicflow.readers.document import Document, InputSettings
from topicflow.readers.records import with_ids
from topicflow.readers.waves import Waves

TEXTS = corpus(60)[0]
STOCK = ["Too expensive"] * 5
PHRASES = ["No", "Fine", "Nothing to add", "Too expensive", "No complaints at all", "Good service", "n/a", "Thanks"]
# An export in which every tenth answer is a stock one.
EXPORT = [text if number % 10 else "Too expensive" for number, text in enumerate(TEXTS)]
DATED = [(text, f"2024-03-{1 + number // 10:02}") for number, text in enumerate(EXPORT)]
QUERIES = [f"opening hours {number}" for number in range(200)]


def shuffled(rows):
    return random.Random(0).sample(rows, len(rows))


def count_rows(*tables):
    waves = Waves()
    ids = set()
    for number, table in enumerate(tables):
        rows = [(row, None) if isinstance(row, str) else row for row in table]
        documents = [Document("", text, date, source=f"{number}.csv") for text, date in rows]
        identified = list(waves.identify(with_ids(documents, InputSettings())))
        assert [(document.text, document.date) for document in identified] == rows
        assert len({document.id for document in identified}) == len(rows)
        ids.update(document.id for document in identified)
    return len(ids)


@pytest.mark.parametrize(
    "tables",
    [
        [TEXTS[:100] + STOCK, TEXTS[100:130] + STOCK, TEXTS[130:135] + STOCK],
        [TEXTS[:100] + PHRASES, PHRASES + TEXTS[100:103]],
        [TEXTS[:100] + STOCK, STOCK],
        [STOCK, TEXTS[:100] + STOCK],
        [TEXTS[:100], shuffled(TEXTS[100:130] + TEXTS[10:60:10])],
        [shuffled(PHRASES * 5), shuffled(PHRASES * 9)],
        [[(text, "2024-03-01") for text in TEXTS[start : start + 20] + PHRASES] for start in (0, 20)],
    ],
    ids=["stock", "phrases", "only stock", "only stock first", "long by chance", "closed set", "same day"],
)
def test_every_row_of_a_new_wave_counts(tables):
    assert count_rows(*tables) == sum(map(len, tables))


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ([EXPORT, shuffled(EXPORT)], 240),
        ([PHRASES * 2, shuffled(PHRASES * 2)], 16),
        ([PHRASES, PHRASES * 2], 16),
        ([EXPORT[:20], shuffled(EXPORT), EXPORT[:20], EXPORT[30:50]], 240),
        ([EXPORT[:100], EXPORT[:1] + EXPORT[2:51] + EXPORT[52:120]], 120),
        ([EXPORT[start : start + 100] for start in (5, 35, 65, 125, 5, 35)], 220),
        ([EXPORT[:100], EXPORT[94:200]], 200),
        ([EXPORT[:100][::-1], EXPORT[94:200][::-1]], 200),
        ([shuffled(DATED[:100]), shuffled(DATED[90:200])], 200),
        ([QUERIES[:100], QUERIES[50:150]], 150),
        ([TEXTS[:50] + STOCK, TEXTS[50:60] + STOCK, TEXTS[:70] + STOCK * 2], 80),
    ],
    ids=[
        "sorted",
        "short sorted",
        "short grown",
        "grown",
        "deletions",
        "windows",
        "seam",
        "newest first",
        "dated",
        "short window",
        "both waves",
    ],
)
def test_a_table_that_continues_another_adds_only_what_is_new(tables, expected):
    assert count_rows(*tables) == expected


def test_a_sorted_file_of_stock_answers_may_grow():
    waves = Waves()
    ids = set()
    for table in PHRASES * 5, [*PHRASES * 5, "No", "Fine"]:
        documents = [Document("", text, source="all.csv") for text in sorted(table)]
        ids.update(document.id for document in waves.identify(with_ids(documents, InputSettings())))
    assert len(ids) == 42


def respondents(texts, first=0, **columns):
    return [(text, {"email": f"{number}@example.org"} | columns) for number, text in enumerate(texts, first)]


OPTIONS = [f"I have left for reason number {number}, which is one of those on the list" for number in range(6)]
PLAIN = respondents(PHRASES * 5, status="open")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (PLAIN, respondents(PHRASES * 5, 100), 80),
        (respondents(PHRASES * 5, wave=1), respondents(PHRASES * 5, wave=2), 80),
        (respondents(TEXTS[:50] + OPTIONS, wave=1), respondents(OPTIONS + TEXTS[50:54], 100, wave=2), 66),
        (PLAIN[:25], shuffled(PLAIN), 40),
        (PLAIN[:25], respondents(PHRASES * 5, status="closed"), 40),
        (respondents(EXPORT, status="open"), respondents(shuffled(EXPORT), status="closed"), len(EXPORT)),
        (respondents(TEXTS[:50], status="open"), respondents(TEXTS[7:8], 7, status="closed"), 50),
    ],
    ids=["other people", "a panel", "long options", "grown and sorted", "grown and closed", "renumbered", "one closed"],
)
def test_metadata_decides_where_the_texts_cannot(first, second, expected):
    waves = Waves()
    ids = set()
    for source, table in ("1.csv", first), ("2.csv", second):
        documents = [Document("", text, meta=meta, source=source) for text, meta in table]
        ids.update(document.id for document in waves.identify(with_ids(documents, InputSettings())))
    assert len(ids) == expected


def test_waves_that_are_given_together_get_ids_of_their_own(tmp_path):
    def wave(start):
        return "".join(json.dumps({"text": text}) + "\n" for text in [*TEXTS[start : start + 20], *STOCK])

    with zipfile.ZipFile(tmp_path / "waves.zip", "w") as archive:
        for start in 0, 20:
            archive.writestr(f"{start}.jsonl", wave(start))
    (tmp_path / "third.jsonl").write_text(wave(40))
    assert topicflow.ingest([tmp_path / "waves.zip", tmp_path / "third.jsonl"]).id.nunique() == 75
