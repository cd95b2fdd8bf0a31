import pytest

from topicflow.report.wording import percent, shortened, trust


@pytest.mark.parametrize(
    ("topic", "level", "label"),
    [
        ({"quality": 0.0}, 2, "Clear"),
        ({"confident_texts": 74}, 1, "Fairly clear"),
        ({"confident_texts": 49, "quality": 0.9}, 0, "Overlaps"),
        ({"confident_texts": 100, "mixed": True}, 0, "Mixed"),
        ({"texts": 9, "confident_texts": 9}, 1, "Few texts"),
    ],
)
def test_trust_goes_by_the_documents_and_not_the_keywords(topic, level, label):
    rating = trust({"texts": 100, "confident_texts": 75, "mixed": False, "is_code": False} | topic)
    assert rating.level == level
    assert rating.label == label


def test_a_text_is_cut_between_words_if_it_has_any():
    assert shortened("one\n two three", 13) == "one two three"
    assert shortened("one two three", 11) == "one two…"
    assert shortened("一二三四五六", 4) == "一二三四…"


def test_only_nothing_is_0_percent_and_only_all_is_100():
    shares = [0, 0.0004, 0.004, 0.5, 0.998, 1]
    assert list(map(percent, shares)) == ["0%", "<0.1%", "0.4%", "50%", "99%", "100%"]
