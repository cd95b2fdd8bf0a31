"""What holds for every topic model."""

import importlib
import inspect
import sys
import warnings

import numpy as np
import pytest
from planted import FIRST_FOUR, ToyEncoder, corpus
from scripted import ScriptedChat, subject_of
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_mutual_info_score

from topicflow import ConfigError, InputError
from topicflow.models import _CLASSES, model_class
from topicflow.models.base import TopicModel
from topicflow.models.bertopic import _silenced

TEXTS, LABELS = corpus()
UNSEEN = [*corpus(5, seed=1)[0], "Nothing known here", ""]
# These import UMAP or torch, which takes seconds.
SLOW_MODELS = {"top2vec", "bertopic", "sstm"}
MODELS = [pytest.param(name, marks=[pytest.mark.slow] if name in SLOW_MODELS else []) for name in _CLASSES]


def import_umap_lazily():
    """UMAP's import compiles every function that has a signature, for 45 seconds. Compile only those called."""
    import numba

    njit = numba.njit
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numba, "njit", lambda *given, **options: njit(*filter(inspect.isfunction, given), **options))
        importlib.import_module("umap")


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    if request.param in ("top2vec", "bertopic"):
        import_umap_lazily()
    unfitted = model_class(request.param)(n_topics=4, encoder=ToyEncoder())
    if hasattr(unfitted, "llm"):
        unfitted.set_params(llm=ScriptedChat())
    if request.param == "sstm":
        unfitted.set_params(steps=40)
    return unfitted.fit(TEXTS)


def test_planted_topics_are_found(model):
    topics = model.predict(TEXTS)
    keyword_subjects = [[subject_of(term) for term in terms] for terms in model.top_terms(3)]
    if model.has_two_poles:
        # Four groups span three axes, so an axis may join two of them. The positions still tell all apart,
        # and of the three axes that part the groups, each one's words are those of the texts at its pole.
        positions = model.transform(TEXTS)
        topics = KMeans(4, n_init=10, random_state=0).fit_predict(positions)
        means = [positions[np.isin(LABELS, subjects), axis].mean() for axis, subjects in enumerate(keyword_subjects)]
        assert np.count_nonzero(np.array(means) > 0.5) >= 3
    else:
        assert sorted(keyword_subjects) == [[subject] * 3 for subject in sorted(FIRST_FOUR)]
    assert adjusted_mutual_info_score(LABELS, topics) >= 0.95


def test_shapes(model):
    assert model.components_.shape == (4, len(model.vocabulary_.terms))
    shares = model.transform(UNSEEN)
    assert shares.shape == (len(UNSEEN), 4)
    np.testing.assert_array_equal(shares.argmax(axis=1), model.predict(UNSEEN))
    if not model.has_two_poles:
        np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)


def test_the_batch_changes_no_answer(model):
    alone = np.vstack([model.transform([text]) for text in UNSEEN])
    np.testing.assert_allclose(model.transform(UNSEEN[::-1])[::-1], alone, atol=1e-4)


def test_row_order_repeats_and_ready_embeddings_change_no_fit(model):
    texts = TEXTS[::-1] + TEXTS[:10]
    again = clone(model).fit(texts, embeddings=ToyEncoder().encode(texts))
    np.testing.assert_allclose(again.transform(UNSEEN), model.transform(UNSEEN), atol=1e-4)


def test_a_reload_changes_no_answer_and_needs_no_pickle(model, tmp_path):
    model.save(tmp_path / "model")
    assert {path.suffix for path in (tmp_path / "model").iterdir()} == {".json", ".safetensors"}
    loaded = TopicModel.load(tmp_path / "model", encoder=ToyEncoder())
    np.testing.assert_allclose(loaded.transform(UNSEEN), model.transform(UNSEEN), atol=1e-6)


def test_the_count_can_be_left_to_the_model(model):
    assert 3 <= clone(model).set_params(n_topics="auto").fit(TEXTS).n_topics_ <= 6


@pytest.mark.parametrize("count", [1, 2, 7])
def test_a_given_count_is_exact(model, count):
    assert clone(model).set_params(n_topics=count).fit(TEXTS).n_topics_ == count


def test_the_smallest_corpus(model):
    small = clone(model).set_params(n_topics="auto")
    assert small.fit(TEXTS[: model.fewest_texts]).n_topics_ >= 1
    with pytest.raises(InputError, match=f"at least {model.fewest_texts} distinct"):
        small.fit(TEXTS[:2] * 20)


def test_misuse_is_explained(model):
    with pytest.raises(NotFittedError):
        clone(model).predict(TEXTS)
    with pytest.raises(ConfigError, match="n_topics is 0"):
        clone(model).set_params(n_topics=0).fit(TEXTS)
    with pytest.raises(ConfigError, match="500 topics from 120"):
        clone(model).set_params(n_topics=500).fit(TEXTS)
    with pytest.raises(InputError, match="120 rows"):
        clone(model).fit(TEXTS, embeddings=np.ones((3, 4)))


def import_bertopic_afresh(monkeypatch):
    """Run its modules again. The libraries under it, which take far longer, stay loaded."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "bertopic"]:
        monkeypatch.delitem(sys.modules, name)
    importlib.import_module("bertopic")


@pytest.mark.slow
def test_importing_bertopic_leaves_warnings_on(monkeypatch):
    """This is in the file that fits `bertopic`, so that only one process compiles UMAP."""
    import_umap_lazily()
    before = list(warnings.filters)
    with _silenced():
        import_bertopic_afresh(monkeypatch)
    assert warnings.filters == before

    with warnings.catch_warnings():
        import_bertopic_afresh(monkeypatch)
        assert warnings.filters != before
