"""Splits, moves, ignored topics, new topics, learning and undo, on planted subjects."""

import json
import shutil

import pyarrow.parquet as pq
import pytest
from planted import FIRST_FOUR, corpus, records
from sklearn.metrics import adjusted_rand_score

import topicflow
from topicflow.errors import ConfigError

pytestmark = pytest.mark.download

TEXTS, SUBJECTS = corpus()
QUICK = {"describe.names": "keywords"}


def topic_of(project):
    return dict(zip(project.documents["id"], project.documents["topic"], strict=True))


def ids_of(subject):
    return [f"r{row}" for row, label in enumerate(SUBJECTS) if label == subject]


def topics_by_subject(project):
    topics = topic_of(project)
    return [{topics[document] for document in ids_of(subject)} for subject in FIRST_FOUR]


def assert_one_topic_per_subject(project):
    found = topics_by_subject(project)
    assert [len(topics) for topics in found] == [1, 1, 1, 1]
    assert len(set.union(*found)) == 4


@pytest.fixture(scope="module")
def three_topics(tmp_path_factory):
    return topicflow.run(records(TEXTS), tmp_path_factory.mktemp("mixed") / "project", topics=3, settings=QUICK)


@pytest.fixture
def mixed(three_topics, tmp_path):
    """A project whose topic 0 holds two subjects."""
    return topicflow.load(shutil.copytree(three_topics.path, tmp_path / "mixed"))


@pytest.mark.slow
def test_a_split_parts_two_subjects_moves_nothing_else_and_survives_a_refit(mixed):
    before = mixed.documents
    summary = mixed.edit(split={0: 2})
    after = mixed.documents
    assert summary["flows"] == [{"from": 0, "to": 3, "documents": 30}]
    others = before["topic"] != 0
    assert after[others][["topic", "confident"]].equals(before[others][["topic", "confident"]])
    assert_one_topic_per_subject(mixed)
    assert mixed.topics["name"].is_unique
    assert mixed.topics["theme"][0] == mixed.topics["theme"][3]
    assert mixed.assign(TEXTS)["topic"].tolist() == after["topic"].tolist()

    for _ in range(2):
        mixed.refresh(refit=True)
        assert mixed.documents["topic"].tolist() == after["topic"].tolist()


@pytest.mark.slow
def test_four_parts_of_one_topic_survive_a_refit(tmp_path):
    project = topicflow.run(records(TEXTS), tmp_path / "one", topics=1, settings=QUICK)
    project.edit(split={0: 4})
    before = project.documents["topic"]
    assert adjusted_rand_score(SUBJECTS, before) > 0.9
    project.refresh(refit=True)
    assert (project.documents["topic"] == before).mean() > 0.95
    assert len(project.topics) == 4


@pytest.mark.slow
def test_a_split_without_a_number_gives_the_subtopics(tmp_path):
    project = topicflow.run(records(TEXTS), tmp_path / "one", topics=1, settings=QUICK)
    subtopics = project.documents["subtopic"]
    project.edit(split=[0])
    after = project.documents
    assert after["subtopic"].equals(subtopics)
    assert len(set(zip(after["topic"], subtopics, strict=True))) == len(project.topics) == subtopics.nunique() > 1


@pytest.mark.slow
def test_a_move_holds_for_its_text_through_merges_and_refits_until_taken_back(project):
    before = topic_of(project)
    project.edit(move={"r0": before["r1"]})
    assert topic_of(project) == before | {"r0": before["r1"]}
    assert project.assign([f" {TEXTS[0]}\n"])["topic"].tolist() == [before["r1"]]

    project.refresh([{"id": "copy", "text": TEXTS[0]}], refit=True)
    assert topic_of(project)["copy"] == topic_of(project)["r0"] == before["r1"]
    project.edit(merge=[[before["r2"], before["r1"]]])
    assert topic_of(project)["r0"] == before["r2"]
    project.edit(unmove="copy")
    assert topic_of(project)["r0"] == topic_of(project)["r4"] == before["r0"]


def test_a_refresh_says_when_a_changed_text_has_undone_a_move(project):
    before = topic_of(project)
    project.edit(move={"r0": before["r1"], "r4": before["r1"]})
    changed = [{"id": "r0", "text": f"{TEXTS[0]} Thanks."}, {"id": "r4", "text": TEXTS[4], "desk": "b"}]
    (notice,) = project.refresh(changed)["notices"]
    assert notice.startswith("1 document(s) that you had moved")
    assert topic_of(project) == before | {"r4": before["r1"]}


@pytest.mark.slow
def test_an_ignored_topic_keeps_its_texts_and_is_in_no_total(tmp_path):
    project = topicflow.run(records(TEXTS, date="2024-03-04"), tmp_path / "dated", topics=4, settings=QUICK)
    junk = topic_of(project)["r0"]
    project.edit(ignore=[junk])
    trends = project.table("trends")
    assert junk not in set(trends["topic"])
    assert set(trends["total"]) == {90}
    assert trends["share"].sum() == pytest.approx(1, abs=1e-3)

    summary = project.refresh(records(corpus(40, ["cooking"], seed=1)[0], "new", date="2024-03-05"))
    assert not summary["changes"]
    project.refresh(refit=True, settings={"model.topics": 2})
    assert project.topics.query("ignored")[["topic", "size"]].values.tolist() == [[junk, 70]]
    project.edit(unignore=[junk])
    assert not project.topics["ignored"].any()


@pytest.mark.parametrize("source", ["documents", "search"])
@pytest.mark.slow
def test_a_new_topic_gathers_its_subject_and_survives_a_refit(mixed, source):
    before = topic_of(mixed)
    subject = next(subject for subject in FIRST_FOUR if before[ids_of(subject)[0]] == 0)
    given = ids_of(subject)[:3] if source == "documents" else {"banking": "finance"}.get(subject, subject)
    mixed.edit(new_topic="Mine", **{source: given})
    after = topic_of(mixed)
    moved = {document for document in before if before[document] != after[document]}
    assert moved <= set(ids_of(subject))
    assert len(moved) >= 27
    assert {after[document] for document in moved} == {3}

    mixed.refresh(refit=True)
    assert mixed.topics.set_index("topic")["name"][3] == "Mine"
    assert {topic_of(mixed)[document] for document in moved} == {3}


def test_an_exact_topic_has_only_its_documents_even_after_a_refit(project):
    before = topic_of(project)
    project.edit(new_topic="", documents=["r0", "r1"], exact=True)
    assert topic_of(project) == before | {"r0": 4, "r1": 4}
    assert project.topics["name"][4]
    project.refresh(refit=True)
    assert topic_of(project) == before | {"r0": 4, "r1": 4}


@pytest.mark.slow
def test_like_texts_follow_the_moves_only_when_asked_and_as_previewed(mixed, cli):
    before = topic_of(mixed)
    strays, kept = [subject for subject in FIRST_FOUR if before[ids_of(subject)[0]] == 0]
    mixed.edit(move=dict.fromkeys(ids_of(strays)[:4], 1) | dict.fromkeys(ids_of(kept)[:2], 0))
    files = sorted(mixed.path.rglob("*"))
    preview = mixed.edit(learn=True, dry_run=True)
    assert "26 of 120 documents would move" in cli("edit", mixed.path, "--learn").out
    assert sorted(mixed.path.rglob("*")) == files

    assert mixed.edit(learn=True)["flows"] == preview["flows"]
    expected = before | dict.fromkeys(ids_of(strays), 1)
    assert topic_of(mixed) == expected
    assert set(mixed.assign(corpus(5, [strays], seed=2)[0])["topic"]) == {1}
    mixed.refresh(refit=True)
    assert topic_of(mixed) == expected


@pytest.mark.slow
def test_undo_steps_back_through_edits_and_stops_at_a_refresh(project):
    project.refresh([{"id": "new", "text": TEXTS[0] + " Salt."}])
    states = []
    for edit in {"move": {"r0": topic_of(project)["r1"]}}, {"ignore": [0]}, {"split": {1: 2}}:
        states.append((project.documents, project.topics))
        project.edit(**edit)
    for documents, topics in reversed(states):
        project.edit(undo=True)
        assert project.documents.equals(documents)
        assert project.topics.equals(topics)
    with pytest.raises(ConfigError, match="no edit to undo"):
        project.edit(undo=True)


def test_erasing_a_moved_document_leaves_no_record_of_it(project):
    project.edit(move={"r0": topic_of(project)["r1"], "r2": topic_of(project)["r2"]}, learn=True)
    project.edit(forget="r0")
    moved, taught = (
        {row for file in project.path.glob(f"tables/{kind}-*") for row in pq.read_table(file)["id"].to_pylist()}
        for kind in ("moved-texts", "lessons")
    )
    assert taught == {"r2"}
    assert "r2" in moved
    assert "r0" not in moved
    with pytest.raises(ConfigError, match="cannot be undone"):
        project.edit(undo=True)


def test_the_documents_worth_checking_cover_the_subjects_and_skip_answered_ones(mixed, cli):
    first = mixed.review(8)
    assert {SUBJECTS[int(document[1:])] for document in first["id"]} == set(FIRST_FOUR)
    mixed.edit(move=first.set_index("id")["topic"])
    assert set(mixed.review(8)["id"]).isdisjoint(first["id"])
    rows = cli("review", mixed.path, "--topic", 1, "--count", 3, "--json").rows
    assert [row["topic"] for row in rows] == [1, 1, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--split", "0=1"], "2 or more"),
        (["--split", "0=20"], "too few for 20 parts"),
        (["--split", "9"], "no live topic 9"),
        (["--move", "r0"], "Topics are given by id"),
        (["--move", "nobody=1"], "no document 'nobody'"),
        (["--move", "r0=1", "--move", "r0=2"], "two topics"),
        (["--move", "r0=1", "--retire", "1"], "no live topic 1"),
        (["--unmove", "r0"], "has not been moved"),
        ([f"--ignore={topic}" for topic in range(4)], "Every topic would be ignored"),
        (["--new-topic", "Mine"], "needs texts"),
        (["--search", "oven"], "--new-topic"),
        (["--learn", "--yes"], "no moves to learn from"),
        (["--undo", "--ignore", "0"], "command of its own"),
    ],
)
def test_a_bad_edit_is_explained_and_changes_nothing(fitted, cli, arguments, message):
    outcome = cli("edit", fitted.path, *arguments)
    assert outcome.status == 2
    assert message in outcome.err
    assert json.loads(cli("history", fitted.path, "--json").out)["version"] == 1


def test_a_small_topic_splits_and_its_moved_documents_go_to_their_parts(project):
    documents = [*ids_of("cooking")[:4], *ids_of("banking")[:3]]
    project.edit(new_topic="Mine", documents=documents, exact=True)
    project.edit(split={4: 2})
    assert [topic_of(project)[document] for document in documents] == [4, 4, 4, 4, 5, 5, 5]
    assert project.topics["name"][4] == "Mine"


@pytest.fixture(scope="module")
def lexical_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lexical") / "project"
    return topicflow.run(records(TEXTS), folder, model="nmf", topics=4, segment=False, settings=QUICK).path


@pytest.fixture
def lexical(lexical_folder, tmp_path):
    return topicflow.load(shutil.copytree(lexical_folder, tmp_path / "lexical"))


def test_the_methods_edit_topics(lexical):
    sizes = lexical.topics.set_index("topic")["size"]
    lexical.rename(3, "Refunds")
    lexical.ignore(0)
    assert lexical.topics["ignored"].tolist() == [True, False, False, False]
    lexical.unignore([0])
    assert not lexical.topics["ignored"].any()
    assert lexical.merge([1, 2])["flows"] == [{"from": 2, "to": 1, "documents": sizes[2]}]
    lexical.split(1, parts=2)
    assert_one_topic_per_subject(lexical)
    lexical.retire(0)
    assert lexical.topics["topic"].tolist() == [1, 3, 4]
    lexical.undo()
    assert lexical.topics["topic"].tolist() == [0, 1, 3, 4]
    lexical.name_afresh()
    assert lexical.topics.set_index("topic")["name"][3] == "Refunds"


def test_the_methods_edit_documents(lexical, tmp_path):
    first, second, third, fourth = ids_of("cooking")[:4]
    home = topic_of(lexical)[first]
    other = (home + 1) % 4
    assert lexical.move([first, second], other)["flows"] == [{"from": home, "to": other, "documents": 2}]
    assert lexical.unmove(second)["flows"] == [{"from": other, "to": home, "documents": 1}]
    assert lexical.learn()["changed"]
    lexical.new_topic("Mine", documents=third, exact=True)
    (tmp_path / "edits.csv").write_text(f"id,topic_name\n{fourth},Mine\n")
    lexical.import_edits(tmp_path / "edits.csv")
    assert [topic_of(lexical)[document] for document in (first, third, fourth)] == [other, 4, 4]
    lexical.forget(first)
    assert first not in topic_of(lexical)


def test_a_methods_dry_run_changes_nothing(lexical, tmp_path):
    lexical.move("r0", (topic_of(lexical)["r0"] + 1) % 4)
    (tmp_path / "edits.csv").write_text("topic,name\n1,Mine\n")
    previews = [
        lexical.rename(0, "Mine", dry_run=True),
        lexical.merge([0, 1], dry_run=True),
        lexical.split(0, dry_run=True),
        lexical.retire(0, dry_run=True),
        lexical.ignore(0, dry_run=True),
        lexical.unignore(0, dry_run=True),
        lexical.move("r1", 0, dry_run=True),
        lexical.unmove("r0", dry_run=True),
        lexical.new_topic(documents="r1", exact=True, dry_run=True),
        lexical.learn(dry_run=True),
        lexical.import_edits(tmp_path / "edits.csv", dry_run=True),
    ]
    assert all(preview["dry_run"] and not preview["changed"] for preview in previews)
    assert topicflow.load(lexical.path).info["version"] == 2


def test_several_edits_make_one_version_in_their_own_order(lexical):
    lexical.move("r0", 3)
    summary = lexical.edit(rename={1: "Mine"}, retire=[0], merge=[[2, 3], [1, 3]], ignore=[])
    assert [change["change"] for change in summary["changes"]] == ["merged", "merged", "retired", "renamed"]
    assert summary["version"] == 3
    assert set(lexical.documents["topic_name"]) == {"Mine"}
    assert lexical.unmove("r0")["changes"][0]["topic"] == 1


def test_a_misspelt_edit_is_refused(lexical):
    with pytest.raises(TypeError, match="renam"):
        lexical.edit(renam={0: "Mine"})
