"""`tune`: multi-objective hyperparameter search with Optuna.

It runs trials, chooses one from the Pareto front, and writes its settings as a pipeline. Trials are kept in a
journal, from which an interrupted search resumes.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import optuna
from filelock import FileLock, Timeout
from optuna import Trial
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from topicflow.config import SEED_LIMIT, Config, ConfigSource, build_config, given, input_overrides, listed
from topicflow.errors import ConfigError, InputError, LockedError
from topicflow.evaluation.workbench import Workbench, failure_text, varied, workbench
from topicflow.exports.frames import as_frame
from topicflow.exports.tables import Rows, rounded
from topicflow.exports.writing import check_pipeline_file, write_pipeline
from topicflow.models import model_class
from topicflow.pipeline.factories import check_settings
from topicflow.pipeline.stages.score import check_goals
from topicflow.support.files import fingerprint
from topicflow.support.notices import notify
from topicflow.support.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

# The first two favour few topics and coverage many, so that together they single out a count.
_DEFAULT_OBJECTIVES = ("quality", "diversity", "coverage")

# The study maximises every objective, so these are negated.
_LOWER_IS_BETTER = {"missing-words"}

# Avoids dividing by zero where the whole front has the same value for an objective.
_MIN_RANGE = 1e-12

# One topic would divide nothing.
_MIN_TOPICS = 2

# A wider range would spread the trials thinly, over counts that are slow to fit.
_MAX_TOPICS = 100

# Keeps a small corpus from being tried with more topics than it has the texts to describe.
_MIN_TEXTS_PER_TOPIC = 15

# The range tried for `text.min_documents`. Low values keep rare terms, and high ones drop noise.
_MIN_DOCUMENTS_RANGE = (2, 10)

# The study's record of how many trials had finished when its process was last killed.
_KILLED_AFTER = "killed after"


def tune(
    data: Any,
    output: str | os.PathLike,
    *,
    models: str | Sequence[str] = (),
    objectives: str | Sequence[str] = (),
    trials: int = 30,
    label: str | None = None,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> "pd.DataFrame":
    """Search the settings that are left open, and write the best as a pipeline.

    Finished trials lie in a journal beside `output`, so the same call goes on from where it stopped.

    Args:
        data: Paths, a list of texts or records, or a DataFrame.
        output: The TOML pipeline to write.
        models: The model or models to try; by default, the configured one.
        objectives: The metric or metrics to improve; by default, `quality`, `diversity` and `coverage`.
        trials: How many trials to make in all, counting those of an earlier call.
        label: A column of reference labels, which objectives such as `ami` need.
        encoder: A sentence-transformers model or folder.
        config: A TOML file of settings, or a mapping of them.
        settings: Settings by dotted key, as `--set` takes them. They override `config` and `encoder`.
        progress: Whether to show progress bars on a terminal.
        **columns: How to read `data`, as for `ingest`: `text`, `id`, `date` and `split`.

    Returns:
        One row for each finished trial, with its scores and `settings`. `front` marks the trials that no other
        beats on every objective, and `chosen` marks the one that was written.
    """
    resolved = build_config(config, given({"embed.encoder": encoder}), input_overrides(columns, settings))

    table = _tune_settings(
        data,
        Path(output).expanduser(),
        resolved,
        models=listed(models),
        objectives=listed(objectives),
        n_trials=trials,
        label=label,
        progress=Progress(progress),
    )
    return as_frame(table)


def _tune_settings(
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
    objectives = list(dict.fromkeys(objectives or _DEFAULT_OBJECTIVES))
    models = list(models or [config.model.name])
    check_goals(objectives, label)
    check_pipeline_file(output)
    if n_trials < 1:
        raise ConfigError(f"trials is {n_trials}. Ask for at least 1.")
    for model in models:
        check_settings(varied(config, {"model.name": model}))

    with open_journal(output) as storage, workbench(data, config, progress) as bench:
        # A search is resumed only for the same corpus, settings and goals.
        study_name = fingerprint(bench.corpus_hash, config.model_dump(mode="json"), models, objectives, label)
        study = _resume_study(storage, study_name, len(objectives), n_trials)
        n_done = _count_finished(study)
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
    chosen = _nearest_to_ideal(pareto_front)
    scores = ", ".join(f"{objective} {value:.3f}" for objective, value in zip(objectives, chosen.values, strict=True))
    write_pipeline(_chosen_config(config, chosen), output, f"The choice of {len(finished)} trials: {scores}.")
    rows = [_trial_row(trial, chosen, pareto_front) for trial in finished]
    return Rows(list(rows[0]), rows)


def _run_trial(
    study: optuna.Study, bench: Workbench, models: list[str], objectives: list[str], label: str | None
) -> Exception | None:
    """Fit and score the study's next suggestion. One that fails is recorded as pruned, and its error is returned."""
    trial = study.ask()
    settings = _suggest_settings(trial, models, bench.config, n_texts=len(bench.passages))
    try:
        scores = bench.attempt(settings, objectives, label, among_models=len(models) > 1).figures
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


def _suggest_settings(trial: Trial, models: list[str], config: Config, n_texts: int) -> dict[str, Any]:
    """Draw a model, and a value for each tunable setting that the user left open. Return them by dotted key."""
    model = trial.suggest_categorical("model", models)
    settings: dict[str, Any] = {"model.name": model}

    if config.model.topics == "auto":
        fewest_topics = max(_MIN_TOPICS, len(config.model.guides))
        supported_topics = min(n_texts // _MIN_TEXTS_PER_TOPIC, _MAX_TOPICS)
        most_topics = max(fewest_topics, supported_topics)
        settings["model.topics"] = trial.suggest_int("topics", fewest_topics, most_topics, log=True)

    if "min_documents" not in config.text.model_fields_set:
        low, high = _MIN_DOCUMENTS_RANGE
        settings["text.min_documents"] = trial.suggest_int("min_documents", low, high, log=True)

    for option, values in model_class(model).search_space.items():
        if option not in config.model.options:
            settings[f"model.options.{option}"] = trial.suggest_categorical(f"{model} {option}", values)
    return settings


def _objective_value(scores: dict[str, Any], name: str) -> float:
    """Return a score as a value to maximise."""
    score = scores.get(name)
    if score is None or not np.isfinite(score):
        raise InputError(f"its topics have no {name} score.")
    return -score if name in _LOWER_IS_BETTER else score


def _nearest_to_ideal(pareto_front: Sequence[FrozenTrial]) -> FrozenTrial:
    """Return the trial nearest to the best value of every objective, each scaled to its range over the front."""
    values = np.array([trial.values for trial in pareto_front])
    ranges = np.maximum(np.ptp(values, axis=0), _MIN_RANGE)
    shortfalls = (values.max(axis=0) - values) / ranges
    distances = np.linalg.norm(shortfalls, axis=1)
    return pareto_front[int(np.argmin(distances))]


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


@contextmanager
def open_journal(output: Path) -> Iterator[JournalStorage]:
    """Lock and open the journal that lies beside a pipeline file, and keep Optuna quiet meanwhile."""
    journal = output.with_name(f"{output.name}.trials")
    journal.parent.mkdir(parents=True, exist_ok=True)
    # Optuna's own locks outlive a killed process, and its default one is a symbolic link, which Windows may forbid.
    lock: Any = FileLock(journal.with_name(f".{journal.name}.lock"), blocking=False)
    try:
        held = lock.acquire()
    except Timeout:
        raise LockedError(f"{journal} is in use by another search. Wait for it, or give -o another name.") from None
    log_level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with held:
            _drop_unfinished_line(journal)
            yield JournalStorage(JournalFileBackend(str(journal), lock_obj=lock))
    finally:
        optuna.logging.set_verbosity(log_level)


def _resume_study(storage: JournalStorage, name: str, n_objectives: int, n_trials: int) -> optuna.Study:
    """Create or reopen a study. One whose `n_trials` have all failed starts again, as the cause may be mended."""
    directions = ["maximize"] * n_objectives
    study = optuna.create_study(storage=storage, study_name=name, directions=directions, load_if_exists=True)
    _recover_killed_trials(study)
    if _count_finished(study) >= n_trials and not study.get_trials(states=[TrialState.COMPLETE]):
        optuna.delete_study(storage=storage, study_name=name)
        study = optuna.create_study(storage=storage, study_name=name, directions=directions)
    return study


def _count_finished(study: optuna.Study) -> int:
    """Count the trials that need no repeat: those with scores, and those that cannot be fitted."""
    return len(study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED]))


def _recover_killed_trials(study: optuna.Study) -> None:
    """Retry, once, a trial whose process was killed. One that is killed twice is probably the cause, and is pruned."""
    for trial in study.get_trials(states=[TrialState.RUNNING]):
        n_finished = _count_finished(study)
        if study.user_attrs.get(_KILLED_AFTER) == n_finished:
            notify(f"The search was killed twice in the trial of {trial.params}, perhaps for memory. It is skipped.")
            study.tell(trial.number, state=TrialState.PRUNED)
        else:
            study.set_user_attr(_KILLED_AFTER, n_finished)
            study.tell(trial.number, state=TrialState.FAIL)


def _drop_unfinished_line(journal: Path) -> None:
    """Cut off a line that a killed process left half written, since the next would be joined to it."""
    if journal.exists():
        with journal.open("r+b") as file:
            file.truncate(file.read().rfind(b"\n") + 1)
