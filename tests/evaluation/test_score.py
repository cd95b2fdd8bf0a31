"""Scoring lists of words, and projects."""

import sys

import pytest
from planted import FIRST_FOUR, SUBJECTS, corpus, records, write_jsonl

import topicflow
from topicflow import ConfigError
from topicflow.evaluation.metrics import METRICS

pytestmark = pytest.mark.download

TEXTS, LABELS = corpus()
ROWS = [row | {"subject": label} for row, label in zip(records(TEXTS), LABELS, strict=True)]
GOOD = [SUBJECTS[subject].split()[:8] for subject in FIRST_FOUR[:2]]
MIXED = [words.split()[9] for words in SUBJECTS.values()]


@pytest.mark.parametrize(
    "metric", ["quality", "embedding", "npmi", "c_v", "uci", "umass", "ctc-rating", "ctc-intrusion"]
)
def test_a_real_topic_scores_above_a_mixed_list(server, metric):
    values = topicflow.score([*GOOD, MIXED], metric, reference=TEXTS, settings={"llm": server.settings}).value
    assert values[:2].min() > values[2]


def test_the_planted_intruder_is_found(server):
    scores = topicflow.score(GOOD, "intrusion", settings={"llm": server.settings})
    assert scores.value.tolist() == [1, 1]
    assert "100% of the time (chance is 50%), on 2 of these topics and 6 stock English ones" in scores.note[0]


def test_function_words_fool_npmi_but_not_quality():
    lists = [
        ["the", "and", "with", "a", "for"],
        GOOD[0],
        ["would", "also", "one", "many", "new", "make", "get", "even"],
    ]
    assert topicflow.score(lists[:2], "npmi", reference=TEXTS).value[0] > 0
    quality = topicflow.score(lists).value
    assert max(quality[0], quality[2]) < 0.2 < 0.5 < quality[1]


def test_quality_is_not_given_unasked_or_as_if_tested_in_another_language(caplog):
    settings = {"text.languages": "de"}
    project = topicflow.run(corpus(10)[0], model="nmf", topics=4, encoder="all-MiniLM-L6-v2", settings=settings)
    assert project.info["resolved"]["encoder"]
    assert "quality" not in set(project.scores.metric)
    assert project.score("text-match").note.str.startswith("Untested for German").all()
    assert "note" not in topicflow.score(GOOD)
    scores = topicflow.score(GOOD, encoder="all-MiniLM-L6-v2", settings=settings)
    assert scores.note[0].startswith("Untested for German")
    assert "`quality`: Untested for German" in caplog.text
    never_meet = topicflow.score(GOOD, "ctc-cpmi", reference=["a text"], settings={"score.cpmi_model": "other/model"})
    assert never_meet.note[0].startswith("Untested for this score.cpmi_model")


def test_the_command_scores_lists_in_order_and_counts_missing_words(cli, tmp_path):
    lists = [{"id": 7, "words": ["New_York", "w12"]}, {"id": "b", "words": ["w12", "absent"]}, {"id": "c", "words": []}]
    reference = write_jsonl(tmp_path / "texts.jsonl", records(["In New York w12", "Nothing new"]))
    words = write_jsonl(tmp_path / "words.jsonl", lists)
    rows = cli("score", "--words", words, "--metric", "npmi", "--reference", reference).rows
    assert [(row["id"], round(row["value"], 6), row["missing"]) for row in rows] == [
        ("7", 1, 0),
        ("b", -1, 1),
        ("c", 0, 0),
    ]
    assert len(cli("score", "--words", words).rows) == 3
    assert "--reference" in cli("score", "--words", words, "--metric", "npmi").err
    assert cli("score").status == 2


def test_a_project_gets_every_quick_metric_and_agreement_with_labels(cli, monkeypatch):
    project = topicflow.run(ROWS)
    rows = cli("score", project.path, "--label", "subject").rows
    overall = {row["metric"]: row["value"] for row in rows if row["topic"] is None}
    assert overall.keys() >= {name for name, metric in METRICS.items() if "time" not in metric.needs}
    assert [overall[name] for name in ("ami", "nmi", "ari", "purity", "inverted-rbo", "missing-words")] == [1] * 5 + [0]
    assert overall["npmi"] == project.scores.query("metric == 'npmi'").value.iloc[0]
    assert overall["text-match"] == 1
    assert project.score("stability").value.tolist() == [1] * 5
    with pytest.raises(ConfigError, match="Did you mean subject"):
        project.score(label="subjects")

    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    header, *lines = cli("score", project.path, "--metric", "text-match").out.strip().splitlines()
    assert "text-match" in header
    for name, line in zip([*project.topics.name, "All topics"], lines, strict=True):
        assert name in line
        assert line.endswith("1.000")
