"""How well a name finds its group, beside scikit-learn's average precision."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from topicflow.describe.name_ranking import NameSearch


def test_it_is_the_average_precision_of_a_search_by_the_names_together():
    rng = np.random.default_rng(0)
    texts = rng.normal(size=(200, 8))
    one, other = rng.normal(size=(2, 8))
    is_member = texts @ one + rng.normal(size=200) > 2
    search = NameSearch(texts, {"one": one, "other": other})
    precisions = search.average_precision([["one"], ["one", "other"]], np.flatnonzero(is_member))
    expected = [average_precision_score(is_member, texts @ query) for query in (one, one + other)]
    assert precisions == pytest.approx(expected)
