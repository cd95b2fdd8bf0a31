"""Running the per-row stages on Ray Data actors. They share the project folder with the driver, and nothing else."""

import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from topicflow.config import Config
from topicflow.errors import ConfigError, TopicflowError
from topicflow.notices import collect_notices, notify
from topicflow.pipeline.components import Components
from topicflow.pipeline.executors.local import Runner
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.stages import Stage
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Settled, Shard, Topic

_TRIES = 5
# Ray reads these as it starts. The second keeps a local cluster on the loopback address.
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}
_LOCAL = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


class Recipe(BaseModel):
    """All that a worker needs to build the driver's stages. With no `model`, they end before assignment."""

    folder: Path
    config: Config
    settled: Settled
    model: str | None = None
    tables: dict[str, str] = {}
    topics: list[Topic] = []


class Worker:
    """A stage's file is written atomically and named by its fingerprint, so a shard can safely be tried again."""

    def __init__(self, recipe: str) -> None:
        self.recipe = Recipe.model_validate_json(recipe)
        self.stages: list[Stage] = []

    def __call__(self, batch: dict[str, Any]) -> dict[str, list]:
        (shard,) = map(Shard.model_validate_json, batch["shard"])
        problem = ""
        with collect_notices() as notices:
            try:
                self._run(shard)
            except (TopicflowError, OSError) as error:  # Another try would not mend these.
                problem = str(error)
        return {"characters": [shard.characters], "notices": ["\n".join(notices)], "problem": [problem]}

    def _run(self, shard: Shard) -> None:
        recipe, folder = self.recipe, ProjectFolder(self.recipe.folder)
        if not folder.has(shard.rows):
            raise ConfigError(f"{folder.path} is not there. Put the project on storage that all nodes mount there.")
        if not self.stages:
            components = Components(folder, recipe.config, recipe.settled)
            last = [components.assigning(recipe.model, recipe.tables, recipe.topics)[1]] if recipe.model else []
            self.stages = [*components.stages(), *last]
        Runner(folder, Progress()).apply([shard], self.stages)


def run_on_cluster(recipe: Recipe, shards: Sequence[Shard], progress: Progress) -> None:
    settings, embed = recipe.config.cluster, recipe.config.embed
    with (
        _connected(str(settings.address)) as ray,
        progress.stage("On Ray", sum(s.characters for s in shards)) as advance,
    ):
        resources = ray.cluster_resources()
        on_gpus = bool(resources.get("GPU")) and embed.device != "cpu" and embed.variant == "full" and not recipe.model
        workers = min(len(shards), settings.workers or max(1, int(resources.get("GPU" if on_gpus else "CPU", 0))))
        # Each worker is given one core, and sees only its own GPU.
        own = embed.model_copy(update={"threads": embed.threads or 1, "device": "auto" if on_gpus else "cpu"})
        sent = recipe.model_copy(update={"config": recipe.config.model_copy(update={"embed": own})})
        dataset = ray.data.from_items([{"shard": s.model_dump_json()} for s in shards], override_num_blocks=len(shards))
        dataset.context.enable_progress_bars = dataset.context.print_on_execution_start = False
        done = dataset.map_batches(
            Worker,
            fn_constructor_args=[sent.model_dump_json()],
            batch_size=1,
            compute=ray.data.ActorPoolStrategy(size=workers),
            num_cpus=1,
            num_gpus=int(on_gpus),
            max_task_retries=_TRIES,
        )
        for result in done.iter_rows():
            if result["problem"]:
                raise TopicflowError(f"On a Ray worker: {result['problem']}")
            for notice in result["notices"].splitlines():
                notify(notice)
            advance(result["characters"])


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Ray, silenced for the block. A connection that the caller has made is used, and left open."""
    with _environment(_QUIET | (_LOCAL if address == "local" else {})), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            import ray.data
        except ImportError:
            raise ConfigError("cluster.address needs Ray. Install topicflow with its extra: `.[ray]`.") from None
        warnings.simplefilter("ignore")  # Again, since the import turns Ray's own on.
        logger, is_ours = logging.getLogger("ray.data"), not ray.is_initialized()
        level = logger.level
        logger.setLevel(logging.ERROR)
        try:
            if is_ours:
                _start(ray, address)
            yield ray
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise TopicflowError(f"Ray failed: {cause} Repeat the command; finished shards are kept.") from error
        finally:
            logger.setLevel(level)
            if is_ours:
                ray.shutdown()


def _start(ray: Any, address: str) -> None:
    # Only the shards' names pass through Ray, so its object store can be small.
    local = {"include_dashboard": False, "object_store_memory": 200 << 20} if address == "local" else {}
    try:
        ray.init(address, log_to_driver=False, configure_logging=False, **local)
    except (ConnectionError, ValueError) as error:
        raise ConfigError(
            f"cluster.address: no Ray cluster at {address!r} ({error}). Start one, or use local."
        ) from None


@contextmanager
def _environment(defaults: dict[str, str]) -> Iterator[None]:
    added = {name: value for name, value in defaults.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
