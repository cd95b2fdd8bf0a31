"""Running work as Ray tasks. They share the project folder with the driver, and nothing else.

Ray gives each task to whichever node has room, so a node that joins late is used, and a lost node's tasks go to others.
"""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial, reduce
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar
from uuid import UUID, uuid4

from topicflow.config import ClusterSettings, Config, EmbedSettings
from topicflow.embed.outside import is_object, is_outside
from topicflow.errors import ConfigError, InputError, TopicflowError
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.local import run_stages
from topicflow.pipeline.row_stage import RowStage, with_result
from topicflow.store import approvals, ledger
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import ResolvedSettings, Shard
from topicflow.support.notices import collect_notices, notify
from topicflow.support.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Tasks are sent in this proportion to the cluster's cores. So none is idle, and a cluster that can grow sees a demand.
_TASKS_PER_CORE = 2

# A task whose worker dies is tried this many times: enough to outlast lost nodes, and to stop if it kills them all.
_TRIES = 5

# Ray reads these as it starts. They turn off its usage reports and a warning about workers with no GPU.
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}

# This keeps a local cluster on the loopback address.
_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

# Only the names of files pass through Ray, so a local cluster's object store can be small.
_LOCAL_OBJECT_STORE_BYTES = 200 * 2**20


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs to build the driver's stages, whose loaded models cannot be sent.

    Attributes:
        build: A function of the project's folder, the settings and `resolved`, which returns the stages.
    """

    config: Config
    resolved: ResolvedSettings
    build: Callable[[ProjectFolder, Config, ResolvedSettings], list[RowStage]]


def run_on_ray(corpus: Corpus, stages: Sequence[RowStage], recipe: Recipe, progress: Progress) -> None:
    """Have a Ray cluster write the results that the shards lack, which are then found on disk like any others."""
    if not _unfinished(corpus, stages):
        return
    if is_object(recipe.config.embed.encoder):
        raise ConfigError("An encoder object cannot be sent to a cluster. Give its name, folder or endpoint.")
    approvals.require(approvals.of_cluster(recipe.config), corpus.folder.path)
    with connected(str(recipe.config.cluster.address)) as ray:
        has_gpus = can_use_gpus(recipe.config.embed, recipe.resolved) and bool(ray.cluster_resources().get("GPU"))
        for n_stages, on_gpus in plan_passes(stages, has_gpus=has_gpus):
            if shards := _unfinished(corpus, stages[:n_stages]):
                worker_recipe = replace(recipe, config=_worker_config(recipe.config, on_gpus))
                run_shard = partial(_run_shard, _Pass(uuid4(), corpus.folder.path.absolute(), worker_recipe, n_stages))
                with progress.stage("On Ray", sum(shard.characters for shard in shards)) as advance:
                    for position, notices in map_on_ray(recipe.config.cluster, run_shard, shards, on_gpus=on_gpus):
                        for notice in notices:
                            notify(notice)
                        advance(shards[position].characters)
    corpus.folder.inventory.reload()
    if lost := _unfinished(corpus, stages):
        raise TopicflowError(
            f"{corpus.folder.path}: {len(lost)} shard(s) did not come back from Ray. Check that all nodes share "
            "this folder and have this release of topicflow, and repeat the command."
        )


def can_use_gpus(settings: EmbedSettings, resolved: ResolvedSettings) -> bool:
    """Tell whether a project has an encoder that would run on a GPU."""
    if not resolved.encoder or settings.asks_for_cpu or is_outside(settings.encoder):
        return False
    return resolved.encoder.get("variant") != "static"


def plan_passes(stages: Sequence[RowStage], *, has_gpus: bool) -> list[tuple[int, bool]]:
    """Return how many of the stages each pass covers, and whether it runs on GPUs.

    Only the encoder is held to the GPUs, so that the other stages keep every core. A pass covers the earlier stages
    too: their results are on disk, and name its own.
    """
    passes = []
    n_stages = 0
    for on_gpus, group in groupby(has_gpus and stage.uses_encoder for stage in stages):
        n_stages += len(list(group))
        passes.append((n_stages, on_gpus))
    return passes


def map_on_ray(
    settings: ClusterSettings, function: Callable[[Item], Result], items: Sequence[Item], *, on_gpus: bool = False
) -> Iterator[tuple[int, Result]]:
    """Call a function on each item as a task, and yield each item's position with its result, as they finish."""
    with connected(str(settings.address)) as ray:
        # With no limit on its calls, a worker keeps its models between tasks. Ray would end one that has had a GPU.
        task = ray.remote(num_cpus=1, num_gpus=int(on_gpus), max_retries=_TRIES, max_calls=0)(_call_on_a_worker)
        shared_function = ray.put(function)
        waiting = deque(enumerate(items))
        running: dict[Any, int] = {}
        while waiting or running:
            n_tasks = settings.workers or _TASKS_PER_CORE * max(1, ray.cluster_resources().get("CPU", 0))
            while waiting and len(running) < n_tasks:
                position, item = waiting.popleft()
                running[task.remote(shared_function, item)] = position
            (finished,), _ = ray.wait(list(running))
            result = ray.get(finished)
            if isinstance(result, TopicflowError):
                # No task may write to the project once its lock is freed, and cancelling one can crash Ray's driver.
                ray.wait(list(running), num_returns=len(running))
                raise result
            yield running.pop(finished), result


def _call_on_a_worker(function: Callable[[Item], Result], item: Item) -> Result | TopicflowError:
    """Return the function's result, or an error that another try would not mend, for the driver to raise."""
    try:
        return function(item)
    except InputError as error:
        return InputError(str(error))
    except ConfigError as error:
        return ConfigError(f"On a Ray worker: {error}")
    except (TopicflowError, OSError) as error:
        return TopicflowError(f"On a Ray worker: {error}")


@dataclass(frozen=True)
class _Pass:
    """The first `n_stages` of a recipe's stages, for one project. Workers know it again by its `id`."""

    id: UUID
    path: Path = field(compare=False)
    recipe: Recipe = field(compare=False)
    n_stages: int = field(compare=False)


def _run_shard(work: _Pass, shard: Shard) -> list[str]:
    """Finish one shard on a worker, and return the notices for the driver to pass on.

    A stage's file is written atomically and named by its fingerprint, so a shard can safely be tried again.
    """
    if not (work.path / shard.rows).exists():
        raise ConfigError(f"{work.path} is not there. Put the project on storage that all nodes mount there.")
    with collect_notices() as notices:
        folder, stages = _load_stages(work)
        run_stages(Corpus(folder, [shard], sources=[]), stages, Progress(), cores=1)
    return notices


@lru_cache(maxsize=1)
def _load_stages(work: _Pass) -> tuple[ProjectFolder, list[RowStage]]:
    """Build a pass's stages, once in each worker."""
    recipe = work.recipe
    # The driver has checked its user's approvals, which other machines do not have.
    ledger.add_for_this_process(approvals.of_models(recipe.config, recipe.resolved), work.path)
    folder = ProjectFolder(work.path)
    return folder, recipe.build(folder, recipe.config, recipe.resolved)[: work.n_stages]


def _unfinished(corpus: Corpus, stages: Sequence[RowStage]) -> list[Shard]:
    """Return the shards that lack the result of any of these stages."""
    unfinished = []
    for shard in corpus.shards:
        finished = reduce(with_result, stages, shard)
        if not all(corpus.folder.has(name) for name in finished.stages.values()):
            unfinished.append(shard)
    return unfinished


def _worker_config(config: Config, on_gpus: bool) -> Config:
    """Return the settings for a worker, which is given one core and sees only its own GPU."""
    device = "auto" if on_gpus else "cpu"
    embed = config.embed.model_copy(update={"threads": config.embed.threads or 1, "device": device})
    return config.model_copy(update={"embed": embed})


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield the `ray` module, connected and silenced. A connection that the caller has made is used, and left open."""
    variables = _QUIET | _LOOPBACK_ONLY if address == "local" else _QUIET
    with _environment(variables), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            import ray
        except ImportError:
            raise ConfigError("cluster.address needs Ray. Install topicflow with its extra: `.[ray]`.") from None
        warnings.simplefilter("ignore")  # Again, since the import turns Ray's own on.
        is_our_connection = not ray.is_initialized()
        try:
            if is_our_connection:
                _start(ray, address)
            yield ray
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise TopicflowError(f"Ray failed: {cause} Repeat the command; finished shards are kept.") from error
        finally:
            if is_our_connection:
                ray.shutdown()


def _start(ray: Any, address: str) -> None:
    """Join the cluster at an address, or start one on this machine if the address is "local"."""
    options: dict[str, Any] = {}
    if address == "local":
        options = {"include_dashboard": False, "object_store_memory": _LOCAL_OBJECT_STORE_BYTES}
    try:
        ray.init(address, log_to_driver=False, configure_logging=False, **options)
    except (ConnectionError, ValueError) as error:
        raise ConfigError(
            f"cluster.address: no Ray cluster at {address!r} ({error}). Start one, or use local."
        ) from None


@contextmanager
def _environment(defaults: dict[str, str]) -> Iterator[None]:
    """Set these environment variables for the block, except for those that the user has set."""
    added = {name: value for name, value in defaults.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
