"""Running per-row stages on Ray Data actors. They share the project folder with the driver, and nothing else."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby
from pathlib import Path
from typing import Any

from topicflow.config import Config, EmbedSettings
from topicflow.errors import ConfigError, TopicflowError
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.local import run_stages
from topicflow.pipeline.row_stage import RowStage, with_result
from topicflow.store import approvals, ledger
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import ResolvedSettings, Shard
from topicflow.support.notices import collect_notices, notify
from topicflow.support.progress import Progress

# A shard whose worker dies is tried this many times: enough to outlast lost nodes, and to stop if it kills them all.
_TRIES = 5

# Ray reads these as it starts. They turn off its usage reports and a warning about workers with no GPU.
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}

# This keeps a local cluster on the loopback address.
_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

# Only the shards' names pass through Ray, so a local cluster's object store can be small.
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
    approvals.require(approvals.of_cluster(recipe.config), corpus.folder.path)
    with connected(str(recipe.config.cluster.address)) as ray:
        has_gpus = can_use_gpus(recipe.config.embed, recipe.resolved) and bool(ray.cluster_resources().get("GPU"))
        for n_stages, on_gpus in plan_passes(stages, has_gpus=has_gpus):
            if shards := _unfinished(corpus, stages[:n_stages]):
                _run_pass(ray, corpus.folder, shards, recipe, n_stages, progress, on_gpus=on_gpus)
    if lost := _unfinished(corpus, stages):
        raise TopicflowError(
            f"{corpus.folder.path}: {len(lost)} shard(s) did not come back from Ray. Check that all nodes share "
            "this folder and have this release of topicflow, and repeat the command."
        )


def can_use_gpus(settings: EmbedSettings, resolved: ResolvedSettings) -> bool:
    """Tell whether a project has an encoder that would run on a GPU."""
    if not resolved.encoder or settings.asks_for_cpu:
        return False
    return resolved.encoder.get("variant", "full") == "full"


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


def _run_pass(
    ray: Any,
    folder: ProjectFolder,
    shards: list[Shard],
    recipe: Recipe,
    n_stages: int,
    progress: Progress,
    *,
    on_gpus: bool,
) -> None:
    n_processors = max(1, int(ray.cluster_resources().get("GPU" if on_gpus else "CPU", 0)))
    n_workers = recipe.config.cluster.workers or n_processors
    if on_gpus:
        n_workers = min(n_workers, n_processors)
    recipe = replace(recipe, config=_worker_config(recipe.config, on_gpus))

    items = [{"shard": shard.model_dump_json()} for shard in shards]
    dataset = ray.data.from_items(items, override_num_blocks=len(shards))
    dataset.context.enable_progress_bars = False
    dataset.context.print_on_execution_start = False
    results = dataset.map_batches(
        Worker,
        fn_constructor_args=[folder.path.absolute(), recipe, n_stages],
        batch_size=1,
        compute=ray.data.ActorPoolStrategy(size=min(len(shards), n_workers)),
        num_cpus=1,
        num_gpus=1 if on_gpus else 0,
        max_task_retries=_TRIES,
    )
    with progress.stage("On Ray", sum(shard.characters for shard in shards)) as advance:
        for result in results.iter_rows():
            if result["problem"]:
                raise TopicflowError(f"On a Ray worker: {result['problem']}")
            for notice in result["notices"].splitlines():
                notify(notice)
            advance(result["characters"])


class Worker:
    """A Ray actor that runs the stages on one shard at a time.

    A stage's file is written atomically and named by its fingerprint, so a shard can safely be tried again.
    """

    def __init__(self, folder: Path, recipe: Recipe, n_stages: int) -> None:
        # The driver has checked its user's approvals, which other machines do not have.
        ledger.add_for_this_process(approvals.of_models(recipe.config, recipe.resolved), folder)
        self.folder = ProjectFolder(folder)
        self.recipe = recipe
        self.n_stages = n_stages
        self.stages: list[RowStage] = []

    def __call__(self, batch: dict[str, Any]) -> dict[str, list]:
        """Finish one shard, and return its size with any notices and any error for the driver to pass on."""
        shard = Shard.model_validate_json(batch["shard"][0])
        problem = ""
        with collect_notices() as notices:
            try:
                self._run(shard)
            except (TopicflowError, OSError) as error:  # Another try would not mend these.
                problem = str(error)
        return {"characters": [shard.characters], "notices": ["\n".join(notices)], "problem": [problem]}

    def _run(self, shard: Shard) -> None:
        folder = self.folder
        if not folder.has(shard.rows):
            raise ConfigError(f"{folder.path} is not there. Put the project on storage that all nodes mount there.")
        if not self.stages:
            self.stages = self.recipe.build(folder, self.recipe.config, self.recipe.resolved)[: self.n_stages]
        run_stages(Corpus(folder, [shard], sources=[]), self.stages, Progress())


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
            import ray.data
        except ImportError:
            raise ConfigError("cluster.address needs Ray. Install topicflow with its extra: `.[ray]`.") from None
        warnings.simplefilter("ignore")  # Again, since the import turns Ray's own on.
        is_our_connection = not ray.is_initialized()
        logger = logging.getLogger("ray.data")
        log_level = logger.level
        logger.setLevel(logging.ERROR)
        try:
            if is_our_connection:
                _start(ray, address)
            yield ray
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise TopicflowError(f"Ray failed: {cause} Repeat the command; finished shards are kept.") from error
        finally:
            logger.setLevel(log_level)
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
