"""The journal of a search's trials, from which an interrupted search goes on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock, Timeout
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from topicflow.errors import LockedError
from topicflow.notices import notify

# The study's record of how many trials had finished when its process was last killed.
_KILLED_AFTER = "killed after"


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


def resume_study(storage: JournalStorage, name: str, n_objectives: int, n_trials: int) -> optuna.Study:
    """Create or reopen a study. One whose `n_trials` have all failed starts again, as the cause may be mended."""
    directions = ["maximize"] * n_objectives
    study = optuna.create_study(storage=storage, study_name=name, directions=directions, load_if_exists=True)
    _settle_killed_trials(study)
    if count_finished(study) >= n_trials and not study.get_trials(states=[TrialState.COMPLETE]):
        optuna.delete_study(storage=storage, study_name=name)
        study = optuna.create_study(storage=storage, study_name=name, directions=directions)
    return study


def count_finished(study: optuna.Study) -> int:
    """Return how many trials need not be made again: those with scores, and those that cannot be fitted."""
    return len(study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED]))


def _settle_killed_trials(study: optuna.Study) -> None:
    """Have a trial whose process was killed made again, once. If it is killed twice, it is probably the cause."""
    for trial in study.get_trials(states=[TrialState.RUNNING]):
        n_finished = count_finished(study)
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
