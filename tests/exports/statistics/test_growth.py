"""Rising and falling shares: the test on planted counts, and the one answer that every output gives."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from planted import FIRST_FOUR, corpus, records

import topicflow
from topicflow.exports.statistics.shifts import can_tell, find_shifts

LEXICAL = {"model": "nmf", "topics": 4, "segment": False}


def trends(counts, totals=None):
    return [shift and shift.trend for shift in find_shifts(np.array(counts), totals)]


def drawn(first_shares, per_day, seed=0):
    """Daily counts of ten topics, of which the first has these shares."""
    rng = np.random.default_rng(seed)
    return np.array([rng.multinomial(per_day, [share, *[(1 - share) / 9] * 9]) for share in first_shares])


@pytest.mark.parametrize("n_topics", [3, 60])
@pytest.mark.parametrize("daily_variation", [0, 0.3])
def test_quiet_data_raises_few_alarms_whatever_the_volume_and_the_number_of_topics(n_topics, daily_variation):
    rng = np.random.default_rng(0)
    alarms = []
    for _ in range(100):
        volumes = np.linspace(5, 50, 40)[:, None]
        rates = volumes * np.linspace(0.1, 1, n_topics) * rng.lognormal(0, daily_variation, (40, n_topics))
        alarms.append(any(trends(rng.poisson(rates))))
    assert np.mean(alarms) <= 0.04


def test_a_slow_climb_is_found_although_each_day_has_few_texts():
    years = [trends(drawn(np.linspace(0.04, 0.17, 365), per_day=6, seed=seed)) for seed in range(20)]
    assert sum(year == ["surging", *[None] * 9] for year in years) >= 17


@pytest.mark.parametrize("days", [1, 7, 28])
def test_a_step_is_rising_for_as_long_as_it_lasts_and_the_others_are_not_fading(days):
    first, *others = find_shifts(drawn([0.13] * 28 + [0.48] * days, per_day=60))
    assert (first.trend, first.before) == ("surging", pytest.approx(0.13, abs=0.05))
    assert first.share > 0.35
    assert not any(others)


def test_a_burst_that_is_over_is_not_rising():
    assert trends(drawn([0.1] * 30 + [0.6] * 10 + [0.1] * 20, per_day=60))[0] != "surging"


def test_a_topic_that_is_always_erratic_needs_more_evidence():
    steady = [[20, 40, 40]] * 8
    erratic = [[2, 40, 40], [70, 40, 40], [1, 40, 40], [7, 40, 40]] * 2
    assert trends([*steady, [70, 40, 40]]) == ["surging", None, None]
    assert trends([*steady, [1, 40, 40]]) == ["fading", None, None]
    assert trends([*erratic, [70, 40, 40]]) == [None] * 3


def test_counts_may_be_of_anything_that_some_of_the_texts_have():
    complaints = [[5, 20, 10]] * 8 + [[30, 2, 10]]
    assert trends(complaints, np.full(9, 100)) == ["surging", "fading", None]
    assert trends([[5]] * 8 + [[30]], np.array([100] * 8 + [600])) == [None]


@pytest.mark.parametrize("totals", [[], [5000], [5000, 14], [10] * 5, [0, 0]])
def test_too_few_texts_or_periods_cannot_tell(totals):
    assert not can_tell(np.array(totals))
    assert trends(np.outer(totals, [0.5, 0.5])) == [None, None]


def daily(texts, first_day, prefix):
    """Ten texts a day."""
    days = [date(2024, 1, 1) + timedelta(first_day + number // 10) for number in range(len(texts))]
    return [row | {"date": str(day)} for row, day in zip(records(texts, prefix), days, strict=True)]


def test_every_output_shows_a_rise_while_it_lasts_and_the_log_has_it_once(tmp_path):
    project = topicflow.run(daily(corpus(40)[0], 0, "a"), tmp_path / "project", **LEXICAL)
    report = project.path / "report.html"
    assert "No topic has grown by more than chance would explain, in 160 documents" in report.read_text("utf-8")
    for night in (1, 2):
        texts = corpus(10, FIRST_FOUR[:1] * 3 + FIRST_FOUR[1:2], seed=night)[0]
        project.refresh(daily(texts, 12 + 4 * night, f"night{night}-"))

    [row] = project.table("growth").query("trend == 'surging'").to_dict("records")
    assert row["topic"] == project.documents.topic[0]
    assert row["share"] == pytest.approx(0.75, abs=0.03)
    assert project.table("changes").query("change == 'surging'").version.tolist() == [2]
    assert row["since"] == "2024-01-19"
    assert "documents since 19 January 2024" in project.digest.split("## Growing")[1]
    assert report.read_text("utf-8").count(">Rising<") == 2
    last_day = project.table("trends", period="day").tail(4)
    assert last_day.query("trend == 'surging'").topic.tolist() == [row["topic"]]
    project.export("workbook", tmp_path / "book.xlsx")
    assert row["topic"] in pd.read_excel(tmp_path / "book.xlsx", "growth", engine="openpyxl").topic.tolist()
    assert not project.edit(from_file=tmp_path / "book.xlsx")["changed"]


def test_too_little_data_says_so(tmp_path, caplog):
    project = topicflow.run(daily(corpus(10)[0], 0, "a"), tmp_path / "project", **LEXICAL)
    assert "too few, to tell" in (project.path / "report.html").read_text("utf-8")
    assert "too few documents over time" in project.digest
    assert project.table("growth").empty
    assert "too few documents" in caplog.text
