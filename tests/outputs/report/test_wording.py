import pytest

from topicflow.outputs.report.wording import trust


@pytest.mark.parametrize(
    ("topic", "level", "label"),
    [
        ({"quality": 0.45}, 2, "Clear"),
        ({"quality": 0.25}, 1, "Fairly clear"),
        ({"quality": 0.24}, 0, "Mixed"),
        ({"npmi": 0.1}, 2, "Clear"),
        ({"npmi": 0.0}, 1, "Fairly clear"),
        ({"quality": 0.9, "confident": 59}, 1, "Fairly clear"),
        ({"quality": 0.1, "confident": 59}, 0, "Mixed"),
        ({"quality": 0.9, "size": 9, "segments": 9, "confident": 9}, 1, "Few texts"),
        ({"quality": 0.9, "size": 0, "confident": 0}, 2, "Clear"),
    ],
)
def test_trust_follows_the_documented_thresholds(topic, level, label):
    rating = trust({"size": 100, "segments": 100, "confident": 60} | topic)
    assert rating.level == level
    assert rating.label == label
