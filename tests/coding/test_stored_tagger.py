"""A tagger that an earlier release wrote still opens, and gives the tags that it gave then.

Release 71ef0cb trained `tagger.safetensors` on the synthetic `data/labelled-tickets.csv`, with default settings.
`tags.jsonl` holds some texts, and what that release's `topicflow.tag` gave for them. Neither is ever rewritten.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import topicflow
from topicflow.coding.tagger import load_tagger, save_tagger

FIXTURE = Path(__file__).parent.parent / "fixtures" / "tagger-format-1"
TAGGER = FIXTURE / "tagger.safetensors"


def test_a_released_tagger_opens_whole(tmp_path):
    tagger, about = load_tagger(TAGGER)
    assert about["labels"] == ["app", "billing", "delivery", "login", "refund", "speaker", "subscription"]
    assert about["stop_phrases"] == []

    save_tagger(tagger, about, tmp_path / "again.safetensors")
    np.testing.assert_equal(load_file(tmp_path / "again.safetensors"), load_file(TAGGER))


@pytest.mark.download
@pytest.mark.slow
def test_a_released_tagger_gives_the_same_tags():
    lines = (FIXTURE / "tags.jsonl").read_text("utf-8").splitlines()
    released = [json.loads(line) for line in lines]

    tagged = topicflow.tag(TAGGER, [row["text"] for row in released])

    assert tagged.labels.tolist() == [row["labels"] for row in released]
    assert tagged.skipped.fillna("").tolist() == [row["skipped"] or "" for row in released]
    for evidence, row in zip(tagged.evidence, released, strict=True):
        # Labels, sentences and offsets must be equal. Scores may differ in the last place between processors.
        assert evidence == [pytest.approx(item, abs=1e-3) for item in row["evidence"]]
