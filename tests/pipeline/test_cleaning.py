"""Cleaning as a user meets it: wrapped text, junk and personal data, through a project's life."""

import json
import random
import shutil
import zipfile
from pathlib import Path

import pytest
from planted import corpus, long_document, records
from sklearn.metrics import adjusted_mutual_info_score

import topicflow
from topicflow.store.folder import ProjectFolder

pytestmark = [pytest.mark.download, pytest.mark.slow]

TEXTS, LABELS = corpus()
FOOTER = "Skickat från min telefon"
ADDRESS = "ann.lee@example.org"
NON_ANSWERS = ["n/a"] * 8 + ["None."] * 5 + ["idk"] * 2


def wrapped(text):
    return f"<p>Hi team,</p><p>{text}</p><p>Regards,<br>Ann Lee<br>{ADDRESS}</p><p>{FOOTER}</p>"


def notices(first, count):
    return [f"Invoice {number} is attached to ticket {number + 7}." for number in range(first, first + count)]


MESSY = [wrapped(text) if row % 3 == 0 else text for row, text in enumerate(TEXTS)]
ALL = [*MESSY, *NON_ANSWERS, *notices(100, 200), ADDRESS]


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    return topicflow.run(records(ALL, sender=ADDRESS), tmp_path_factory.mktemp("messy") / "project", topics=6)


@pytest.fixture
def copy(messy, tmp_path):
    return topicflow.load(shutil.copytree(messy.path, tmp_path / "project"))


def test_topics_follow_the_subjects_and_junk_has_two_of_them(messy):
    assert adjusted_mutual_info_score(LABELS, messy.documents.topic[: len(TEXTS)]) > 0.95
    topics = messy.topics.set_index("name")
    assert len(topics) == 6
    assert list(topics.keywords["Non-answers"]) == ["n/a", "none", "idk"]
    assert topics["size"]["Invoice is attached to ticket"] == 200
    assert not {"regards", "ann", "telefon", "example"} & {word.lower() for words in topics.keywords for word in words}
    assert messy.table("documents", with_text=True).text.tolist() == ALL


def test_what_was_hidden_can_be_seen(messy, cli):
    assert messy.table("boilerplate").text.tolist() == [FOOTER]
    hidden = messy.table("hidden")
    assert all(ALL[int(row.id[1:])][row.start : row.end] == row.text for row in hidden.itertuples())
    assert messy._summary()["hidden"] == dict.fromkeys(["html", "greetings", "signatures", "boilerplate"], 40) | {
        "kept": 1
    }
    assert messy.explain_cleaning(id="r0")["clean_text"] == TEXTS[0]
    assert f"⟦boilerplate: {FOOTER}⟧" in cli("explain", "cleaning", messy.path, "--id", "r0").out


def test_a_text_has_one_topic_in_the_run_in_a_batch_alone_and_in_any_order(messy):
    expected = messy.documents.topic.tolist()
    assert messy.assign(ALL).topic.tolist() == expected
    assert [messy.assign([ALL[row]]).topic[0] for row in (0, 125, 200)] == [expected[row] for row in (0, 125, 200)]
    shuffled = topicflow.run(random.Random(0).sample(records(ALL), len(ALL)), topics=6)
    assert shuffled.documents.set_index("id").topic[messy.documents.id].tolist() == expected


def test_the_encoder_reads_a_new_text_without_its_wrapping(messy, encoded):
    messy.assign([wrapped("A quite new comet."), "A new  planet\nwith rings."])
    assert sorted(encoded) == ["A new  planet\nwith rings.", "A quite new comet."]


def test_junk_keeps_its_topics_through_a_refresh_and_a_refit(copy):
    before = copy.topics.set_index("topic")
    summary = copy.refresh(records([*notices(900, 80), "No comment"], "later"))
    assert [change["change"] for change in summary["changes"]] == ["surging"]
    assert copy.refresh(refit=True, settings={"seed": 1})["moved"] == 0
    after = copy.topics.set_index("topic")
    assert after.name.tolist() == before.name.tolist()
    assert sorted(after["size"] - before["size"]) == [0, 0, 0, 0, 1, 80]


def test_a_flood_that_is_like_other_texts_joins_their_topic():
    flood = ["The planet and the comet with a telescope for the galaxy."] * 300
    project = topicflow.run([*TEXTS, *flood], topics=4)
    assert project.documents.topic.iloc[-1] == project.documents.topic[LABELS.index("astronomy")]


def test_masking_covers_all_that_is_shown_or_sent(copy, server):
    language_model = {f"llm.{key}": value for key, value in server.settings.items()}
    copy.refresh([], settings={"clean.mask": True, "describe.names": "llm"} | language_model)
    shown = [
        (copy.path / "report.html").read_text("utf-8"),
        (copy.path / "topics.csv").read_text("utf-8"),
        copy.table("documents", with_text=True).to_json(),
        copy.table("segments", with_text=True).to_json(),
        copy.table("hidden").to_json(),
        copy.search(ADDRESS).to_json(),
        json.dumps(copy.explain_cleaning(id="r0")),
        json.dumps(copy.explain(id="r0")),
        json.dumps(server.bodies),
    ]
    assert server.bodies
    assert [position for position, text in enumerate(shown) if "ann.lee" in text] == []
    assert copy.table("documents", with_text=True).text.str.len().tolist() == list(map(len, ALL))


def test_lost_boilerplate_and_a_lost_model_are_repaired(copy):
    manifest = ProjectFolder(copy.path).current()
    before = copy.documents
    (copy.path / manifest.resolved.boilerplate).unlink()
    shutil.rmtree(copy.path / manifest.model)
    topicflow.check(copy.path, repair=True)
    assert topicflow.load(copy.path).assign(ALL).topic.tolist() == before.topic.tolist()


def test_segments_of_a_wrapped_long_text_cover_the_stored_text():
    body, changes = long_document(["cooking", "football"], 25)
    text = wrapped(body)
    project = topicflow.run([*MESSY, text], topics=4)
    segments = project.segments[project.segments.id == project.documents.id.iloc[-1]]
    assert [0, *segments.end] == [*segments.start, len(text)]
    assert text.index(body) + changes[0] in segments.start.tolist()


def test_segment_cleans_only_when_asked(encoded, no_cached_vectors):
    text = wrapped(long_document(["cooking", "music"], 10, seed=7)[0])
    segments = topicflow.segment(text, clean=True)
    assert "".join(segment["text"] for segment in segments) == text
    assert not any("Ann Lee" in piece for piece in encoded)
    topicflow.segment(text)
    assert any("Ann Lee" in piece for piece in encoded)


def test_a_released_project_stays_uncleaned_through_a_refresh_and_a_refit(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures/format-1.zip") as archive:
        archive.extractall(tmp_path)
    project = topicflow.load(tmp_path / "project")
    project.refresh(records([*map(wrapped, TEXTS[:6]), *NON_ANSWERS], "later", date="2024-01-11"), refit=True)
    assert project.table("hidden").empty
    assert "Non-answers" not in set(project.topics.name)
    assert project.explain_cleaning(id="later0")["clean_text"] == wrapped(TEXTS[0])
