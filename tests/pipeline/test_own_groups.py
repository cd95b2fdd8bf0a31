"""Projects whose topics are the user's own groups."""

import pytest
from planted import corpus, long_document, records

import topicflow
from topicflow import ConfigError, InputError

pytestmark = pytest.mark.download

TEXTS, SUBJECTS = corpus()


def grouped(texts, groups, prefix="r"):
    return [row | {"queue": group} for row, group in zip(records(texts, prefix), groups, strict=True)]


def test_a_given_group_holds_and_an_empty_one_is_predicted():
    given = ["football", *SUBJECTS[1:100], *[""] * 20]
    project = topicflow.run(grouped(TEXTS, given), from_column="queue")
    assert project.documents.topic_name.tolist() == ["football", *SUBJECTS[1:]]
    assert project.assign(TEXTS[100:]).topic_name.tolist() == SUBJECTS[100:]
    assert project.assign(grouped(TEXTS[:1], ["banking"])).topic_name.tolist() == ["banking"]
    assert project.topics.keywords.map(len).min() == 10


def test_a_given_group_holds_for_a_long_document():
    text, _ = long_document(["cooking", "astronomy"], length=20)
    project = topicflow.run(grouped([text, *TEXTS], ["banking", *SUBJECTS]), from_column="queue")
    assert project.documents.topic_name[0] == "banking"


def test_a_refresh_adds_a_new_group_and_keeps_the_ids():
    project = topicflow.run(grouped(TEXTS, SUBJECTS), from_column="queue")
    before = dict(zip(project.topics.name, project.topics.topic, strict=True))
    project.refresh(grouped(*corpus(3, ["music"]), "new"))
    after = dict(zip(project.topics.name, project.topics.topic, strict=True))
    assert after == before | {"music": 4}


def test_a_refresh_follows_a_changed_group():
    project = topicflow.run(grouped(TEXTS, SUBJECTS), from_column="queue")
    project.refresh(grouped(TEXTS[:1], ["banking"]))
    assert project.documents.set_index("id").topic_name["r0"] == "banking"


def test_letter_case_and_spaces_make_no_new_group():
    project = topicflow.run(grouped(TEXTS, [" Cooking ", *SUBJECTS[1:]]), from_column="Queue")
    assert sorted(project.topics.name) == sorted(set(SUBJECTS))


def test_what_cannot_be_topics_is_refused():
    with pytest.raises(InputError, match="queue"):
        topicflow.run(grouped(TEXTS, SUBJECTS), from_column="qeue")
    with pytest.raises(InputError, match="one value"):
        topicflow.run(grouped(TEXTS, ["all"] * 120), from_column="queue")
    with pytest.raises(ConfigError, match="Leave out --model, --topics"):
        topicflow.run(grouped(TEXTS, SUBJECTS), from_column="queue", topics=3)
