"""Intervals allow for documents that are not independent, without being asked."""

import numpy as np
import pytest
from planted import corpus

import topicflow
from topicflow.exports.statistics.shares import clustered_interval

TEXTS = corpus(per_subject=30)[0]
LEXICAL = {"model": "nmf", "topics": 4, "segment": False}


def widths(table):
    return (table.high - table.low).to_numpy()


@pytest.fixture(scope="module")
def speeches():
    """Twelve speakers, each of one party and one subject, under a name that says nothing. June has one speaker."""
    subjects = corpus(per_subject=30)[1]
    rows = []
    for row, at in enumerate(np.argsort(subjects, kind="stable")):
        who = row // 10
        date = "2026-06-01" if who == 0 else f"2026-0{1 + who % 2}-01"
        rows.append({"id": row, "text": f"{TEXTS[at]} {row}", "date": date, "who": f"W{who}", "party": "AB"[who % 2]})
        rows[-1] |= {"rating": 1 + who % 5, "channel": ["chat", "phone", "mail"][row % 3], "product": f"P{row % 11}"}
    return topicflow.run(rows, **LEXICAL)


@pytest.mark.parametrize(
    ("table", "options"),
    [("effects", {"formula": "party"}), ("outcomes", {"by": "rating"}), ("trends", {"by": "party"})],
)
def test_repeated_speakers_are_clustered_unasked(speeches, table, options):
    found = speeches.table(table, **options)
    assert found.equals(speeches.table(table, cluster="who", **options))
    assert (widths(found) > 1.5 * widths(speeches.table(table, cluster="id", **options))).all()


def test_categories_that_cut_across_the_groups_make_no_clusters(speeches):
    assert speeches.table("effects", formula="channel").equals(
        speeches.table("effects", formula="channel", cluster="id")
    )


def test_a_period_with_one_speaker_has_a_share_and_no_interval(speeches):
    trends = speeches.table("trends", period="month").query("total > 0")
    is_june = trends.period == "2026-06"
    assert trends.share.notna().all()
    assert trends.low.isna().equals(is_june)
    assert speeches.plot("trends", period="month").data


def test_the_report_says_what_its_intervals_allow_for(speeches):
    assert "documents with the same who being alike" in (speeches.path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("source", ["text", "Author ID"])
def test_repeating_every_row_does_not_narrow_an_interval(source):
    rows = []
    for row, text in enumerate(dict.fromkeys(TEXTS)):
        for copy in range(5):
            values = {"text": text} if source == "text" else {"text": f"{text} {copy}", source: f"a{row}@example.com"}
            rows.append(values | {"rating": row * 7 % 5})
    outcomes = topicflow.run(rows, settings={"clean.mask": True}, **LEXICAL).table("outcomes", by="rating")
    assert set(outcomes.cluster) == {source}
    # Ratings from 0 to 4 have a standard deviation of about 1.4.
    np.testing.assert_allclose(widths(outcomes), 2 * 2 * 1.4 / np.sqrt(outcomes["count"] / 5), rtol=0.25)


def test_the_interval_of_a_share_covers_the_truth_with_unequal_speakers():
    rng = np.random.default_rng(0)
    truth = np.array([0.45, 0.25, 0.15, 0.1, 0.05])
    hits = []
    for _ in range(400):
        sizes = rng.integers(5, 51, 20)
        lows, highs = clustered_interval(rng.multinomial(sizes, rng.dirichlet(5 * truth, 20)), sizes)
        hits.extend((lows <= truth) & (truth <= highs))
    assert 0.93 <= np.mean(hits) <= 0.98


def test_one_speakers_pet_word_is_no_evidence_about_a_party():
    rows = []
    for row, text in enumerate(TEXTS * 2):
        speaker = row // 4 % 6
        pet = " Folks." if speaker == 0 else ""
        rows.append({"text": f"{text}{pet} {row}", "speaker": speaker, "party": "AB"[speaker % 2]})
    project = topicflow.run(rows, **LEXICAL)

    def surest(**options):
        return project.table("contrast", by="party", top=100, **options).query("term.str.lower() == 'folks'").p.min()

    assert surest(cluster="id") < 0.01
    assert surest() > 0.05
