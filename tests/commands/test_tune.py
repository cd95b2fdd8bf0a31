"""Searching for settings."""

import pytest
from planted import corpus, records

import topicflow
from topicflow import ConfigError
from topicflow.commands.compare import Workbench

TEXTS, LABELS = corpus()
ROWS = [row | {"subject": label} for row, label in zip(records(TEXTS), LABELS, strict=True)]


def test_tuning_resumes_and_writes_a_pipeline_that_gives_its_score(tmp_path, monkeypatch):
    real, attempts = Workbench.attempt, []

    def attempt(*given):
        attempts.append(given)
        if len(attempts) == 3:
            raise KeyboardInterrupt
        return real(*given)

    monkeypatch.setattr(Workbench, "attempt", attempt)
    options = {"models": "nmf", "objectives": ["ami", "coverage"], "trials": 5, "label": "subject"}
    with pytest.raises(KeyboardInterrupt):
        topicflow.tune(ROWS, tmp_path / "tuned.toml", **options)
    trials = topicflow.tune(ROWS, tmp_path / "tuned.toml", **options)
    assert (len(trials), len(attempts)) == (5, 6)
    values = trials[["ami", "coverage"]].values
    assert trials.front.tolist() == [
        not ((values >= own).all(axis=1) & (values > own).any(axis=1)).any() for own in values
    ]
    rerun = topicflow.run(ROWS, config=tmp_path / "tuned.toml")
    assert rerun.score("ami", label="subject").value[0] == trials[trials.chosen].ami.item()


def test_tuning_never_replaces_a_users_file(tmp_path):
    (tmp_path / "mine.toml").write_text("seed = 1")
    with pytest.raises(ConfigError, match="did not write it"):
        topicflow.tune(ROWS, tmp_path / "mine.toml")
