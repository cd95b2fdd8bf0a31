"""A project that someone else made uses nothing outside its folder until this user gives or approves it."""

import json
import shutil

import pytest
from planted import corpus, records

import topicflow
from topicflow import ApprovalError
from topicflow.approvals import ledger
from topicflow.approvals.references import Reference
from topicflow.config import build_config
from topicflow.store.folder import ProjectFolder

LEXICAL = {"model": "nmf", "topics": 4, "segment": False}


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def later_rows():
    return records(corpus(2, seed=8)[0], "later")


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    """A project whose source has since gained rows."""
    source = tmp_path_factory.mktemp("sender") / "rows.jsonl"
    write_rows(source, records(corpus()[0]))
    project = topicflow.run(source, source.with_name("project"), **LEXICAL)
    write_rows(source, later_rows())
    return project.path, source


@pytest.fixture
def received(sent, tmp_path, monkeypatch):
    """A function that gives a copy of that project, with other stored settings, to a user who has approved nothing."""
    monkeypatch.setenv("TOPICFLOW_CONFIG", str(tmp_path / "config"))

    def receive(settings=None):
        folder = ProjectFolder(shutil.copytree(sent[0], tmp_path / "received"))
        manifest = folder.current()
        manifest.config = build_config(manifest.config, settings).model_dump(mode="json")
        folder.versions.write(manifest)
        return topicflow.load(folder.path)

    return receive


def naming_by(server):
    return {"describe.names": "llm", "llm.endpoint": server.settings["endpoint"], "llm.model": "m"}


def test_the_user_who_gave_a_source_refreshes_a_copy_with_no_step(sent, tmp_path):
    assert topicflow.load(shutil.copytree(sent[0], tmp_path / "copy")).refresh()["added"] == len(later_rows())


def test_a_stored_source_is_read_only_once_approved(received, sent, cli):
    project = received()
    refused = cli("refresh", project.path)
    assert refused.status == 2
    assert str(sent[1]) in refused.err
    assert "topicflow approve" in refused.err
    assert cli("approve", project.path, "--json").rows == [
        {"kind": "source", "value": str(sent[1]), "state": "waiting"}
    ]
    assert cli("approve", project.path, "--all", "--json").rows[0]["state"] == "allowed"
    assert project.refresh()["added"] == len(later_rows())


def test_other_input_does_not_approve_the_stored_source(received, tmp_path):
    project = received()
    write_rows(tmp_path / "mine.jsonl", records(corpus(1, seed=3)[0], "mine"))
    project.refresh(tmp_path / "mine.jsonl")
    with pytest.raises(ApprovalError) as refusal:
        project.refresh()
    assert "mine.jsonl" not in str(refusal.value)


def test_a_stored_endpoint_gets_nothing_until_the_user_gives_it(received, server):
    project = received(naming_by(server))
    with pytest.raises(ApprovalError, match=server.settings["endpoint"]):
        project.refresh([], refit=True)
    with pytest.raises(ApprovalError, match=server.settings["endpoint"]):
        project.score("ctc-rating")
    assert server.bodies == []
    project.refresh([], refit=True, settings={"llm.endpoint": server.settings["endpoint"]})
    assert server.bodies


def test_a_refresh_that_needs_no_endpoint_goes_on_and_names_it(received, server):
    summary = received(naming_by(server) | {"describe.names": "keywords"}).refresh(later_rows())
    assert summary["added"] == len(later_rows())
    assert any(server.settings["endpoint"] in notice for notice in summary["notices"])


def test_a_stored_package_is_not_imported_and_one_message_names_all_that_wait(received, sent, tmp_path, monkeypatch):
    (tmp_path / "planted_package.py").write_text("raise AssertionError('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    stored = {"text.spacy_model": "planted_package", "cluster.address": "auto", "llm.model": str(tmp_path)}
    with pytest.raises(ApprovalError) as refusal:
        received(stored).assign(["some text"])
    for value in [*stored.values(), str(sent[1])]:
        assert repr(value) in str(refusal.value)


def test_a_stored_cluster_is_not_dialled(received, monkeypatch):
    monkeypatch.setattr("topicflow.pipeline.executors.ray.connected", lambda address: pytest.fail("dialled"))
    with pytest.raises(ApprovalError, match="cluster 'auto'"):
        received({"cluster.address": "auto"}).refresh(later_rows())


def test_reading_needs_no_approval(received, server, tmp_path):
    project = received(naming_by(server) | {"text.spacy_model": "planted_package"})
    project.export("documents", tmp_path / "documents.csv")
    assert len(project.topics) == 4
    assert not ledger.path().exists()


@pytest.mark.parametrize("by_value", [False, True])
def test_the_variable_approves_without_being_remembered(received, sent, monkeypatch, by_value):
    project = received()
    monkeypatch.setenv("TOPICFLOW_APPROVE", "something else")
    with pytest.raises(ApprovalError):
        project.refresh()
    monkeypatch.setenv("TOPICFLOW_APPROVE", f"other\n{sent[1]}" if by_value else "all")
    assert project.refresh()["changed"]
    assert ledger.read() == set()


def test_one_value_is_approved_alone_and_an_unknown_one_is_refused(received, sent):
    project = received({"cluster.address": "auto"})
    states = {row["value"]: row["state"] for row in topicflow.approve(project.path, "auto")}
    assert states == {"auto": "allowed", str(sent[1]): "waiting"}
    with pytest.raises(topicflow.ConfigError, match="does not name"):
        topicflow.approve(project.path, "elsewhere")


def test_a_folder_that_takes_a_default_models_name_waits(received, tmp_path, monkeypatch):
    project = received()
    (tmp_path / "distilbert/distilbert-base-uncased").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ApprovalError, match="distilbert"):
        project.assign(["some text"])


def test_a_damaged_line_loses_only_its_own_approval(tmp_path, monkeypatch):
    monkeypatch.setenv("TOPICFLOW_CONFIG", str(tmp_path))
    ledger.path().write_text('{"kind": "cluster", "value": "a"}\n[]\n{"kind": "clus')
    ledger.add([Reference("cluster", "b")])
    assert ledger.read() == {Reference("cluster", "a"), Reference("cluster", "b")}


def test_a_run_works_where_the_config_folder_cannot_be_made(sent, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TOPICFLOW_CONFIG", str(tmp_path / "file/config"))
    project = topicflow.run(sent[1], **LEXICAL)
    assert any("TOPICFLOW_CONFIG" in notice for notice in project.info["notices"])
    assert project.refresh()["changed"] is False
