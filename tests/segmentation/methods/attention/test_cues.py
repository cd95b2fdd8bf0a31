"""In a talk on one topic, the speakers and pauses decide where a required cut falls."""

import random

import pytest
from planted import sentence

import topicflow

pytestmark = pytest.mark.download

N_UNITS = 30


def boundaries_of_talk(**cues):
    rng = random.Random(1)
    units = [sentence("music", rng) for _ in range(N_UNITS)]
    (result,) = topicflow.segment([{"units": units, **cues}], segments=2)
    return result["boundaries"]


@pytest.mark.parametrize("gap", [9, 19])
def test_a_new_speaker_draws_the_cut(gap):
    speakers = ["A"] * gap + ["B"] * (N_UNITS - gap)
    assert boundaries_of_talk(speakers=speakers) == [gap]


@pytest.mark.parametrize("gap", [9, 19])
def test_a_long_pause_draws_the_cut(gap):
    before_pause = [3 * unit for unit in range(gap)]
    after_pause = [40 + 3 * unit for unit in range(gap, N_UNITS)]
    assert boundaries_of_talk(start_seconds=before_pause + after_pause) == [gap]
