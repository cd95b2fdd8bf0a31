"""The search: run trials with Optuna, choose one from the Pareto front, and write its settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from topicflow.commands.tune.journal import count_finished, open_journal, resume_study
from topicflow.commands.tune.space import suggest_settings
from topicflow.commands.workbench import Workbench, failure_text, varied, workbench
from topicflow.config import SEED_LIMIT, Config, build_config
from topicflow.errors import ConfigError, InputError
from topicflow.hashing import fingerprint
from topicflow.notices import notify
from topicflow.outputs.pipeline_files import check_writable, write_pipeline
from topicflow.outputs.tables import Rows, rounded
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.factories import check_settings
from topicflow.pipeline.stages.score import check_goals

# The first two favour few topics and coverage many, so that together they settle on a count.
DEFAULT_OBJECTIVES = ("quality", "diversity", "coverage")

# The study maximises every objective, so these are negated.
_LOWER_IS_BETTER = {"missing-words"}

# Avoids dividing by zero where the whole front has the same value for an objective.
_MIN_RANGE = 1e-12


def tune_settings(
    data: Any,
    output: Path,
    config: Config,
    *,
    models: Sequence[str],
    objectives: Sequence[str],
    n_trials: int,
    label: str | None,
    progress: Progress,
) -> Rows:
    """Run the trials that the journal still lacks, write the chosen pipeline, and return a row for each trial."""
    objectives = list(dict.fromkeys(objectives or DEFAULT_OBJECTIVES))
    models = list(models or [config.model.name])
    check_goals(objectives, label)
    check_writable(output)
    if n_trials < 1:
        raise ConfigError(f"trials is {n_trials}. Ask for at least 1.")
    for model in models:
        check_settings(varied(config, {"model.name": model}))

    with open_journal(output) as storage, workbench(data, config, progress) as bench:
        # A search is resumed only for the same corpus, settings and goals.
        study_name = fingerprint(bench.corpus_hash, config.model_dump(mode="json"), models, objectives, label)
        study = resume_study(storage, study_name, len(objectives), n_trials)
        n_done = count_finished(study)
        if n_done:
            notify(f"Going on from {n_done} finished trial(s).")
        errors = []
        for number in progress.track("Tuning", range(n_done, n_trials)):
            # A seed for each trial, so that a search that was interrupted proposes what an unbroken one would.
            study.sampler = optuna.samplers.TPESampler(seed=(config.seed + number) % SEED_LIMIT)
            errors.append(_run_trial(study, bench, models, objectives, label))
        finished = study.get_trials(states=[TrialState.COMPLETE])
        pareto_front = study.best_trials

    if not pareto_front:
        if isinstance(errors[0], ConfigError):
            raise errors[0]
        raise InputError("No trial could be fitted to this corpus; the notes above say why.") from errors[0]
    chosen = nearest_to_ideal(pareto_front)
    scores = ", ".join(f"{objective} {value:.3f}" for objective, value in zip(objectives, chosen.values, strict=True))
    write_pipeline(_chosen_config(config, chosen), output, f"The choice of {len(finished)} trials: {scores}.")
    rows = [_trial_row(trial, chosen, pareto_front) for trial in finished]
    return Rows(list(rows[0]), rows)


def nearest_to_ideal(pareto_front: Sequence[FrozenTrial]) -> FrozenTrial:
    """Return the trial nearest to the best value of every objective, each scaled to its range over the front."""
    values = np.array([trial.values for trial in pareto_front])
    ranges = np.maximum(np.ptp(values, axis=0), _MIN_RANGE)
    shortfalls = (values.max(axis=0) - values) / ranges
    distances = np.linalg.norm(shortfalls, axis=1)
    return pareto_front[int(np.argmin(distances))]


def _run_trial(
    study: optuna.Study, bench: Workbench, models: list[str], objectives: list[str], label: str | None
) -> Exception | None:
    """Fit and score the study's next suggestion. One that fails is recorded as pruned, and its error is returned."""
    trial = study.ask()
    settings = suggest_settings(trial, models, bench.config, n_texts=len(bench.passages))
    try:
        scores = bench.attempt(settings, objectives, label, among_models=len(models) > 1)
        values = [_objective_value(scores, name) for name in objectives]
    except KeyboardInterrupt:
        study.tell(trial, state=TrialState.FAIL)
        raise
    except Exception as error:  # Were it to end the search, every resume would propose this trial again.
        notify(f"Trial {trial.number} failed: {failure_text(error)}")
        study.tell(trial, state=TrialState.PRUNED)
        return error
    trial.set_user_attr("settings", settings)
    trial.set_user_attr("figures", scores)
    study.tell(trial, values)
    return None


def _objective_value(scores: dict[str, Any], name: str) -> float:
    """Return a score as a value to maximise."""
    score = scores.get(name)
    if score is None or not np.isfinite(score):
        raise InputError(f"its topics have no {name} score.")
    return -score if name in _LOWER_IS_BETTER else score


def _chosen_config(config: Config, chosen: FrozenTrial) -> Config:
    """Return the user's settings with the chosen trial's on top."""
    trial_config = varied(config, chosen.user_attrs["settings"])
    # Trials run without these two, which cost time and do not change the topics.
    restored = {"describe.names": config.describe.names, "score.extra": config.score.extra}
    return build_config(trial_config.model_dump(), restored)


def _trial_row(trial: FrozenTrial, chosen: FrozenTrial, pareto_front: Sequence[FrozenTrial]) -> dict[str, Any]:
    """Return a trial's row of the result: its number, standing, scores and settings."""
    standing = {"trial": trial.number, "chosen": trial == chosen, "front": trial in pareto_front}
    row = rounded(standing | trial.user_attrs["figures"])
    return row | {"settings": trial.user_attrs["settings"]}
