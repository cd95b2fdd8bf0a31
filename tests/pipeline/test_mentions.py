"""Mentions: every subject of an answer, and that they stay right as a project changes."""

import random
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from planted import FIRST_FOUR, corpus, long_document, records

import topicflow
from topicflow.support.files import text_key

pytestmark = pytest.mark.download

REMARKS = {
    "driver": ("{} driver was {}", "rude polite friendly grumpy courteous impatient"),
    "phone": ("{} phone line was {}", "busy engaged unanswered dead crackly silent"),
    "food": ("{} sandwich was {}", "stale tasty fresh soggy delicious salty"),
    "price": ("{} ticket price was {}", "high low fair steep cheap expensive"),
    "toilet": ("{} toilet was {}", "dirty clean smelly blocked spotless flooded"),
}
SUBJECTS = list(REMARKS)[:4]
TWO = "The driver was very rude and the phone line was busy"


def remark(subject, rng):
    frame, verdicts = REMARKS[subject]
    degree = rng.choice(["", "very ", "so ", "quite ", "always "])
    return frame.format(rng.choice(["the", "our", "my", "your"]), degree + rng.choice(verdicts.split()))


def answers(count, seed=0):
    """Answers that speak of two subjects each, and those subjects."""
    rng = random.Random(seed)
    subjects = [rng.sample(SUBJECTS, 2) for _ in range(count)]
    joints = [", but ", " and ", "; "]
    return [rng.choice(joints).join(remark(it, rng) for it in pair).capitalize() for pair in subjects], subjects


def topics_by_id(project):
    return project.mentions.groupby("id").topic.agg(list).to_dict()


def topic_of(project, subject):
    return project.assign([remark(subject, random.Random(0))]).topic[0]


@pytest.fixture(scope="module")
def fitted_survey(tmp_path_factory):
    rows = [*records(answers(80)[0]), *records([TWO, "Thank you very much!", "n/a", ""], "extra")]
    return topicflow.run(rows, tmp_path_factory.mktemp("survey") / "out", topics=4, segment=False)


@pytest.fixture
def survey(fitted_survey, tmp_path):
    return topicflow.load(shutil.copytree(fitted_survey.path, tmp_path / "survey"))


@pytest.fixture(scope="module")
def ids(fitted_survey):
    """Each subject's topic."""
    return {subject: topic_of(fitted_survey, subject) for subject in SUBJECTS}


def expected(ids, count=80, seed=0, prefix="r"):
    return {f"{prefix}{n}": [ids[it] for it in pair] for n, pair in enumerate(answers(count, seed)[1])}


def share_right(project, wanted):
    found = topics_by_id(project)
    return np.mean([found.get(document_id) == topics for document_id, topics in wanted.items()])


def test_topics_are_fitted_on_clauses_where_answers_hold_several_subjects(fitted_survey, ids):
    assert fitted_survey.info["resolved"]["unit"] == "clause"
    assert len(set(ids.values())) == 4
    assert share_right(fitted_survey, expected(ids)) >= 0.95


def test_a_mention_has_its_words_and_a_greeting_has_none(fitted_survey, ids, cli):
    rows = [row for row in cli("export", fitted_survey.path, "mentions", "--with-text").rows if "extra" in row["id"]]
    assert [(row["id"], row["topic"], TWO[row["start"] : row["end"]], row["text"]) for row in rows] == [
        ("extra0", ids["driver"], "The driver was very rude", "The driver was very rude"),
        ("extra0", ids["phone"], "the phone line was busy", "the phone line was busy"),
    ]


def test_the_main_topic_is_a_mention_and_the_same_everywhere(fitted_survey):
    documents = fitted_survey.documents[:80]
    mentioned = topics_by_id(fitted_survey)
    assert all(
        topic in mentioned[document_id] for document_id, topic in zip(documents.id, documents.topic, strict=True)
    )
    texts = answers(80)[0]
    assert fitted_survey.assign(texts).topic.tolist() == documents.topic.tolist()
    assert fitted_survey.model.predict(texts).tolist() == documents.topic.tolist()
    assert fitted_survey.segments.topic[:80].tolist() == documents.topic.tolist()


def test_a_move_takes_the_main_subject_and_leaves_the_other(survey, ids):
    before = topics_by_id(survey)
    main = survey.documents.set_index("id").topic["extra0"]
    survey.move(["extra0", "extra1"], ids["food"])
    moved = [ids["food"] if topic == main else topic for topic in before["extra0"]]
    assert topics_by_id(survey) == before | {"extra0": moved, "extra1": [ids["food"]]}
    survey.unmove(["extra0", "extra1"])
    assert topics_by_id(survey) == before


def test_a_merge_leaves_one_mention_and_ignoring_keeps_it(survey, ids):
    survey.edit(merge=[[ids["driver"], ids["phone"]]], ignore=ids["food"])
    merged = topics_by_id(survey)["extra0"]
    assert len(merged) == 1
    assert set(survey.mentions.topic) == {*merged, ids["food"], ids["price"]}


def test_a_split_shares_out_a_topics_mentions_and_no_others(survey, ids):
    before = topics_by_id(survey)
    survey.split(ids["food"], 2)
    after = topics_by_id(survey)
    assert {ids["food"], 4} <= set(survey.mentions.topic)
    assert {key: [ids["food"] if topic == 4 else topic for topic in topics] for key, topics in after.items()} == before


def test_a_retired_topic_has_no_mentions(survey, ids):
    before = topics_by_id(survey)
    survey.retire(ids["food"])
    after = topics_by_id(survey)
    assert ids["food"] not in set(survey.mentions.topic)
    assert all(after[key] == [it for it in topics if it != ids["food"]] for key, topics in before.items() if topics[1:])


def test_a_new_topic_takes_only_its_own_clauses(survey, ids):
    rng = random.Random(1)
    texts = [f"{remark('driver', rng)}, but {remark('toilet', rng)}" for _ in range(12)]
    survey.refresh(records(texts, "new"), settings={"refresh.births": False})
    survey.new_topic("Toilets", search="toilet")
    assert share_right(survey, {f"new{n}": [ids["driver"], 4] for n in range(12)}) >= 0.9


def test_a_refresh_and_a_refit_keep_mentions(survey, ids):
    before = topics_by_id(survey)
    survey.refresh(records(answers(20, seed=1)[0], "new"))
    assert before.items() <= topics_by_id(survey).items()
    wanted = expected(ids) | expected(ids, 20, 1, "new")
    assert share_right(survey, wanted) >= 0.95
    survey.refresh(refit=True)
    assert share_right(survey, wanted) >= 0.95


def test_erasing_takes_a_documents_mentions_and_its_clauses_vectors(survey, cache):
    clause = "the sandwich smelled of paraffin"
    survey.refresh(records([f"The driver was kind, but {clause}"], "secret"))
    before = topics_by_id(survey)

    def is_cached():
        for path in (cache / "vectors").glob("*.sqlite"):
            with closing(sqlite3.connect(path)) as database:
                if database.execute("SELECT 1 FROM vectors WHERE key = ?", [text_key(clause)]).fetchall():
                    return True
        return False

    assert is_cached()
    survey.forget("secret0")
    assert not is_cached()
    assert topics_by_id(survey) == {key: topics for key, topics in before.items() if key != "secret0"}


def test_a_repair_finds_the_same_mentions(survey, cli):
    before = survey.mentions
    shutil.rmtree(survey.path / "shards" / "clauses")
    shutil.rmtree(survey.path / "shards" / "assign")
    assert cli("check", survey.path, "--repair").status == 0
    assert topicflow.load(survey.path).mentions.equals(before)


def test_a_text_of_two_subjects_has_both_among_texts_of_one(project, no_cached_vectors, encoded):
    assert project.info["resolved"]["unit"] == "document"
    assert topics_by_id(project) == {row.id: [row.topic] for row in project.documents.itertuples()}
    parts = ["The striker scored a penalty goal", "the telescope showed a comet and a nebula"]
    long_text, changes = long_document(FIRST_FOUR[:2], 20, seed=5)
    project.refresh(records([", but ".join(parts), long_text], "new"))
    assert topics_by_id(project)["new0"] == project.assign(parts).topic.tolist()

    first, second = project.table("mentions", with_text=True).query("id == 'new1'").itertuples()
    assert first.end <= changes[0] <= second.start
    assert "." not in first.text + second.text
    assert sum(first.text in text for text in encoded) == 1, "A long document's sentences are embedded once."


@pytest.mark.parametrize("kind", ["lexical", "own vectors"])
def test_a_project_with_no_encoder_has_mentions(kind):
    texts, labels = corpus(15)
    texts[0] = "The recipe needs flour and butter, but the referee gave the striker a penalty"
    options = {"model": "nmf"} if kind == "lexical" else {"embeddings": np.eye(4)[[*map(FIRST_FOUR.index, labels)]]}
    project = topicflow.run(records(texts), topics=4, segment=False, **options)
    wanted = {row.id: [row.topic] for row in project.documents.itertuples()}
    if kind == "lexical":
        wanted["r0"] = wanted["r4"] + wanted["r1"]
    assert topics_by_id(project) == wanted


def test_an_answer_that_two_subjects_share_evenly_is_not_confident(fitted_survey):
    alone, shared = fitted_survey.assign(["The driver was very rude", TWO]).confident
    assert alone
    assert not shared


def test_a_topics_terms_come_from_its_clauses_and_not_from_whole_answers(fitted_survey, ids):
    terms = set(fitted_survey.table("terms").query(f"topic == {ids['driver']}").term)
    assert "rude" in terms
    assert terms.isdisjoint({"sandwich", "ticket"})
