"""How stages are shared out between a cluster's cores and GPUs."""

import pytest

from topicflow.config import build_config
from topicflow.pipeline.executors.ray import can_use_gpus, plan_passes
from topicflow.pipeline.row_stage import RowStage
from topicflow.store.manifest import ResolvedSettings

STAGES = [RowStage(name, name, [], None, uses_encoder=name == "embed") for name in ("text", "embed", "segment")]


def test_only_the_encoder_is_held_to_the_gpus():
    assert plan_passes(STAGES, has_gpus=True) == [(1, False), (2, True), (3, False)]
    assert plan_passes(STAGES, has_gpus=False) == [(3, False)]


@pytest.mark.parametrize(
    ("settings", "encoder", "expected"),
    [
        ({}, {"variant": "full"}, True),
        ({"embed.device": "cpu"}, {"variant": "full"}, False),
        ({"embed.backend": "onnx"}, {"variant": "full"}, False),
        ({}, {"variant": "int8"}, False),
        ({}, None, False),
    ],
)
def test_only_a_full_encoder_that_may_leave_the_cpu_asks_for_gpus(settings, encoder, expected):
    assert (
        can_use_gpus(build_config(None, settings).embed, ResolvedSettings(languages=["en"], encoder=encoder))
        is expected
    )
