"""Same-topic attention, with planted attention and with the real encoder."""

import random

import numpy as np
import pytest
from planted import FIRST_FOUR, SUBJECTS, sentence

import topicflow
from topicflow.evaluation.metrics.attention import topic_attention

TOPICS = [SUBJECTS[subject].split() for subject in FIRST_FOUR]
TOPIC_OF = {word: number for number, words in enumerate(TOPICS) for word in words}
RNG = random.Random(0)
TEXTS = [RNG.choices(list(TOPIC_OF), k=24) for _ in range(60)]
SHUFFLED = [list(TOPIC_OF)[start::4] for start in range(4)]


def model_of(attention):
    """A model whose attention between two words is a function of them and of their distance."""

    def model(windows):
        for window in windows:
            positions = range(len(window))
            yield np.array([[attention(window[i], window[j], abs(i - j)) for j in positions] for i in positions])

    return model


def test_even_attention_gives_one():
    assert topic_attention(TOPICS, TEXTS, model_of(lambda *_: 1.0)).scores == pytest.approx([1] * 4)


def test_planted_attention_is_found_and_is_lost_when_the_words_are_shuffled():
    model = model_of(lambda word, other, _: 3.0 if TOPIC_OF[word] == TOPIC_OF[other] else 1.0)
    assert topic_attention(TOPICS, TEXTS, model).scores == pytest.approx([3] * 4)
    assert topic_attention(SHUFFLED, TEXTS, model).scores == pytest.approx([1] * 4, abs=0.15)


def test_attention_to_near_words_and_to_copies_is_no_evidence():
    in_runs = [sorted(text, key=TOPIC_OF.get) for text in TEXTS]
    model = model_of(lambda word, other, distance: 50.0 if word == other else 1 + 5 * (distance < 3))
    assert topic_attention(TOPICS, in_runs, model).scores == pytest.approx([1] * 4)


def test_words_that_never_meet_have_no_score():
    assert topic_attention([*TOPICS, ["absent", "gone"]], TEXTS, model_of(lambda *_: 1.0)).scores[-1] is None


@pytest.mark.download
def test_the_real_encoder_attends_within_a_subject():
    texts = [" ".join(text) for text in TEXTS[:20]]
    values = topicflow.score(TOPICS, "attention", reference=texts).value
    assert values.min() > 1
    assert values.mean() > 1.2
    assert topicflow.score(SHUFFLED, "attention", reference=texts).value.mean() == pytest.approx(1, abs=0.15)


@pytest.mark.download
def test_a_project_explains_its_attention_with_a_heat_map(cli, tmp_path):
    rng = random.Random(0)
    texts = []
    for subject in FIRST_FOUR * 10:
        stray = rng.choice(list(TOPIC_OF))
        texts.append(f"{sentence(subject, rng)} No {stray}. {sentence(subject, rng)}")
    project = topicflow.run(texts, topics=4)
    rows = cli("explain", "attention", project.path, "--json", "-o", tmp_path / "page.html").rows
    own = [row["ratio"] for row in rows if row["topic"] == row["other_topic"]]
    assert own == pytest.approx(project.score("attention").dropna(subset="topic").value.tolist(), abs=1e-3)
    assert min(own) > 1
    assert project.topics.name[0] in (tmp_path / "page.html").read_text()
