import numpy as np
import pytest

from topicflow.describe.keywords import Terms
from topicflow.text.vocabulary import Vocabulary


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Israel", "Israeli", True),
        ("e-mail", "email", True),
        ("credit card", "cards", True),
        ("car", "card", False),
        ("plan", "plant", False),
    ],
)
def test_forms_of_one_word_overlap(one, other, expected):
    vocabulary = Vocabulary([one.lower(), other.lower()], [one, other], np.ones(2))
    assert Terms(vocabulary, "en").overlap(0, 1) is expected
