"""Damage to any stored file is named by `check`, gives no wrong answer in silence, and is survived."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest
from planted import corpus, long_document, records

import topicflow
from topicflow import ProjectError

pytestmark = pytest.mark.download

LATER = records(corpus(2, seed=8)[0], "later")
TEXTS = [*corpus(1, seed=9)[0], long_document(["cooking", "music"])[0]]

# Where `check --repair` must fall back to an earlier version, or give up, since nothing else leads to the file.
NOT_DERIVABLE = ("shards/rows", "tables/gates", "tables/known-added", "versions/")


@pytest.fixture(scope="module")
def aged(fitted, tmp_path_factory):
    """A project with a run, an edit and a birth behind it."""
    project = topicflow.load(shutil.copytree(fitted.path, tmp_path_factory.mktemp("aged") / "project"))
    project.edit(rename={0: "Mine"}, merge=[[1, 2]])
    assert project.refresh(records(corpus(15, ["music"], seed=4)[0], "new"))["topics"] == 4
    return project


@pytest.fixture
def path(aged, tmp_path):
    return shutil.copytree(aged.path, tmp_path / "project")


def answers(path):
    """What each way of reading gives, or the message that it stops with."""
    readings = {name: lambda project, name=name: project.table(name) for name in ("documents", "topics", "scores")}
    readings["moves"] = lambda project: project.table("moves")
    readings["assign"] = lambda project: project.assign(TEXTS)
    readings["search"] = lambda project: project.search("oven")
    try:
        project = topicflow.load(path)
    except ProjectError as error:
        return dict.fromkeys(readings, error)
    results = {}
    for name, read in readings.items():
        try:
            results[name] = read(project).to_json()
        except ProjectError as error:
            results[name] = error
    return results


@pytest.fixture(scope="module")
def right_answers(aged):
    return answers(aged.path)


def one_file_of_each_kind(project):
    names = [*project._manifest.checksums, "topicflow.json", "report.html", "topics.csv"]
    names.append(f"versions/{project.info['version']:06}/manifest.json")
    return sorted({re.sub("[0-9a-f]{32}", "", name): name for name in sorted(names)}.values())


def gone(file, rng):
    file.unlink()


def cut_short(file, rng):
    file.write_bytes(file.read_bytes()[: rng.randrange(file.stat().st_size - 1)])


def zeroed(file, rng):
    data = file.read_bytes()
    start = rng.choice([position for position, byte in enumerate(data) if byte])
    length = min(64, len(data) - start)
    file.write_bytes(data[:start] + bytes(length) + data[start + length :])


HARMS = [gone, cut_short, zeroed]


@pytest.mark.parametrize("harm", HARMS)
def test_check_names_each_kind_of_file(aged, path, harm):
    rng = random.Random(0)
    names = one_file_of_each_kind(aged)
    assert len(names) >= 20
    for name in names:
        harm(path / name, rng)
        found = topicflow.check(path)
        assert (found["whole"], [damage["file"] for damage in found["damage"]]) == (False, [name])
        shutil.copyfile(aged.path / name, path / name)
    assert topicflow.check(path)["whole"]


@pytest.mark.slow
def test_no_command_is_wrong_in_silence_and_repair_gives_the_same_answers(aged, right_answers, tmp_path):
    rng = random.Random(0)
    for number, name in enumerate(one_file_of_each_kind(aged)):
        path = shutil.copytree(aged.path, tmp_path / str(number))
        rng.choice(HARMS)(path / name, rng)
        for reading, answer in answers(path).items():
            assert answer == right_answers[reading] or Path(name).name in str(answer), (name, reading)
        if not name.startswith(NOT_DERIVABLE):
            assert topicflow.check(path, repair=True)["whole"], name
            repaired = answers(path)
            if name.startswith("tables/moves"):
                repaired["moves"] = right_answers["moves"]
            assert repaired == right_answers, name


def test_a_refresh_never_takes_damage_for_content(aged, path):
    name = aged._manifest.tables["known-added"]
    zeroed(path / name, random.Random(0))
    topicflow.load(path).edit(rename={0: "Other"})
    assert [damage["file"] for damage in topicflow.check(path)["damage"]] == [name]
    with pytest.raises(ProjectError, match=name):
        topicflow.load(path).refresh(LATER)


@pytest.mark.parametrize("kind", ["manifest", "rows", "gates"])
def test_repair_falls_back_and_keeps_what_it_sets_aside(aged, path, kind):
    manifest = aged._manifest
    names = {"manifest": "versions/000003/manifest.json", "rows": manifest.shards[-1].rows} | manifest.tables
    cut_short(path / names[kind], random.Random(0))
    assert "back at version 2" in topicflow.check(path, repair=True)["repairs"][0]

    project = topicflow.load(path)
    assert topicflow.check(path)["whole"]
    assert project.table("history").version.tolist() == [1, 2, 4]
    assert (len(project.documents), project.topics.name[0]) == (120, "Mine")
    assert list(path.glob(f"set-aside/*/{manifest.shards[-1].rows}"))
    # The lost version's topic id is not given out again.
    project.refresh(records(corpus(15, ["music"], seed=4)[0], "new"))
    assert project.topics.topic.max() == 5


@pytest.mark.parametrize("kind", ["manifest", "assign", "changes", "folder"])
def test_rollback_gets_past_a_damaged_current_version(cli, aged, path, kind):
    manifest = aged._manifest
    names = {"manifest": "versions/000003/manifest.json", "assign": manifest.shards[-1].stages["assign"]}
    if kind == "folder":
        shutil.rmtree(path / "versions/000003")
    else:
        (path / (names | manifest.tables)[kind]).write_bytes(b"")
    assert len(topicflow.load(path, version=2).documents) == 120
    assert cli("rollback", path).status == 0
    assert topicflow.load(path).info["notices"] == ["Restored version 2."]
    assert topicflow.load(path).refresh(records(corpus(15, ["music"], seed=4)[0], "new"))["version"] == 5


def test_rollback_refuses_a_damaged_version(aged, path):
    name = topicflow.load(path, version=1)._manifest.shards[0].stages["assign"]
    (path / name).unlink()
    with pytest.raises(ProjectError, match="is missing, and version 1 needs it"):
        topicflow.load(path).rollback(1)
    assert topicflow.check(path, repair=True)["versions"] == [2, 3]


def test_with_no_whole_version_repair_says_so_and_moves_nothing(cli, aged, path):
    zeroed(path / aged._manifest.shards[0].rows, random.Random(0))
    done = cli("check", path, "--repair")
    assert (done.status, "no version that can be made whole" in done.err) == (2, True)
    assert not (path / "set-aside").exists()


def test_one_changed_digit_in_a_manifest(cli, path):
    file = path / "versions/000003/manifest.json"
    stored = json.loads(file.read_text())
    stored["topics"][0]["clusters"] = [1]
    file.write_text(json.dumps(stored))
    done = cli("check", path)
    assert (done.status, done.out) == (2, "versions/000003/manifest.json is missing or damaged (version 3).\n")


def test_a_model_that_cannot_be_fitted_again_gives_way_to_a_refit(project):
    project.edit(rename={0: "Mine"})
    before = project.documents.topic.tolist()[1:]
    project.edit(forget="r0")
    (project.path / project._manifest.model / "arrays.safetensors").write_bytes(b"")
    with pytest.raises(ProjectError, match="refresh --refit"):
        topicflow.check(project.path, repair=True)
    assert "matched with the stored assignments" in " ".join(project.refresh(refit=True)["notices"])
    assert (project.documents.topic.tolist(), project.topics.name[0]) == (before, "Mine")
    assert topicflow.check(project.path, repair=True)["whole"]
