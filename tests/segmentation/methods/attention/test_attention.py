"""The shipped weights suit encoders that they were not trained with."""

import random

import pytest
from planted import long_document, sentence

import topicflow
from topicflow.embed.hub import MULTILINGUAL_ENCODER
from topicflow.segmentation.methods.attention import AttentionSegmenter
from topicflow.segmentation.methods.protocol import Limits


def test_attention_works_with_an_encoder_of_another_dimension(toy_units):
    rng = random.Random(0)
    texts = [sentence(subject, rng) for subject in ["cooking"] * 14 + ["astronomy"] * 14]
    assert AttentionSegmenter().cut(toy_units(texts), Limits()).boundaries == [14]


@pytest.mark.large_model
def test_attention_works_with_the_multilingual_encoder():
    text, changes = long_document(["cooking", "astronomy"])
    segments = topicflow.segment(text, encoder=MULTILINGUAL_ENCODER)
    assert [segment["start"] for segment in segments] == [0, *changes]
