"""The flow of a `run`, from the rows that were read to a published version."""

from topicflow.commands.preparation import PREPARATION
from topicflow.config import Config
from topicflow.notices import notify
from topicflow.pipeline.components import check_settings, check_settings_for_given_vectors
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors.choice import choose_executor
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.sample import draw_sample
from topicflow.pipeline.settling import settle
from topicflow.pipeline.stages.assign import assign
from topicflow.pipeline.stages.describe import describe
from topicflow.pipeline.stages.fit import fit
from topicflow.pipeline.stages.match import match
from topicflow.pipeline.stages.publish import publish
from topicflow.pipeline.stages.score import score
from topicflow.segmenters import make_segmenter
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest


def check_run_settings(config: Config, given_dimension: int | None = None) -> None:
    """Refuse bad settings before any slow work."""
    check_settings(config)
    if given_dimension:
        check_settings_for_given_vectors(config)
    make_segmenter(config.segment.method, config.segment.weights)


def build_project(
    corpus: Corpus,
    config: Config,
    progress: Progress,
    previous: Manifest | None,
    notices: list[str],
    given_dimension: int | None = None,
) -> Manifest:
    """Find a corpus's topics and segments, and publish them as the folder's next version."""
    components = settle(corpus, config, progress, previous, given_dimension=given_dimension)
    executor = choose_executor(components)
    corpus = executor.apply(corpus, PREPARATION)
    if previous:
        _announce_replacement(corpus.folder, previous)
    fitted = fit(corpus, components, previous=previous)
    topics = match(fitted, previous)
    corpus = executor.apply(corpus, [assign(topics)])
    sample = draw_sample(corpus, topics, fitted)
    topics = describe(corpus, topics, sample, previous)
    topics = score(topics, sample)
    return publish("run", corpus, topics, previous, notices)


def _announce_replacement(folder: ProjectFolder, previous: Manifest) -> None:
    notify(
        f"{folder.path} is already a project. This input replaces its rows, topics that are found again keep "
        f"their ids, names and edits, and `topicflow rollback` returns to version {previous.version}."
    )
