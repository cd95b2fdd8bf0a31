"""Searching for settings."""

import pytest
from planted import corpus, records

import topicflow
from topicflow import ConfigError
from topicflow.evaluation.tune import open_journal
from topicflow.evaluation.workbench import Attempt, Workbench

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

    def attempt_with_one_interruption(*arguments, **options):
        attempts.append(arguments)
        if len(attempts) == 3:
            raise KeyboardInterrupt
        return real_attempt(*arguments, **options)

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


class Killed(BaseException):
    """Stands for the end of the process, which leaves its trial running in the journal."""


def script_attempts(monkeypatch, outcomes):
    """Have each attempt raise or score as `outcomes` say, and return the list of the settings that are tried."""
    tried = []

    def attempt(_, settings, *__, **___):
        outcome = outcomes[len(tried)]
        tried.append(settings)
        if isinstance(outcome, BaseException):
            raise outcome
        return Attempt({"quality": outcome}, [], {})

    monkeypatch.setattr(Workbench, "attempt", attempt)
    return tried


def tune(folder, trials, **options):
    return topicflow.tune(ROWS, folder / "tuned.toml", models="nmf", objectives="quality", trials=trials, **options)


@pytest.mark.download
def test_a_trial_that_fails_or_has_no_score_is_passed_over(tmp_path, monkeypatch):
    script_attempts(monkeypatch, [ZeroDivisionError(), float("nan"), None, 0.5])
    assert tune(tmp_path, 4).trial.tolist() == [3]
    assert tune(tmp_path, 4).trial.tolist() == [3]


@pytest.mark.download
def test_a_trial_that_is_killed_is_made_once_more_and_no_more(tmp_path, monkeypatch):
    tried = script_attempts(monkeypatch, [Killed(), Killed(), 0.5])
    for _ in range(2):
        with pytest.raises(Killed):
            tune(tmp_path, 2)
        # What a killed process can leave: half a line, and a lock file.
        with (tmp_path / "tuned.toml.trials").open("a") as journal:
            journal.write('{"op_code":')
        (tmp_path / "tuned.toml.trials.lock").touch()
    assert len(tune(tmp_path, 2)) == 1
    assert tried[0] == tried[1] != tried[2]


@pytest.mark.download
def test_a_search_that_failed_throughout_starts_again(tmp_path, monkeypatch):
    script_attempts(monkeypatch, [ConfigError("Install it."), 0.5])
    with pytest.raises(ConfigError, match="Install it"):
        tune(tmp_path, 1)
    assert tune(tmp_path, 1).quality.tolist() == [0.5]


def test_two_searches_do_not_share_a_journal(tmp_path):
    with open_journal(tmp_path / "tuned.toml"), pytest.raises(topicflow.LockedError):
        tune(tmp_path, 1)
