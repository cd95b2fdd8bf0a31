"""Writing settings as a pipeline."""

import pytest

from topicflow.config import build_config
from topicflow.exports.writing import write_pipeline


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"preset": "fast"},
        {"preset": "fast", "embed.variant": "full", "segment.method": "attention", "model.sample": 20_000},
        {"model.options.n_neighbors": 5, "model.guides": [{"name": "Refunds"}], "input.id": "", "seed": 3},
    ],
)
def test_a_written_pipeline_gives_the_same_settings(tmp_path, settings):
    config = build_config(settings)
    write_pipeline(config, tmp_path / "pipeline.toml", "")
    assert build_config(tmp_path / "pipeline.toml") == config
    assert "keep_versions" not in (tmp_path / "pipeline.toml").read_text("utf-8")
