"""The rule that chooses among candidate counts."""

from math import log

from topicflow.models.common.topic_count import RULE, Level


def levels(stability_by_count):
    return [Level(count, stability, log(count), 600 / count) for count, stability in stability_by_count.items()]


def test_the_middle_of_a_flat_stretch_is_chosen():
    assert RULE.choose(levels({2: 0.3, 8: 0.81, 9: 0.79, 11: 0.78, 30: 0.4})).count == 9


def test_a_clear_cut_count_is_chosen_over_those_that_tie_with_it():
    assert RULE.choose(levels({5: 0.9, 6: 1.0, 7: 0.985, 8: 0.98, 9: 0.9})).count == 6
