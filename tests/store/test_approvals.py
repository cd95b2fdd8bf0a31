"""A project that someone else made uses nothing outside its folder until this user gives or approves it."""

import gc
import json
import shlex
import shutil

import pytest
from planted import corpus, records

import topicflow
from topicflow import ApprovalError
from topicflow.config import build_config
from topicflow.models import NMFModel
from topicflow.models.base import TopicModel
from topicflow.store import ledger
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


def waits(path):
    return [row["value"] for row in topicflow.approve(path) if row["state"] == "waiting"]


@pytest.fixture
def own(sent, tmp_path, monkeypatch):
    """The user's own project, of the same source as the one that was sent."""
    monkeypatch.setenv("TOPICFLOW_CONFIG", str(tmp_path / "config"))
    return topicflow.run(sent[1], tmp_path / "own", **LEXICAL | {"topics": 2}).path


def test_an_approval_holds_for_one_project(own, received, sent):
    assert waits(own) == []
    with pytest.raises(ApprovalError, match=sent[1].name):
        received().refresh()


def test_a_rename_a_link_and_new_permissions_need_no_step(own):
    renamed = own.rename(own.with_name("renamed"))
    for path in [renamed, *renamed.rglob("*")]:
        path.chmod(0o750)
    own.symlink_to(renamed)
    assert topicflow.load(renamed).refresh()["changed"] is False
    assert waits(own) == []


def test_a_copy_needs_the_one_command_that_the_error_gives(own, cli):
    copy = shutil.copytree(own, own.with_name("my copy"))
    command = cli("refresh", copy).err.rpartition("once: topicflow ")[2]
    assert cli(*shlex.split(command)).status == 0
    assert cli("refresh", copy).status == 0


def test_a_project_where_a_deleted_one_lay_inherits_nothing_even_with_all_its_files(own, sent):
    returned = shutil.copytree(own, own.with_name("returned"))
    shutil.rmtree(own)
    shutil.copytree(returned, own)
    assert waits(own) == [str(sent[1])]


def test_a_project_that_is_unpacked_over_another_inherits_nothing(own, sent):
    shutil.copytree(sent[0], own, dirs_exist_ok=True)
    assert waits(own) == [str(sent[1])]


def test_approvals_of_no_project_approve_nothing(received, sent, tmp_path):
    (tmp_path / "config").mkdir()
    write_rows(tmp_path / "config/approvals.jsonl", [{"kind": "source", "value": str(sent[1])}])
    assert waits(received().path) == [str(sent[1])]


def test_a_temporary_project_asks_for_nothing_and_leaves_no_approvals(sent, tmp_path, monkeypatch):
    monkeypatch.setenv("TOPICFLOW_CONFIG", str(tmp_path))
    project = topicflow.run(sent[1], **LEXICAL | {"topics": 2})
    assert project.refresh()["changed"] is False
    del project
    gc.collect()
    assert list(ledger.folder().iterdir()) == []


@pytest.fixture(scope="module")
def small_model():
    return NMFModel(n_topics=2).fit(corpus(2)[0])


@pytest.mark.parametrize(
    ("section", "planted"),
    [
        ("params", {"spacy_model": "planted"}),
        ("params", {"encoder": "planted"}),
        ("learned", {"encoder_": {"name": "planted"}}),
    ],
)
def test_a_saved_model_loads_what_it_names_only_once_approved(small_model, tmp_path, monkeypatch, section, planted):
    monkeypatch.setenv("TOPICFLOW_CONFIG", str(tmp_path / "config"))
    folder = tmp_path / "model"
    small_model.save(folder)
    description = json.loads((folder / "model.json").read_text())
    description[section] |= planted
    (folder / "model.json").write_text(json.dumps(description))
    with pytest.raises(ApprovalError, match="'planted'"):
        TopicModel.load(folder)
    topicflow.approve(folder, all=True)
    assert TopicModel.load(folder).top_terms() == small_model.top_terms()


def test_the_users_own_saved_model_loads_from_any_copy_and_approves_no_other(tmp_path, monkeypatch):
    def save_as(user, seed):
        monkeypatch.setenv("TOPICFLOW_CONFIG", str(tmp_path / f"{user}-config"))
        texts = corpus(2, seed=seed)[0]
        model = NMFModel(n_topics=2, spacy_model="my_pipeline").fit(texts, words=[text.split() for text in texts])
        model.save(tmp_path / user)

    save_as("sender", 1)
    save_as("me", 2)
    assert TopicModel.load(shutil.copytree(tmp_path / "me", tmp_path / "copy")).spacy_model == "my_pipeline"
    with pytest.raises(ApprovalError, match="my_pipeline"):
        TopicModel.load(tmp_path / "sender")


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
    assert not ledger.folder().exists()


@pytest.mark.parametrize("by_value", [False, True])
def test_the_variable_approves_without_being_remembered(received, sent, monkeypatch, by_value):
    project = received()
    monkeypatch.setenv("TOPICFLOW_APPROVE", "something else")
    with pytest.raises(ApprovalError):
        project.refresh()
    monkeypatch.setenv("TOPICFLOW_APPROVE", f"other\n{sent[1]}" if by_value else "all")
    assert project.refresh()["changed"]
    assert not ledger.folder().exists()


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


def test_a_damaged_line_loses_only_its_own_approval(received, sent):
    project = received({"cluster.address": "auto"})
    topicflow.approve(project.path, "auto")
    (file,) = ledger.folder().iterdir()
    file.write_text(file.read_text() + '[]\n{"kind": "sou')
    assert waits(project.path) == [str(sent[1])]
    topicflow.approve(project.path, str(sent[1]))
    assert waits(project.path) == []


def test_a_run_works_where_the_config_folder_cannot_be_made(sent, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TOPICFLOW_CONFIG", str(tmp_path / "file/config"))
    project = topicflow.run(sent[1], **LEXICAL)
    assert any("TOPICFLOW_CONFIG" in notice for notice in project.info["notices"])
    assert project.refresh()["changed"] is False
