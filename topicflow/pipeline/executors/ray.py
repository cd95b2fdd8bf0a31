"""Running per-row stages on Ray Data actors. They share the project folder with the driver, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from pathlib import Path
from typing import Any

from topicflow import approvals, ledger
from topicflow.approvals import references
from topicflow.config import Config
from topicflow.errors import ConfigError, TopicflowError
from topicflow.notices import collect_notices, notify
from topicflow.pipeline.components import Components
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.local import LocalExecutor
from topicflow.pipeline.executors.ray_connection import connected
from topicflow.pipeline.row_stage import RowStage, StageBuilder, build_stages, with_result
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Settled, Shard

# A shard whose worker dies is tried this many times: enough to outlast lost nodes, and to stop if it kills them all.
_TRIES = 5


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs to build the driver's stages."""

    folder: Path
    config: Config
    settled: Settled
    builders: Sequence[StageBuilder]


class RayExecutor(LocalExecutor):
    """Has a Ray cluster write the stages' results, which are then found on disk like any finished ones."""

    def apply(self, corpus: Corpus, builders: Sequence[StageBuilder]) -> Corpus:
        """Return the corpus with these stages' results, sending the shards that lack any to the cluster."""
        stages = build_stages(builders, self.components)
        if _unfinished(corpus, stages):
            approvals.require(references.of_cluster(self.components.config), corpus.folder.path)
            with connected(str(self.components.config.cluster.address)) as ray:
                self._run_passes(ray, corpus, builders)
        if lost := _unfinished(corpus, stages):
            raise TopicflowError(
                f"{corpus.folder.path}: {len(lost)} shard(s) did not come back from Ray. Check that all nodes share "
                "this folder and have this release of topicflow, and repeat the command."
            )
        return self.apply_stages(corpus, stages)

    def _run_passes(self, ray: Any, corpus: Corpus, builders: Sequence[StageBuilder]) -> None:
        """Run the stages in one pass, or in several if the encoder has GPUs, so that the others keep every core."""
        encoder = self.components.encoder
        is_full = encoder is not None and encoder.variant == "full"
        may_use_gpus = is_full and not self.components.config.embed.asks_for_cpu
        has_gpus = may_use_gpus and bool(ray.cluster_resources().get("GPU"))
        wants_gpu = [
            has_gpus and any(stage.uses_encoder for stage in build_stages([builder], self.components))
            for builder in builders
        ]
        n_builders = 0
        for on_gpus, group in groupby(wants_gpu):
            # A pass is given the earlier stages too. Their results are on disk, and name its own.
            n_builders += len(list(group))
            so_far = builders[:n_builders]
            if shards := _unfinished(corpus, build_stages(so_far, self.components)):
                self._run_pass(ray, shards, so_far, on_gpus=on_gpus)

    def _run_pass(self, ray: Any, shards: list[Shard], builders: Sequence[StageBuilder], *, on_gpus: bool) -> None:
        components = self.components
        config = components.config
        n_processors = max(1, int(ray.cluster_resources().get("GPU" if on_gpus else "CPU", 0)))
        n_workers = config.cluster.workers or n_processors
        if on_gpus:
            n_workers = min(n_workers, n_processors)
        folder = components.folder.path.absolute()
        recipe = Recipe(folder, _worker_config(config, on_gpus), components.settled, builders)

        items = [{"shard": shard.model_dump_json()} for shard in shards]
        dataset = ray.data.from_items(items, override_num_blocks=len(shards))
        dataset.context.enable_progress_bars = False
        dataset.context.print_on_execution_start = False
        results = dataset.map_batches(
            Worker,
            fn_constructor_args=[recipe],
            batch_size=1,
            compute=ray.data.ActorPoolStrategy(size=min(len(shards), n_workers)),
            num_cpus=1,
            num_gpus=1 if on_gpus else 0,
            max_task_retries=_TRIES,
        )
        with components.progress.stage("On Ray", sum(shard.characters for shard in shards)) as advance:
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

    def __init__(self, recipe: Recipe) -> None:
        # The driver has checked its user's approvals, which other machines do not have.
        ledger.add_for_this_process(references.of_models(recipe.config, recipe.settled), recipe.folder)
        self.components = Components(ProjectFolder(recipe.folder), recipe.config, recipe.settled)
        self.builders = recipe.builders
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
        folder = self.components.folder
        if not folder.has(shard.rows):
            raise ConfigError(f"{folder.path} is not there. Put the project on storage that all nodes mount there.")
        if not self.stages:
            self.stages = build_stages(self.builders, self.components)
        LocalExecutor(self.components).apply_stages(Corpus(folder, [shard], sources=[]), self.stages)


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
