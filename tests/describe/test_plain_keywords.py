"""The keyword step that compared models share."""

import numpy as np
from scipy import sparse

from topicflow.describe.keywords import plain_keywords


def test_plain_keywords_are_the_single_words_that_mark_a_topic_out():
    terms = ["card", "credit card", "help", "parcel"]
    counts = sparse.csr_matrix([[1, 1, 1, 0], [2, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1], [0, 0, 0, 1]])
    keywords = plain_keywords(counts, terms, np.array([0, 0, 1, 1, -1]), n_topics=3, count=3)
    assert keywords == [["card", "help"], ["parcel", "help"], []]
