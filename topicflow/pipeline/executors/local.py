"""Running per-row stages over shards in this process, and skipping any whose result is already on disk."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from topicflow.hashing import fingerprint
from topicflow.pipeline.components import Components
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.row_stage import RowStage, StageBuilder, build_stages
from topicflow.store.manifest import Shard
from topicflow.store.paths import edition_of, with_edition


class LocalExecutor:
    """Applies stages shard by shard.

    A result's file name is the fingerprint of all that led to it, so a file that exists is a finished stage.
    """

    def __init__(self, components: Components) -> None:
        self.components = components

    def apply(self, corpus: Corpus, builders: Sequence[StageBuilder]) -> Corpus:
        """Return the corpus with these stages' results, which replace any earlier ones of theirs and all after them."""
        return self.apply_stages(corpus, build_stages(builders, self.components))

    def apply_stages(self, corpus: Corpus, stages: Sequence[RowStage]) -> Corpus:
        """Do as `apply` does, with stages that are already built."""
        for stage in stages:
            shards = [with_result(shard, stage) for shard in corpus.shards]
            missing = [shard for shard in shards if not corpus.folder.has(shard.stages[stage.name])]
            if missing:
                self._run_missing(corpus, stage, missing)
            corpus = replace(corpus, shards=shards)
        return corpus

    def _run_missing(self, corpus: Corpus, stage: RowStage, shards: list[Shard]) -> None:
        """Run one stage on each of these shards, and write its result under the name that the shard gives."""
        total = sum(shard.characters for shard in shards)
        with self.components.progress.stage(stage.title, total) as advance:
            for shard in shards:
                table = corpus.read(_before(shard, stage))
                corpus.folder.write_table(shard.stages[stage.name], stage.run(table, advance))


def with_result(shard: Shard, stage: RowStage) -> Shard:
    """Return the shard with the file name of a stage's result as its last, whether or not that file exists yet."""
    earlier = _before(shard, stage).stages
    # Erasing a row gives all of a shard's files a new edition, and leaves their fingerprints as they were.
    first_editions = {name: with_edition(file, "") for name, file in earlier.items()}
    key = fingerprint(with_edition(shard.rows, ""), first_editions, stage.settings)
    name = f"shards/{stage.name}/{key}{edition_of(shard.rows)}{stage.suffix}"
    return shard.model_copy(update={"stages": earlier | {stage.name: name}})


def _before(shard: Shard, stage: RowStage) -> Shard:
    """Return the shard as it was before a stage, with only the results that came earlier."""
    earlier = takewhile(lambda name: name != stage.name, shard.stages)
    return shard.model_copy(update={"stages": {name: shard.stages[name] for name in earlier}})
