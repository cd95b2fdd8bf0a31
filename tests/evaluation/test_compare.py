"""Comparing models on one set of embeddings."""

import pytest
from planted import corpus, records, write_jsonl
from scipy import stats

import topicflow
from topicflow.evaluation.compare import side_by_side
from topicflow.evaluation.workbench import Attempt

TEXTS, LABELS = corpus()
ROWS = [row | {"subject": label} for row, label in zip(records(TEXTS), LABELS, strict=True)]


@pytest.mark.download
@pytest.mark.slow
def test_compare_embeds_once_and_plots(no_cached_vectors, encoded, tmp_path):
    table = topicflow.compare(
        ROWS, ["graph", "nmf"], topics=[2, 4], seeds=1, label="subject", plot=tmp_path / "plot.html"
    )
    assert table[["model", "topics"]].values.tolist() == [["graph", 2], ["graph", 4], ["nmf", 2], ["nmf", 4]]
    assert table.ami[1] == 1 > table.ami[0]
    assert table[["quality", "npmi", "seconds"]].notna().all(axis=None)
    assert encoded.count(TEXTS[0]) == 1
    page = (tmp_path / "plot.html").read_text("utf-8")
    assert "nmf (4)" in page
    assert ", ".join(table.keywords[3][0]) in page
    assert table.npmi_low.isna().all()


@pytest.mark.download
def test_models_that_find_the_same_topics_get_the_same_scores():
    table = topicflow.compare(ROWS, ["graph", "nmf", "lda"], topics=4, seeds=1, label="subject")
    assert (table.ami == 1).all()
    scores = table[["quality", "npmi", "c_v", "exclusivity", "diversity", "coverage"]]
    assert (scores.max() - scores.min() < 1e-4).all()
    assert table["held-out"].notna().tolist() == [False, False, True]


@pytest.mark.download
def test_a_score_is_the_mean_of_the_seeds_with_students_interval(cli, tmp_path):
    alone = [
        topicflow.compare(ROWS, "lda", topics=6, seeds=1, settings={"seed": seed})["held-out"][0] for seed in (0, 1)
    ]
    both = topicflow.compare(ROWS, "lda", topics=6, seeds=2).iloc[0]
    expected = stats.ttest_1samp(alone, 0).confidence_interval()
    assert alone[0] != alone[1]
    assert (both["held-out_low"], both["held-out_high"]) == pytest.approx(tuple(expected), abs=2e-3)

    rows = write_jsonl(tmp_path / "rows.jsonl", ROWS)
    done = cli("compare", rows, "--model", "nmf", "--topics", 4, "--seeds", 2, "-o", tmp_path / "plot.html")
    assert "±" in done.out.splitlines()[1]


def test_topics_stand_beside_those_that_have_their_texts():
    coarse = Attempt({}, [["sport"], ["money"]], dict(enumerate([0] * 6 + [1] * 4)))
    fine = Attempt({}, [["loan"], ["golf"], ["goal"]], dict(enumerate([2] * 4 + [1] * 2 + [0] * 4)))
    rows = side_by_side([coarse, fine])
    assert [[cell and cell["keywords"][0] for cell in row] for row in rows] == [
        ["sport", "goal"],
        ["money", "loan"],
        [None, "golf"],
    ]
    assert [row[1]["overlap"] for row in rows] == [0.8, 1, None]


@pytest.mark.download
def test_a_model_that_fails_does_not_end_the_others(monkeypatch, tmp_path):
    def crash(*_):
        raise FloatingPointError("overflow")

    monkeypatch.setattr("topicflow.models.graph.GraphModel._fit", crash)
    table = topicflow.compare(ROWS, ["graph", "nmf"], topics=4, seeds=1, plot=tmp_path / "plot.html")
    assert table.error[0] == "FloatingPointError: overflow"
    assert table.quality.notna().tolist() == [False, True]
    with pytest.raises(FloatingPointError):
        topicflow.compare(ROWS, "graph")
