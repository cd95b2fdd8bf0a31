"""Layering settings, and explaining mistakes in them."""

from pathlib import Path

import pytest

import topicflow
from topicflow import ConfigError
from topicflow.config import all_keys, build_config, parse_assignments

ROOT = Path(__file__).parent.parent


def test_later_layers_win(tmp_path):
    (tmp_path / "a.toml").write_text('seed = 3\n[model]\nname = "nmf"\ntopics = 4\n')
    assignments = parse_assignments(["input.id=007", "text.phrases=false"])
    config = build_config(tmp_path / "a.toml", {"model.topics": "9"}, assignments)
    assert config.seed == 3
    assert config.model.name == "nmf"
    assert config.model.topics == 9
    assert config.input.id == "007"
    assert config.text.phrases is False


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model.topcs": 3}, "Did you mean model.topics"),
        ({"modle.topics": 3}, "Did you mean model.topics"),
        ({"extra": "uci"}, "Did you mean score.extra"),
        ({"score.extra": "u_mass"}, "Did you mean umass"),
        ({"model": "lda"}, "model is a section.*model.name"),
        ({"model.topics": "many"}, "model.topics is 'many'.*integer.*auto"),
        ({"model.name": "grph"}, "Did you mean graph"),
        ({"model.name": "lda", "model.options.pases": 3}, "Did you mean passes"),
        ({"model.name": "lda", "model.options.passes": -1}, "passes is -1"),
        ({"segment.method": "kernal"}, "Did you mean kernel"),
        ({"segment.enabled": False, "model.unit": "segment"}, "segmentation is off"),
    ],
)
def test_mistakes_are_explained_before_any_work(settings, message):
    with pytest.raises(ConfigError, match=message):
        topicflow.run("never-read.csv", settings=settings)


def test_broken_toml_names_the_line(tmp_path):
    (tmp_path / "a.toml").write_text("seed = 1\nmodel =\n")
    with pytest.raises(ConfigError, match=r"a\.toml.*line 2"):
        build_config(tmp_path / "a.toml")


@pytest.mark.parametrize("path", sorted(ROOT.glob("pipelines/*.toml")), ids=lambda path: path.name)
def test_ready_pipelines_are_valid(path):
    assert build_config(path) != build_config(None)


def test_every_setting_is_documented():
    reference = (ROOT / "docs/settings.md").read_text("utf-8")
    assert [key for key in all_keys() if f"`{key}`" not in reference] == []
