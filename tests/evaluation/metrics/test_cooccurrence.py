"""Window counts, beside a count of windows that are really built."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from topicflow.evaluation.metrics.coherence import find_occurrences, window_probabilities

DOCUMENT = st.lists(st.sampled_from("abcx"), max_size=12)


@given(documents=st.lists(DOCUMENT, min_size=1, max_size=4), size=st.integers(1, 5))
def test_window_counts_match_a_plain_count(documents, size):
    windows = []
    for words in documents:
        n_windows = max(1, len(words) - size + 1)
        windows += [words[start : start + size] for start in range(n_windows)]
    word_ids = {"a": 0, "b": 1, "c": 2}
    expected = np.zeros((3, 3))
    for one, other in product(word_ids, repeat=2):
        expected[word_ids[one], word_ids[other]] = np.mean([one in window and other in window for window in windows])

    [joint] = window_probabilities(find_occurrences(documents, word_ids), size, [np.arange(3)])
    np.testing.assert_allclose(joint, expected)
