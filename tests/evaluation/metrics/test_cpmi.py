"""Contextualized PMI, with stand-ins for the language model."""

import numpy as np

from topicflow.evaluation.metrics.cpmi import cpmi

# The first topic's words share a text, and the second's do not.
TOPICS = [["red", "wine"], ["red", "bus"]]
TEXTS = [["Red", "wine", "here"], ["a", "bus"]]


def test_cpmi_is_zero_for_a_model_that_ignores_context():
    def model(questions):
        return np.array([-len(question.words[question.target]) for question in questions])

    assert cpmi(TOPICS, TEXTS, model) == [0, 0]


def test_cpmi_is_what_hiding_the_other_word_costs_and_zero_if_no_words_meet():
    def model(questions):
        return np.array([0.0 if question.hidden is None else -2.0 for question in questions])

    assert cpmi(TOPICS, TEXTS, model) == [2, 0]


def test_cpmi_asks_four_questions_for_each_sample():
    asked = []

    def model(questions):
        asked.extend(questions)
        return np.zeros(len(questions))

    texts = [["red", "wine", f"w{number}"] for number in range(200)]
    cpmi([["red", "wine"]], texts, model, samples=5)
    assert len(asked) == 5 * 4
