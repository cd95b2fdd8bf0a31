"""How stages are shared out between a cluster's cores and GPUs."""

from types import SimpleNamespace

import pytest

from topicflow.config import build_config
from topicflow.pipeline.executors import ray as ray_executor
from topicflow.pipeline.row_stage import RowStage


def builder(name, uses_encoder=False):
    return lambda components: RowStage(name, name, [], None, uses_encoder=uses_encoder)


@pytest.mark.parametrize(
    ("gpus", "settings", "expected"),
    [
        (1, {}, [(1, False), (2, True), (3, False)]),
        (0, {}, [(3, False)]),
        (1, {"embed.device": "cpu"}, [(3, False)]),
        (1, {"embed.backend": "onnx"}, [(3, False)]),
        (1, {"embed.variant": "int8"}, [(3, False)]),
    ],
)
def test_only_the_encoder_is_held_to_the_gpus(monkeypatch, gpus, settings, expected):
    passes = []
    encoder = SimpleNamespace(variant=settings.get("embed.variant", "full"))
    executor = ray_executor.RayExecutor(SimpleNamespace(config=build_config(None, settings), encoder=encoder))
    monkeypatch.setattr(ray_executor, "_unfinished", lambda corpus, stages: ["shard"])
    monkeypatch.setattr(
        executor, "_run_pass", lambda ray, shards, builders, on_gpus: passes.append((len(builders), on_gpus))
    )
    cluster = SimpleNamespace(cluster_resources=lambda: {"CPU": 64, "GPU": gpus})
    executor._run_passes(cluster, None, [builder("text"), builder("embed", True), builder("segment")])
    assert passes == expected
