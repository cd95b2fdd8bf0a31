"""What the report holds and says, read from the file without a browser."""

import json
import re
from collections import Counter
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest
from planted import FIRST_FOUR, corpus, long_document, records
from scipy.spatial.distance import pdist

import topicflow
from topicflow.exports.metadata import read_columns
from topicflow.report import figures
from topicflow.report.data import grouping_columns
from topicflow.report.documents import embed_documents, spread

pytestmark = pytest.mark.download


def page_of(project):
    return (project.path / "report.html").read_text("utf-8")


def script_data(project, name):
    return json.loads(re.search(rf'<script id="{name}" type="application/json">(.*?)</script>', page_of(project))[1])


def visible_text(project):
    main = re.search(r"<header>.*?</main>", page_of(project), re.DOTALL)[0]
    return " ".join(re.sub(r"<[^>]*>", " ", main).split())


@pytest.fixture(scope="module")
def dated():
    """January and April, two dates that mean "unknown", and 25 wards, of which the last has few documents."""
    rows = records(corpus(130)[0])
    for index, row in enumerate(rows):
        row["date"] = str(date(2024, 1 if index % 8 < 4 else 4, 1) + timedelta(days=index % 27))
        row["ward"] = f"Ward {index % 25 + 1}"
        row["shift"] = 10 if index < 4 else index % 3 + 1
        row["customer"] = f"customer-{index}"
    for row in rows[:10]:
        row["date"] = "1970-01-01"
    rows[10]["date"] = "9999-12-31"
    return topicflow.run(rows, topics=4)


def test_stray_dates_are_left_out_and_gaps_stay_gaps(dated):
    trends = script_data(dated, "content")["trends"]
    assert trends["period"] == "week"
    assert [period["start"][:4] for period in trends["periods"]] == ["2024"] * 17
    assert None in trends["topics"]["0"]["share"]
    assert "far from all the others: 11 documents" in visible_text(dated)
    assert "2024-W01" in set(dated.table("trends").period)
    assert None in dated.plot("trends").data[1].y


def test_groups_are_in_order_and_all_accounted_for(dated):
    wards, shifts = script_data(dated, "content")["charts"]["groups"]
    assert [heading.split(" (")[0] for heading in wards["columns"][1:4]] == ["Ward 1", "Ward 2", "Ward 3"]
    assert wards["columns"][-1].startswith("(6 others)")
    assert sum(int(re.search(r"(\d+)\)$", heading)[1]) for heading in wards["columns"][1:]) == 520
    assert shifts["columns"][-1] == "10 (4)"
    assert [row[-1] for row in shifts["figure"]["data"][0]["z"]] == [0] * 4


def test_a_column_that_names_people_is_not_sent_round(dated):
    assert "customer-1" not in page_of(dated)


def test_documents_fill_the_room_evenly(dated):
    room = 20_000
    rows = embed_documents(dated._reporter().data, room, []).rows
    assert 0.98 * room < len(",".join(rows).encode()) <= room
    per_topic = Counter(json.loads(row)[1] for row in rows)
    assert len(per_topic) == 4
    assert max(per_topic.values()) - min(per_topic.values()) <= 2


def test_the_file_keeps_to_its_size_and_says_what_it_lacks(project):
    padded = [f"{text}{' ' * 20_000}" for text in corpus(20, seed=1)[0]]
    padded[0] += "\n" * 200_000
    project.refresh(records(padded, "padded"), settings={"report.megabytes": 6})
    assert 5.9e6 < (project.path / "report.html").stat().st_size <= 6e6
    held = len(script_data(project, "embedded")["rows"])
    assert f"this file holds {held} of the {len(project.documents)} documents" in visible_text(project)


def test_an_ignored_topic_is_in_no_headline_or_chart(project):
    sizes = project.topics.set_index("topic")["size"]
    project.edit(ignore=[0], rename={0: "Junk"})
    text = visible_text(project)
    assert text.startswith(f"3 topics in {sizes.sum() - sizes[0]} documents")
    assert "Junk" not in text[: text.index("What changed")]
    assert f"Ignored: {sizes[0]} documents" in text
    content = script_data(project, "content")
    assert {point["topic"] for point in content["points"]} == {1, 2, 3}
    assert "Junk" not in json.dumps(content["charts"])


def test_a_list_that_is_cut_short_says_so(project):
    project.edit(split={0: 3, 1: 3, 2: 3})
    n_changes = (project.table("changes").version == project.table("history").version.max()).sum()
    assert n_changes > 4
    assert f"and {n_changes - 4} more Can I trust it?" in visible_text(project)


def test_what_cleaning_hid_is_counted(project):
    project.refresh(records([f"{text} https://example.invalid/a" for text in corpus(1, seed=1)[0]], "linked"))
    assert "Links in 4 documents" in visible_text(project)


@pytest.mark.slow
def test_headlines_of_long_documents_count_text_as_the_trends_do():
    texts = [
        long_document(FIRST_FOUR[:1], 40, seed)[0] + long_document(FIRST_FOUR[1:], 8, seed)[0] for seed in range(4)
    ]
    project = topicflow.run(records(texts, date="2024-01-01"), topics=4, settings={"model.unit": "segment"})
    largest = project.table("trends").sort_values("share").iloc[-1]
    assert f"What is in it? {largest['name']} {largest.share:.0%}" in visible_text(project)


def test_points_in_one_place_open_out_and_stay_together():
    places = spread(np.repeat([[0.0, 0.0], [50.0, 20.0]], 60, axis=0))
    assert pdist(places).min() > 0.01
    assert pdist(places[:60]).max() < 0.3


def test_a_tiny_score_draws_a_tiny_bar():
    rows = [{"model": "lda", "topics": 5, "ami": 0.0005}, {"model": "nmf", "topics": 5, "ami": 0.0001}]
    assert figures.comparison(rows)["layout"]["xaxis"]["range"] == [0, 1]


def test_a_column_of_days_is_the_last_to_make_groups():
    rows = [{"Created at": f"2024-03-0{1 + row % 3}", "desk": "ab"[row % 2]} for row in range(30)]
    assert list(grouping_columns(read_columns(pa.array(map(json.dumps, rows))))) == ["desk", "Created at"]


def test_columns_of_any_type_with_gaps_are_read_back_exactly():
    values = [1, True, 1.0, "1", None, ["a"], {"a": 1}, 10**30]
    rows = [{"a": value} for value in values] * 40 + [{"b": "late"}]
    columns = read_columns(pa.array(map(json.dumps, rows)))
    assert list(columns) == ["a", "b"]
    for name, cells in columns.items():
        assert repr([cells.values[code] for code in cells.codes]) == repr([row.get(name) for row in rows])


def test_the_page_of_a_wide_table_has_its_first_columns_and_a_late_rating(project):
    rows = records(corpus()[0])
    for index, row in enumerate(rows):
        row |= {f"q{number}": "abc"[index % 3] for number in range(40)} | {"stars": index % 5}
    project.refresh(rows)
    names = [column["name"] for column in script_data(project, "content")["columns"]]
    assert names == [*(f"q{number}" for number in range(12)), "stars"]
    assert "28 more columns" in visible_text(project)


def test_a_formula_may_use_a_column_that_makes_no_groups():
    rows = [row | {"minutes": index} for index, row in enumerate(records(corpus(10)[0]))]
    project = topicflow.run(rows, model="nmf", topics=4, segment=False, settings={"report.formula": "minutes"})
    assert "The formula is minutes." in visible_text(project)
