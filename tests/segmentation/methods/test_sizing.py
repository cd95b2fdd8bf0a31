from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import topicflow
from topicflow.segmentation.methods import cut_all, make_segmenter
from topicflow.segmentation.methods.protocol import Limits, Units
from topicflow.segmentation.methods.sizing import cut_document
from topicflow.support.arrays import unit_rows


def chapters_of_sections():
    """Three chapters, each of three sections of ten units, each of five words."""
    rng = np.random.default_rng(0)
    chapters = rng.normal(size=(3, 64)).repeat(30, axis=0)
    sections = rng.normal(size=(9, 64)).repeat(10, axis=0)
    vectors = unit_rows(chapters + 0.6 * sections + 0.5 * rng.normal(size=(90, 64))).astype(np.float32)
    texts = [f"Of c{index // 30} and s{index // 10} w{index}. " for index in range(90)]
    return Units(texts, vectors, np.full(90, 6))


@pytest.mark.parametrize("method", ["attention", "kernel"])
def test_sections_nest_within_the_chapters_that_one_level_gives(method):
    segmenter = make_segmenter(method)
    units = chapters_of_sections()
    chapters = cut_document(segmenter, units, Limits(segments=3))
    ((_, nested),) = cut_all(segmenter, [units], Limits(segments=3, levels=2))
    levels = dict(zip(nested.boundaries, nested.levels, strict=True))
    assert [cut for cut, level in levels.items() if level == 1] == chapters.boundaries == [30, 60]
    sections = {cut for cut, level in levels.items() if level == 2}
    assert sections <= {10, 20, 40, 50, 70, 80}
    assert len(sections) >= 5


def test_a_ceiling_binds_the_last_level_and_leaves_the_chapters_alone():
    cuts = cut_document(make_segmenter("kernel"), chapters_of_sections(), Limits(segments=3, levels=3, max_tokens=30))
    assert cuts.levels.count(1) == 2
    assert max(end - start for start, end in pairwise([0, *cuts.boundaries, 90])) <= 5


@pytest.mark.parametrize(
    ("limits", "seconds_apart", "n_segments"),
    [
        (Limits(words=150), None, 3),
        (Limits(words=50), None, 9),
        (Limits(words=5000), None, 1),
        (Limits(words=1, min_units=10), None, 9),
        (Limits(minutes=5), 10, 3),
        (Limits(minutes=5), 30, 9),
        (Limits(minutes=1), None, 3),
    ],
)
def test_a_typical_length_sets_the_number_of_segments(limits, seconds_apart, n_segments):
    units = chapters_of_sections()
    if seconds_apart:
        units = replace(units, start_seconds=[600.0 + seconds_apart * index for index in range(90)])
    cuts = cut_document(make_segmenter("kernel"), units, limits)
    assert cuts.boundaries == list(range(0, 90, 90 // n_segments))[1:]


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"words": 100, "segments": 2}, "segments and words each set"),
        ({"minutes": float("nan")}, "minutes is nan"),
        ({"words": 0}, "words is 0"),
        ({"levels": 4}, "levels is 4"),
    ],
)
def test_sizes_that_make_no_sense_are_refused(sizes, message):
    with pytest.raises(topicflow.ConfigError, match=message):
        topicflow.segment("Some text.", **sizes)
