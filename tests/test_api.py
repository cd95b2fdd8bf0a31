"""The names and arguments that the user docs show."""

import inspect
from dataclasses import dataclass
from importlib import import_module

import pytest
from planted import corpus, records

import topicflow

# Each entry has the arguments that may be given by position, in their order, and then those given by keyword alone.
FUNCTIONS = {
    "chapters": ("data", "format"),
    "compare": ("data models", "topics label plot encoder config settings progress"),
    "evaluate": ("data", "found"),
    "explain_boundaries": ("data", "output encoder config settings"),
    "ingest": ("data", "settings"),
    "load": ("path", ""),
    "propose": ("data output", "encoder config settings progress"),
    "run": ("data output", "config preset model topics encoder segment settings progress"),
    "score": ("words metric", "reference top encoder config settings progress"),
    "segment": ("data", "method segments max_tokens min_sentences granularity encoder config settings"),
    "tag": ("tagger data", "together settings progress"),
    "train": ("data output", "label method encoder config settings progress"),
    "tune": ("data output", "models objectives trials label encoder config settings progress"),
}
PROJECT_METHODS = {
    "assign": ("self data", "settings"),
    "edit": (
        "self",
        "rename merge retire split move unmove ignore unignore new_topic search documents exact learn from_file undo "
        "forget name_afresh dry_run progress",
    ),
    "explain": ("self text", "id method output"),
    "export": ("self name file", "format"),
    "plot": ("self kind", "topics period by id"),
    "refresh": ("self data", "prune force refit settings progress"),
    "rollback": ("self version", ""),
    "score": ("self metrics", "label settings progress"),
    "search": ("self query", "top"),
    "table": ("self name", "level with_text period by"),
}
ESTIMATOR_METHODS = {
    "fit": ("self X y", "embeddings"),
    "get_params": ("self", ""),
    "load": ("folder", "encoder"),
    "predict": ("self X", "embeddings"),
    "save": ("self folder", ""),
    "top_terms": ("self count", ""),
    "transform": ("self X", "embeddings"),
}

# These calls take the columns of their input, or pass another call's options on, as further keyword arguments.
COLUMNS = "text id date split"
SEGMENT_OPTIONS = "method segments max_tokens min_sentences granularity encoder config settings"
FURTHER_KEYWORDS = {
    "chapters": f"{SEGMENT_OPTIONS} {COLUMNS}",
    "compare": COLUMNS,
    "evaluate": SEGMENT_OPTIONS,
    "explain_boundaries": COLUMNS,
    "ingest": COLUMNS,
    "propose": COLUMNS,
    "run": COLUMNS,
    "score": COLUMNS,
    "segment": COLUMNS,
    "tag": COLUMNS,
    "train": COLUMNS,
    "tune": COLUMNS,
    "Project.assign": COLUMNS,
    "Project.export": "level with_text period by",
    "Project.refresh": COLUMNS,
}

ERRORS = ["ConfigError", "InputError", "LockedError", "ProjectError"]

SHARED_MODEL_OPTIONS = "n_topics encoder languages stop_words min_documents max_terms phrases max_samples random_state"
MODEL_OPTIONS = {
    "BERTopicModel": "n_neighbors n_components min_cluster_size",
    "GraphModel": "guides n_neighbors wording_weight",
    "LDAModel": "passes alpha",
    "NMFModel": "max_iter",
    "S3Model": "importance max_iter n_init",
    "SSTMModel": "alpha dropout steps",
    "SeNMFkModel": "max_iter context_weight max_topics runs least_stability",
    "Top2VecModel": "n_neighbors n_components min_cluster_size",
    "TopicGPTModel": "guides llm instructions generate read label second_level",
}

TEXTS, SUBJECT_OF_TEXT = corpus()


def assert_takes(function, positional, keywords):
    """Check for the arguments by name, since `**kwargs` would accept one that had been removed."""
    parameters = inspect.signature(function).parameters
    positional_names = positional.split()
    assert list(parameters)[: len(positional_names)] == positional_names
    assert set(keywords.split()) <= parameters.keys()
    # Binding fails if an argument can no longer be given in the same way, or if a new one is required.
    inspect.signature(function).bind(*positional_names, **dict.fromkeys(keywords.split()))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_takes_its_arguments(name):
    assert name in topicflow.__all__
    assert_takes(getattr(topicflow, name), *FUNCTIONS[name])


@pytest.mark.parametrize("name", PROJECT_METHODS)
def test_a_project_method_takes_its_arguments(name):
    assert_takes(getattr(topicflow.Project, name), *PROJECT_METHODS[name])


@pytest.mark.parametrize("name", FURTHER_KEYWORDS)
def test_a_call_takes_its_further_keywords(name):
    owner = topicflow.Project if name.startswith("Project.") else topicflow
    function = getattr(owner, name.removeprefix("Project."))
    keywords = dict.fromkeys(FURTHER_KEYWORDS[name].split())
    bound = inspect.signature(function).bind_partial(**keywords)
    assert bound.kwargs == keywords


@pytest.mark.parametrize("name", ERRORS)
def test_an_error_is_a_topicflow_error(name):
    assert issubclass(getattr(topicflow, name), topicflow.TopicflowError)


@pytest.mark.parametrize("name", MODEL_OPTIONS)
def test_an_estimator_has_its_options_and_methods(name):
    estimator_class = getattr(import_module("topicflow.models"), name)
    options = f"{SHARED_MODEL_OPTIONS} {MODEL_OPTIONS[name]}".split()
    assert set(options) <= estimator_class().get_params().keys()
    for method, arguments in ESTIMATOR_METHODS.items():
        assert_takes(getattr(estimator_class, method), *arguments)


def test_a_project_has_its_attributes(tmp_path):
    settings = {"describe.keywords": 5}
    topicflow.run(records(TEXTS), tmp_path / "project", model="nmf", topics=4, segment=False, settings=settings)
    project = topicflow.load(tmp_path / "project")
    assert project.path.samefile(tmp_path / "project")
    assert project.topics[["topic", "name", "size"]].shape == (4, 3)
    assert len(project.documents) == len(project.segments) == len(TEXTS)
    assert {"metric", "value"} <= set(project.scores.columns)
    assert isinstance(project.info["notices"], list)
    assert project.model.n_topics_ == len(project.model.components_) == 4


def test_a_model_written_as_in_the_architecture_page_finds_planted_topics():
    from topicflow.models.base import TopicModel
    from topicflow.models.clustering.partition import exact_partition
    from topicflow.support.arrays import centroids, softmax
    from topicflow.text.vocabulary import distinctiveness

    @dataclass(kw_only=True, eq=False, repr=False)
    class CentroidModel(TopicModel):
        name = "centroid"
        uses_embeddings = False

        sharpness: float = 10.0

        def _fit(self, features):
            count = self._topic_count(features)
            labels = exact_partition(features.vectors, count, self.random_state)
            self.centres_ = centroids(features.vectors, labels, count)
            return distinctiveness(features.counts, labels, count)

        def _shares(self, features):
            return softmax(self.sharpness * features.vectors @ self.centres_.T)

    model = CentroidModel(n_topics=4)
    topics = model.fit_transform(topicflow.ingest(records(TEXTS)).text).argmax(axis=1)
    assert len(set(topics)) == len(set(zip(topics, SUBJECT_OF_TEXT, strict=True))) == 4
    assert [len(terms) for terms in model.top_terms(3)] == [3, 3, 3, 3]
