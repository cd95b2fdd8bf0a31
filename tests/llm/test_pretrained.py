"""The properties of the TA-Seq2Seq-style bias."""

import numpy as np
import torch

from topicflow.llm.pretrained import WordBias

LOGITS = torch.tensor(np.random.default_rng(0).normal(size=26))


class Letters:
    def encode(self, text, add_special_tokens):
        return [ord(letter) - ord("a") for letter in text.strip()]


def test_the_result_is_the_papers_sum_over_one_normaliser():
    plain = LOGITS.exp()
    extra = 3 * plain * torch.isin(torch.arange(26), torch.tensor([0, 2]))
    expected = (plain + extra) / (plain + extra).sum()
    np.testing.assert_allclose(WordBias(["a", "c"], 3, Letters())([], LOGITS).softmax(0), expected)


def test_no_words_give_the_plain_softmax():
    np.testing.assert_array_equal(WordBias([], 3, Letters())([], LOGITS), LOGITS)


def test_topic_words_gain_and_the_others_keep_their_ratios():
    before = LOGITS.softmax(0)
    after = WordBias(["a", "b"], 1, Letters())([], LOGITS).softmax(0)
    assert after[:2].sum() > before[:2].sum()
    np.testing.assert_allclose(after[2:] / after[2], before[2:] / before[2])


def test_a_word_is_favoured_piece_by_piece_and_only_once():
    bias = WordBias(["cab"], 1, Letters())
    assert bias.favoured_tokens([9]) == [2]
    assert bias.favoured_tokens([9, 2]) == [0]
    assert bias.favoured_tokens([2, 0, 1, 9]) == []
