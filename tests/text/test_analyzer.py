import pytest

from topicflow.text.analyzer import Analyzer, reason_to_skip

ENGLISH = Analyzer()


def words(text, analyzer=ENGLISH):
    return [word for word in analyzer.analyze(text).words if word]


def test_a_text_over_spacys_limit_is_read_to_the_end():
    assert words("internationalisation " * 50_000 + "finale")[-1] == "finale"


def test_numbers_markup_and_addresses_are_not_words():
    text = "See <b class='x'>C++</b> at https://example.org/a or me@example.org, 12 e-mail &amp; mp3"
    assert words(text) == ["See", "C++", "at", "or", "e-mail", "mp3"]


def test_chinese_is_split_into_words():
    assert {"银行", "利率"} <= set(words("银行宣布提高利率", Analyzer(["zh"])))


def test_japanese_gives_content_words_in_dictionary_form():
    assert words("東京で寿司を食べました", Analyzer(["ja"])) == ["東京", "寿司", "食べる"]


@pytest.mark.parametrize(("text", "reason"), [(" \n", "empty text"), ("?!", "no words"), ("42", None)])
def test_only_a_text_with_no_letter_or_digit_is_skipped(text, reason):
    assert reason_to_skip(text) == reason
