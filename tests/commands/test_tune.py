"""Searching for settings."""

import pytest
from planted import corpus, records

import topicflow
from topicflow import ConfigError
from topicflow.commands.workbench import Workbench

TEXTS, LABELS = corpus()
ROWS = [row | {"subject": label} for row, label in zip(records(TEXTS), LABELS, strict=True)]


def is_dominated(scores, all_scores):
    """Whether another trial is as good on every objective, and better on one."""
    return any((other >= scores).all() and (other > scores).any() for other in all_scores)


@pytest.mark.download
@pytest.mark.slow
def test_tuning_resumes_and_writes_a_pipeline_that_gives_its_score(tmp_path, monkeypatch):
    real_attempt = Workbench.attempt
    attempts = []

    def attempt_with_one_interruption(*arguments):
        attempts.append(arguments)
        if len(attempts) == 3:
            raise KeyboardInterrupt
        return real_attempt(*arguments)

    monkeypatch.setattr(Workbench, "attempt", attempt_with_one_interruption)
    options = {"models": "nmf", "objectives": ["ami", "coverage"], "trials": 5, "label": "subject"}
    with pytest.raises(KeyboardInterrupt):
        topicflow.tune(ROWS, tmp_path / "tuned.toml", **options)
    trials = topicflow.tune(ROWS, tmp_path / "tuned.toml", **options)
    assert len(trials) == 5
    assert len(attempts) == 6
    all_scores = trials[["ami", "coverage"]].values
    assert trials.front.tolist() == [not is_dominated(scores, all_scores) for scores in all_scores]
    rerun = topicflow.run(ROWS, config=tmp_path / "tuned.toml")
    assert rerun.score("ami", label="subject").value[0] == trials[trials.chosen].ami.item()


def test_tuning_never_replaces_a_users_file(tmp_path):
    (tmp_path / "mine.toml").write_text("seed = 1")
    with pytest.raises(ConfigError, match="did not write it"):
        topicflow.tune(ROWS, tmp_path / "mine.toml")
