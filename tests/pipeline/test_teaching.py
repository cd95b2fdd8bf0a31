"""A project's student: when it gets one, what it reads, and that it is part of the fitted model."""

import shutil

import numpy as np
import pytest
from planted import FIRST_FOUR, SUBJECTS, corpus, long_document, records
from sklearn.metrics import adjusted_mutual_info_score

import topicflow
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.student import Student, TokenTable, bags_of_tokens, teach
from topicflow.pipeline import auto_settings, teaching
from topicflow.store.folder import ProjectFolder

pytestmark = pytest.mark.download

BUDGET = 3_000
LABELS = FIRST_FOUR * 12
SHORT = corpus(3)[0]
SECRET = "The giraffe sat beside the oven. Our giraffe, flour and butter. " * 2


def articles(labels, first_seed=0):
    return [long_document([label], 26, seed)[0] for seed, label in enumerate(labels, first_seed)]


LONG = articles(LABELS)


def table_of(project):
    folder = ProjectFolder(project.path)
    name = folder.current().resolved.student
    return name and TokenTable.load(folder.verified(name))


@pytest.fixture(scope="module", autouse=True)
def small_budget():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(teaching, "TAUGHT_TOKENS", BUDGET)
        yield


@pytest.fixture(scope="module")
def taught(tmp_path_factory, small_budget):
    rows = [*records([*LONG, *SHORT]), *records([SECRET, SECRET + "And the soup."], "secret")]
    return topicflow.run(rows, tmp_path_factory.mktemp("taught") / "project", topics=4)


@pytest.fixture
def copy(taught, tmp_path):
    return topicflow.load(shutil.copytree(taught.path, tmp_path / "copy"))


def test_a_student_agrees_with_its_teacher_alone_and_in_a_batch():
    teacher = SentenceEncoder(variant="int8")
    texts = corpus(40)[0]
    table = teach(teacher, bags_of_tokens(teacher, texts), CachedEncoder(teacher).encode(texts))
    student = Student(teacher, table, "student", reads_all=True)
    unseen = corpus(3, seed=1)[0]
    vectors = student.encode(unseen)
    assert np.sum(vectors * teacher.encode(unseen), axis=1).min() > 0.85
    assert np.array_equal(vectors, np.vstack([student.encode([text]) for text in unseen]))
    assert student.count_tokens(unseen).tolist() == teacher.count_tokens(unseen).tolist()
    assert np.linalg.norm(student.encode(["", "  "]), axis=1) == pytest.approx(1)


def test_long_texts_need_no_transformer_and_no_cache_to_get_their_topics_again(copy, no_cached_vectors, encoded):
    topics = copy.documents.topic.tolist()
    assert adjusted_mutual_info_score(LABELS, topics[: len(LONG)]) == pytest.approx(1)
    assert copy.assign([*LONG, *SHORT]).topic.tolist() == topics[:-2]
    assert set(SHORT) <= set(encoded)
    assert all(text in " ".join(SHORT) for text in encoded)
    found = copy.search("a telescope for watching the stars", top=3).query("kind == 'document'")
    assert {[*LABELS, *FIRST_FOUR * 3][int(name[1:])] for name in found.id} == {"astronomy"}


def test_a_refresh_finds_a_subject_whose_words_were_never_taught_and_caches_no_students_vector(copy, no_cached_vectors):
    new = articles(["music"] * 20, 100)
    copy.refresh([*records(new, "new"), {"id": "r0", "text": articles(["cooking"], 200)[0]}])
    topics = copy.documents.set_index("id").topic
    assert set(topics.filter(like="new")) == {4}
    assert set(copy.topics.set_index("topic").keywords[4][:3]) <= set(SUBJECTS["music"].split())
    teacher = SentenceEncoder(variant="int8")
    replaced = LONG[0].split(". ")[0] + "."
    assert CachedEncoder(teacher).encode([replaced]) == pytest.approx(teacher.encode([replaced]), abs=1e-3)


def test_erasing_reaches_the_table_and_moves_nothing(copy):
    own_tokens = SentenceEncoder().tokenizer.encode("giraffe", add_special_tokens=False).ids
    assert np.isin(own_tokens, table_of(copy).tokens).all()
    before = copy.assign(LONG)
    copy.edit(forget=["secret0", "secret1"])
    (stored,) = copy.path.glob("models/student-*")
    assert not np.isin(own_tokens, TokenTable.load(stored).tokens).any()
    assert copy.assign(LONG).equals(before)


def test_a_lost_table_is_taught_again(copy, cli):
    (stored,) = copy.path.glob("models/student-*")
    content = stored.read_bytes()
    stored.unlink()
    cli("check", copy.path, "--repair")
    assert stored.read_bytes() == content


@pytest.mark.parametrize(
    ("texts", "settings", "device", "has_student"),
    [
        (LONG, {}, "cpu", True),
        (LONG, {}, "cuda:0", False),
        (LONG, {"embed.student": "none"}, "cpu", False),
        (LONG, {"sentiment.opinions": True}, "cpu", False),
        (LONG[:8], {}, "cpu", False),
        (corpus(100)[0], {}, "cpu", False),
        (SHORT, {"preset": "fast"}, "cuda:0", True),
    ],
)
def test_the_choice(tmp_path, monkeypatch, texts, settings, device, has_student):
    class DecidedError(Exception):
        pass

    def stop(folder, config, resolved, encoder):
        raise DecidedError(resolved.student)

    monkeypatch.setattr(auto_settings, "choose_devices", lambda wanted: [device])
    monkeypatch.setattr(auto_settings, "store_student", lambda *arguments: "taught")
    monkeypatch.setattr("topicflow.pipeline.preparation.preparation_stages", stop)
    with pytest.raises(DecidedError, match="taught" if has_student else "None"):
        topicflow.run(texts, tmp_path / "project", settings=settings)
