import random

import pytest
from planted import SUBJECTS, corpus

import topicflow


@pytest.mark.download
@pytest.mark.slow
def test_keywords_have_phrases_and_no_repeats_numbers_markup_or_boilerplate():
    rng = random.Random(0)
    extras = {"banking": "Our exchange rate, {} loans.", "cooking": "See <div>https://example.org/{}</div> recipes."}
    footer = "Sent from my Gadget, kindly disregard typos."
    noisy_texts = []
    for text, subject in zip(*corpus(), strict=True):
        extra = extras.get(subject, "{}").format(rng.randint(1, 3))
        noisy_texts.append(f"{text} {extra} {footer}")

    keywords_by_topic = topicflow.run(noisy_texts, topics=4).topics.keywords.tolist()

    assert any("exchange rate" in keywords for keywords in keywords_by_topic)
    words = [word for keywords in keywords_by_topic for word in " ".join(keywords).split()]
    subject_words = " ".join(SUBJECTS.values()).split()
    assert set(words) <= {*subject_words, "exchange", "rate", "loans", "recipes"}
    singulars = {word.rstrip("s") for word in words}
    assert len(singulars) == len(words)
