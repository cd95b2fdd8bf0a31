"""The attention over frames, its losses, and what a picture does to the cuts."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from planted import long_document

from topicflow.readers.recordings.frames import Frames
from topicflow.segmentation.methods.attention import AttentionSegmenter
from topicflow.segmentation.methods.attention.picture import FrameAttention, frame_values, picture_changes, picture_odds
from topicflow.segmentation.training.picture import (
    AlignedTalk,
    adapt_attention,
    contrastive_losses,
    info_nce,
    initial_tensors,
)
from topicflow.support.arrays import unit_rows

RNG = np.random.default_rng(0)
SHAPES = {"query": (6, 4), "key": (5, 4), "value_in": (5, 4), "value_out": (4, 5)}
LEARNED = FrameAttention({name: RNG.normal(size=shape) for name, shape in SHAPES.items()})
SENTENCE = RNG.normal(size=6)
VECTORS = unit_rows(RNG.normal(size=(20, 5)))


def test_a_sentence_with_one_frame_sees_its_value():
    seen = LEARNED.attend(SENTENCE, VECTORS[:1], np.ones(1))
    np.testing.assert_allclose(seen, frame_values(LEARNED.tensors, VECTORS[0]))


def test_the_order_of_frames_does_not_matter():
    shares = np.array([0.5, 0.3, 0.2])
    backwards = LEARNED.attend(SENTENCE, VECTORS[:3][::-1], shares[::-1])
    np.testing.assert_allclose(LEARNED.attend(SENTENCE, VECTORS[:3], shares), backwards)


def test_the_loss_of_equal_similarities_is_the_log_of_the_candidates():
    assert info_nce(torch.ones(7, 3), torch.ones(7, 3)).item() == pytest.approx(np.log(7))


def test_a_sentence_with_no_frame_of_its_own_has_the_one_on_screen():
    frames = Frames(np.array([2.0, 10, 11]), VECTORS[:3])
    assert frames.shown_during(0, 1)[0].tolist() == frames.shown_during(5, 5)[0].tolist() == [0]
    shown, shares = frames.shown_during(8, 12)
    assert (shown.tolist(), shares.tolist()) == ([0, 1, 2], [0.5, 0.25, 0.25])


def test_a_change_is_found_among_constant_small_movement():
    seen = unit_rows(np.repeat(VECTORS[:2], 15, axis=0) + RNG.normal(0, 0.03, (30, 5)))
    assert np.flatnonzero(picture_changes(seen)).tolist() == [15]


def test_changes_count_only_as_far_as_they_agree_with_the_text():
    gaps = np.arange(200)
    probabilities = np.where(gaps % 20 == 0, 0.6, 0.01)
    agreeing = picture_odds(gaps % 10 == 0, probabilities)
    unrelated = picture_odds(gaps % 10 == 3, probabilities)
    assert agreeing[10] > 5 > 0.5 > agreeing[11]
    assert unrelated[3] < 1.5


def test_a_slide_raises_the_odds_at_its_gap_and_a_still_picture_says_nothing(toy_units):
    units = toy_units([long_document(["music"], 1, seed)[0] for seed in range(40)])
    units = replace(units, start_seconds=[5.0 * number for number in range(40)])
    segmenter = AttentionSegmenter()
    alone = segmenter.gap_odds(units).factors
    with_slide = replace(units, frames=Frames(np.array([0, 85.4]), VECTORS[:2]))
    assert (segmenter.gap_odds(with_slide).factors / alone).argmax() == 17
    assert segmenter.gap_odds(with_slide.between(10, 40)).factors.argmax() == 7
    still = replace(units, frames=Frames(np.zeros(1), VECTORS[:1]))
    np.testing.assert_array_equal(segmenter.gap_odds(still).factors, alone)


def test_adapting_learns_which_frames_go_with_which_words():
    rng = np.random.default_rng(0)
    picture_of = rng.normal(size=(12, 10))

    def talk():
        sentences = unit_rows(rng.normal(size=(40, 12))).astype(np.float32)
        frames = Frames(np.arange(40.0), unit_rows(sentences @ picture_of).astype(np.float32))
        return AlignedTalk(sentences, frames, [(np.array([number]), np.ones(1)) for number in range(40)])

    learned = {name: torch.from_numpy(array) for name, array in adapt_attention([talk(), talk()], 150, 0).items()}
    unseen = talk()
    before = contrastive_losses(initial_tensors(unseen, 0), unseen, rng)
    assert contrastive_losses(learned, unseen, rng)[1] < before[1] / 3
