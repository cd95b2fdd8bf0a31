"""Fork safety for OpenMP and numba, so that the library works in a worker of `multiprocessing`."""

import os
import sys

from topicflow.errors import ConfigError

# OpenMP's `omp_pause_soft`: end the idle threads, and keep the settings.
_PAUSE_SOFT = 1

# The processes that have run numba's parallel code for topicflow. A forked child inherits its parent's entry.
_numba_processes: set[int] = set()


def release_threads_before_forks() -> None:
    """Arrange that no fork inherits a pool of OpenMP threads.

    A child gets the pool's records and not its threads, so its first parallel step in torch or scikit-learn would wait
    for ever. With the pool ended, parent and child each start a new one when they next need it.
    """
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_release_openmp_threads)


def check_numba_can_run(user: str) -> None:
    """Refuse to run numba in a fork of a process that has, since numba would kill it and leave its pool waiting."""
    if os.getppid() in _numba_processes and sys.platform == "linux" and _numba_uses_openmp():
        raise ConfigError(
            f"{user} cannot run in a forked worker once its parent has fitted such a model. Start the workers with "
            'multiprocessing.get_context("spawn"), or set the environment variable NUMBA_THREADING_LAYER=forksafe.'
        )
    _numba_processes.add(os.getpid())


def _numba_uses_openmp() -> bool:
    try:
        return sys.modules["numba"].threading_layer() == "omp"
    except (KeyError, ValueError):  # numba has started no threads yet.
        return False


def _release_openmp_threads() -> None:
    if "torch" not in sys.modules and "sklearn" not in sys.modules:
        return
    from threadpoolctl import ThreadpoolController

    # Only GNU's OpenMP has the fault; LLVM's and Intel's mend themselves after a fork.
    for library in ThreadpoolController().select(prefix="libgomp").lib_controllers:
        pause = getattr(library.dynlib, "omp_pause_resource_all", None)
        if pause is not None:
            pause(_PAUSE_SOFT)
