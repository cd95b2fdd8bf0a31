"""The search: run trials with Optuna, choose one from the Pareto front, and write its settings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from topicflow.commands.tune.space import suggest_settings
from topicflow.commands.workbench import Workbench, varied, workbench
from topicflow.config import SEED_LIMIT, Config, build_config
from topicflow.errors import ConfigError, InputError
from topicflow.hashing import fingerprint
from topicflow.notices import notify
from topicflow.outputs.pipeline_files import check_writable, write_pipeline
from topicflow.outputs.tables import Rows, rounded
from topicflow.pipeline.components import check_settings
from topicflow.pipeline.executors.progress import Progress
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

    with workbench(data, config, progress) as bench, _quiet_optuna():
        # A search is resumed only for the same corpus, settings and goals.
        study_name = fingerprint(bench.corpus_hash, config.model_dump(mode="json"), models, objectives, label)
        study = _open_study(output.with_name(f"{output.name}.trials"), study_name, len(objectives))
        n_done = len(study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED]))
        if n_done:
            notify(f"Going on from {n_done} finished trial(s).")
        for number in progress.track("Tuning", range(n_done, n_trials)):
            # A seed for each trial, so that a search that was interrupted proposes what an unbroken one would.
            study.sampler = optuna.samplers.TPESampler(seed=(config.seed + number) % SEED_LIMIT)
            _run_trial(study, bench, models, objectives, label)
        finished = study.get_trials(states=[TrialState.COMPLETE])
        pareto_front = study.best_trials

    if not pareto_front:
        raise InputError("No trial could be fitted to this corpus; the notes above say why.")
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
) -> None:
    """Fit and score the study's next suggestion. One that the corpus cannot support is recorded as pruned."""
    trial = study.ask()
    settings = suggest_settings(trial, models, bench.config, n_texts=len(bench.passages))
    try:
        scores = bench.attempt(settings, objectives, label)
    except InputError as error:
        notify(f"Trial {trial.number} failed: {error}")
        study.tell(trial, state=TrialState.PRUNED)
        return
    trial.set_user_attr("settings", settings)
    trial.set_user_attr("figures", scores)
    values = [-scores[name] if name in _LOWER_IS_BETTER else scores[name] for name in objectives]
    study.tell(trial, values)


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


def _open_study(journal: Path, name: str, n_objectives: int) -> optuna.Study:
    """Create or reopen a study in the journal file, and mark any trial that was interrupted as failed."""
    journal.parent.mkdir(parents=True, exist_ok=True)
    storage = optuna.storages.JournalStorage(JournalFileBackend(str(journal)))
    study = optuna.create_study(
        storage=storage, study_name=name, directions=["maximize"] * n_objectives, load_if_exists=True
    )
    for interrupted in study.get_trials(states=[TrialState.RUNNING]):
        study.tell(interrupted.number, state=TrialState.FAIL)
    return study


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    """Silence Optuna's log inside the block, and restore its level afterwards."""
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
