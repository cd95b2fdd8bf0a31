"""`Segmenter`, and the sizes of chunks and chapters, with the real encoder."""

import os
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from planted import sentence, write_jsonl

import topicflow
from topicflow import ConfigError, Segmenter
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.onnx_backend import OnnxBackend
from topicflow.support.notices import collect_notices

pytestmark = pytest.mark.download

RNG = random.Random(0)
BANKING = [sentence("banking", RNG) for _ in range(12)]
MEDICINE = [sentence("medicine", RNG) for _ in range(12)]
GUIDE = f"# Help\n\n## Money\n\n{' '.join(BANKING)}\n\n## Health\n\n{' '.join(MEDICINE)}\n"


def test_the_ceiling_counts_context_and_special_tokens():
    tokenizer = SentenceEncoder().tokenizer
    segments = topicflow.segment(GUIDE + "word " * 200, max_tokens=24, overlap=4, titles=False)
    assert max(len(tokenizer.encode(f"{each['context']}\n{each['text']}")) for each in segments) <= 24
    assert segments[-1]["context"].startswith("Help > Health\nword")
    assert len(topicflow.segment("word " * 23, max_tokens=24)) == 2


def test_levels_keep_the_chapters_and_put_the_ceiling_on_their_parts():
    chapters = topicflow.segment(GUIDE, segments=2, titles=False)
    parts = topicflow.segment(GUIDE, segments=2, levels=2, max_tokens=60, titles=False)
    assert [part["start"] for part in parts if part["level"] == 1] == [chapter["start"] for chapter in chapters]
    assert len(parts) > 4


@pytest.mark.slow
def test_a_page_is_cut_without_the_heavy_libraries():
    topicflow.segment(GUIDE)  # The encoder's first export needs torch.
    heavy = {"torch", "transformers", "spacy", "gensim", "sklearn"}
    code = f"import sys, topicflow; topicflow.segment({GUIDE!r}); print(*{heavy} & set(sys.modules))"
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == ""


def test_structure_can_be_turned_off():
    segments = topicflow.segment(GUIDE, structure=False)
    assert not any(segment["headings"] or segment["context"] for segment in segments)


def test_threads_share_one_segmenter_that_loads_once(monkeypatch):
    texts = [GUIDE, " ".join(BANKING), "", " ".join(MEDICINE + BANKING)] * 2
    expected = Segmenter(max_tokens=60).segment_texts(texts)
    assert expected[0] == topicflow.segment(GUIDE, max_tokens=60)
    loads = []
    real_init = OnnxBackend.__init__
    monkeypatch.setattr(OnnxBackend, "__init__", lambda *arguments: loads.append(real_init(*arguments)))
    segmenter = Segmenter(max_tokens=60, settings={"embed.device": "cpu"})
    with ThreadPoolExecutor(4) as pool:
        assert [segments for (segments,) in pool.map(lambda text: segmenter.segment_texts([text]), texts)] == expected
    assert len(loads) == 1


def test_a_vector_is_that_of_the_context_and_text():
    segmenter = Segmenter(vectors=True, titles=False)
    segments = segmenter.segment(GUIDE)
    vectors = np.array([segment["vector"] for segment in segments])
    assert np.allclose(vectors[-1], segmenter.embed([f"Help > Health\n{segments[-1]['text']}"])[0], atol=1e-3)
    (query,) = segmenter.embed(["Which doctor should I see?"])
    assert segments[np.argmax(vectors @ query)]["headings"] == ["Help", "Health"]


def test_cuts_inside_sentences_are_reported():
    with collect_notices() as notices:
        assert len(topicflow.segment(" ".join(BANKING[:2]), segments=4)) == 4
    assert "cuts fall inside" in notices[0]


def test_youtube_gets_three_chapters_of_one_topic_from_the_start(cli, tmp_path):
    talk = write_jsonl(tmp_path / "in.jsonl", [{"units": BANKING, "start_seconds": list(range(7, 7200, 600))}])
    times = [line.split()[0] for line in cli("segment", talk, "--format", "youtube").out.splitlines()]
    assert len(times) == 3
    assert times[0] == "0:00"
    assert times[-1].startswith("1:") and times[-1].endswith("0:07")
    assert len(cli("segment", talk, "--format", "youtube", "--min-seconds", 4000).out.splitlines()) == 1


@pytest.mark.parametrize("format_name", ["youtube", "vtt", "markdown"])
def test_a_long_talk_has_no_sliver_of_a_chapter_unless_asked(format_name):
    times = [*range(0, 1800, 150), *range(1800, 1824, 2), *range(1825, 3600, 150)]
    talk = {"units": BANKING + MEDICINE + BANKING, "start_seconds": times}

    def shortest(**options):
        text = topicflow.chapters(talk, format=format_name, **options)
        starts = re.findall(r"(?m)^(?:## )?(?:00:)?(\d+):(\d\d)\b", text)
        return min(np.diff([60 * int(minutes) + int(seconds) for minutes, seconds in starts]))

    assert shortest(min_seconds=10) <= 25
    assert shortest() >= 90


def test_a_long_talk_without_times_has_no_sliver_either():
    units = (BANKING + MEDICINE) * 6
    talk = {"units": units, "speakers": ["Host"] * len(units)}

    def shortest(**options):
        return min(len(segment["text"]) for segment in topicflow.segment(talk, granularity=20, **options))

    half_a_minute = 450  # Characters, at the pace of speech.
    assert shortest() < half_a_minute < shortest(min_seconds="auto")


def test_no_chapter_is_shorter_than_asked():
    talk = {"units": BANKING + MEDICINE, "start_seconds": [None, *range(10, 240, 10)]}
    starts = [segment["start_seconds"] for segment in topicflow.segment(talk, granularity=20, min_seconds=60)]
    assert len(starts) > 1
    assert all(later - earlier >= 60 for earlier, later in pairwise(starts))


@pytest.mark.parametrize(
    "sizes",
    [{"overlap": 51}, {"overlap": 0.1}, {"min_tokens": 100}, {"min_seconds": float("nan")}, {"min_segments": 0}],
)
def test_sizes_at_odds_are_refused(sizes):
    with pytest.raises(ConfigError, match=f"{next(iter(sizes))} is"):
        Segmenter(max_tokens=100, **sizes)


def test_vectors_of_another_language_need_their_encoder_named():
    text = "Meine Karte ist immer noch nicht angekommen, und ich weiß nicht, was ich jetzt tun soll. " * 3
    with pytest.raises(ConfigError, match="multilingual"):
        Segmenter(vectors=True, titles=False).segment(text)
