"""`tune`: search the settings with Optuna, and write the best as a pipeline."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from topicflow.commands.compare import Workbench, varied, workbench
from topicflow.config import Config, build_config
from topicflow.errors import ConfigError, InputError
from topicflow.hashing import fingerprint
from topicflow.models import model_class
from topicflow.notices import notify
from topicflow.outputs.pipeline_files import check_writable, write_pipeline
from topicflow.outputs.tables import Rows, rounded
from topicflow.pipeline.components import check_settings
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.scoring import check_goals

# The first two favour few topics and coverage many, so that together they settle on a count.
OBJECTIVES = ("quality", "diversity", "coverage")
_MOST_TOPICS = 100
_ENDED = TrialState.COMPLETE, TrialState.PRUNED


def tune_settings(
    data: Any,
    output: Path,
    config: Config,
    models: Sequence[str],
    objectives: Sequence[str],
    trials: int,
    label: str | None,
    progress: Progress,
) -> Rows:
    """Finished trials lie in a journal beside `output`, so the same command goes on from where it stopped."""
    objectives, models = list(dict.fromkeys(objectives or OBJECTIVES)), list(models or [config.model.name])
    check_goals(objectives, label)
    check_writable(output)
    if trials < 1:
        raise ConfigError(f"trials is {trials}. Ask for at least 1.")
    for name in models:
        check_settings(varied(config, {"model.name": name}))
    with workbench(data, config, progress) as bench, _quiet_optuna():
        name = fingerprint(bench.base.corpus, config.model_dump(mode="json"), models, objectives, label)
        study = _study(output.with_name(f"{output.name}.trials"), name, objectives)
        if done := len(study.get_trials(states=_ENDED)):
            notify(f"Going on from {done} finished trial(s).")
        for number in progress.track("Tuning", range(done, trials)):
            # A seed for each trial, so that a search that was interrupted proposes what an unbroken one would.
            study.sampler = optuna.samplers.TPESampler(seed=(config.seed + number) % 2**31)
            _try(study, bench, models, objectives, label)
        finished, front = study.get_trials(states=[TrialState.COMPLETE]), study.best_trials
    if not front:
        raise InputError("No trial could be fitted to this corpus; the notes above say why.")
    chosen = nearest_to_ideal(front)
    scores = ", ".join(f"{objective} {value:.3f}" for objective, value in zip(objectives, chosen.values, strict=True))
    write_pipeline(
        _kept(config, chosen.user_attrs["settings"]), output, f"The choice of {len(finished)} trials: {scores}."
    )
    rows = [
        rounded({"trial": t.number, "chosen": t == chosen, "front": t in front} | t.user_attrs["figures"])
        | {"settings": t.user_attrs["settings"]}
        for t in finished
    ]
    return Rows(list(rows[0]), rows)


def nearest_to_ideal(front: Sequence[FrozenTrial]) -> FrozenTrial:
    """With each objective scaled to its range over the front."""
    values = np.array([trial.values for trial in front])
    shortfalls = (values.max(axis=0) - values) / np.maximum(np.ptp(values, axis=0), 1e-12)
    return front[int(np.argmin(np.linalg.norm(shortfalls, axis=1)))]


def _try(study: optuna.Study, bench: Workbench, models: list[str], objectives: list[str], label: str | None) -> None:
    trial, config = study.ask(), bench.base.config
    name = trial.suggest_categorical("model", models)
    settings: dict[str, Any] = {"model.name": name}
    if config.model.topics == "auto":
        least = max(2, len(config.model.guides))
        most = int(np.clip(len(bench.base.sample) // 15, least, max(least, _MOST_TOPICS)))
        settings["model.topics"] = trial.suggest_int("topics", least, most, log=True)
    if "min_documents" not in config.text.model_fields_set:
        settings["text.min_documents"] = trial.suggest_int("min_documents", 2, 10, log=True)
    for option, values in model_class(name).search_space.items():
        if option not in config.model.options:
            settings[f"model.options.{option}"] = trial.suggest_categorical(f"{name} {option}", values)
    try:
        figures = bench.attempt(settings, objectives, label)
    except InputError as error:
        notify(f"Trial {trial.number} failed: {error}")
        study.tell(trial, state=TrialState.PRUNED)
        return
    trial.set_user_attr("settings", settings)
    trial.set_user_attr("figures", figures)
    study.tell(trial, [-figures[goal] if goal == "missing-words" else figures[goal] for goal in objectives])


def _kept(config: Config, settings: dict[str, Any]) -> Config:
    """The user's own settings, with the chosen ones on top."""
    own = {"describe.names": config.describe.names, "score.extra": config.score.extra}
    return build_config(varied(config, settings).model_dump(), own)


def _study(journal: Path, name: str, objectives: list[str]) -> optuna.Study:
    journal.parent.mkdir(parents=True, exist_ok=True)
    storage = optuna.storages.JournalStorage(JournalFileBackend(str(journal)))
    study = optuna.create_study(
        storage=storage, study_name=name, directions=["maximize"] * len(objectives), load_if_exists=True
    )
    for interrupted in study.get_trials(states=[TrialState.RUNNING]):
        study.tell(interrupted.number, state=TrialState.FAIL)
    return study


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
