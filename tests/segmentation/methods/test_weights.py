"""Weights written by release 71ef0cb still open, and give the cuts that they gave then.

That release trained every file in the fixture on `planted.labelled(30)`, and recorded `cuts.json`. They are never
rewritten. `siamese-minilm` used the default encoder. The others used the toy encoder, whose vectors for the test
document are in `vectors.npy`. `attention-adapted` started from the shipped weights. `attention-patterns` started from
scratch, with fixed attention patterns, and with a width of 16 to keep the file small.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from planted import FIRST_FOUR, long_document

import topicflow
from topicflow.segmentation.methods import make_segmenter
from topicflow.segmentation.methods.protocol import Limits, Units

FIXTURE = Path(__file__).parents[2] / "fixtures/segmenters-format-1"
DOCUMENT = json.loads((FIXTURE / "document.json").read_text("utf-8"))
RELEASED = json.loads((FIXTURE / "cuts.json").read_text("utf-8"))
TOY_WEIGHTS = ["attention-adapted", "attention-patterns", "siamese", "topical-change"]
LIMITS = {"free": Limits(), "seven_segments": Limits(segments=7)}


def open_released(name):
    return make_segmenter(RELEASED[name]["method"], FIXTURE / f"{name}.safetensors")


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("name", TOY_WEIGHTS)
def test_released_weights_give_the_same_cuts(name, limits):
    units = Units(
        texts=DOCUMENT["texts"],
        vectors=np.load(FIXTURE / "vectors.npy"),
        tokens=np.array(DOCUMENT["tokens"]),
        speakers=DOCUMENT["speakers"],
        start_seconds=DOCUMENT["start_seconds"],
        encoder="toy",
    )
    cuts = open_released(name).cut(units, LIMITS[limits])
    expected = RELEASED[name][limits]
    assert cuts.boundaries == expected["boundaries"]
    assert cuts.confidences == pytest.approx(expected["confidences"], abs=1e-4)


@pytest.mark.parametrize("name", TOY_WEIGHTS)
def test_released_weights_keep_the_identity_that_projects_recorded(name):
    assert open_released(name).identity == RELEASED[name]["identity"]


def test_a_released_projects_own_copy_of_the_first_weights_still_cuts(tmp_path, toy_units):
    with zipfile.ZipFile(FIXTURE.parent / "format-1.zip") as project:
        (name,) = [name for name in project.namelist() if "/models/segmenter-" in name]
        first = make_segmenter("attention", project.extract(name, tmp_path))
    sentences = [long_document([subject], 1, seed)[0] for subject in FIRST_FOUR[:3] for seed in range(8)]
    assert first.ensemble is None
    assert first.cut(toy_units(sentences), Limits()).boundaries == [8, 16]


@pytest.mark.download
def test_released_weights_still_recognise_the_default_encoder():
    settings = {"segment.weights": FIXTURE / "siamese-minilm.safetensors"}
    segments = topicflow.segment("".join(DOCUMENT["texts"]), method="siamese", settings=settings)
    expected = RELEASED["siamese-minilm"]
    assert [segment["start"] for segment in segments] == expected["starts"]
    assert [segment["confidence"] for segment in segments[1:]] == pytest.approx(expected["confidences"], abs=1e-3)
