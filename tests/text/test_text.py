from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicflow.text.analyzer import Analyzer
from topicflow.text.language import detect_languages
from topicflow.text.sentences import pieces
from topicflow.text.stop_words import stop_words
from topicflow.text.vocabulary import build_vocabulary

ENGLISH = Analyzer()


def sentences(text, analyzer=ENGLISH):
    return pieces(text, analyzer.analyze(text).sentence_starts)


def words(text, analyzer=ENGLISH):
    return list(filter(None, analyzer.analyze(text).words))


def test_sentences_keep_their_space_and_quotes():
    text = '  Dr. Lee left.  "Why?" she asked.\r\n\r\nA heading\n\n- one\n- two'
    assert sentences(text) == [
        "  Dr. Lee left.  ",
        '"Why?" ',
        "she asked.\r\n\r\n",
        "A heading\n\n",
        "- one\n",
        "- two",
    ]


@given(st.text(alphabet='ab .!?\n\r"。中💳\u0301<>/@', max_size=200))
def test_offsets_rise_and_cover_any_text(text):
    analysis = ENGLISH.analyze(text)
    assert analysis.sentence_starts[0] == 0
    assert all(a < b < len(text) for a, b in pairwise(analysis.sentence_starts))
    assert analysis.offsets == sorted(analysis.offsets)


@pytest.mark.parametrize("text", ["word " * 2000, "字" * 3000, "x" * 3000])
def test_an_unpunctuated_run_is_broken_up(text):
    assert max(map(len, sentences(text))) <= 400


def test_a_text_over_spacys_limit_is_read_to_the_end():
    assert words("internationalisation " * 50_000 + "finale")[-1] == "finale"


def test_numbers_markup_and_addresses_are_not_words():
    text = "See <b class='x'>C++</b> at https://example.org/a or me@example.org, 12 e-mail &amp; mp3"
    assert words(text) == ["See", "C++", "at", "or", "e-mail", "mp3"]


def test_chinese_and_japanese_yield_words():
    chinese = Analyzer(["zh"])
    assert sentences("今天天气很好。我们去北京大学。", chinese) == ["今天天气很好。", "我们去北京大学。"]
    assert {"银行", "利率"} <= set(words("银行宣布提高利率", chinese))
    assert words("東京で寿司を食べました", Analyzer(["ja"])) == ["東京", "寿司", "食べる"]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The government announced a new budget for schools", "en"),
        ("Die Regierung hat einen neuen Haushalt für Schulen angekündigt", "de"),
        ("政府宣布了新的学校预算，教师的工资将会提高", "zh"),
    ],
)
def test_language(text, language):
    assert detect_languages([f"{text} {i}" for i in range(10)]) == [language]


def test_vocabulary_has_phrases_and_spellings_and_no_stop_words():
    texts = [f"the NASA credit card and {thing}" for thing in ("rain", "snow", "hail", "fog")] + ["rain or snow"] * 6
    vocabulary = build_vocabulary([ENGLISH.analyze(text).words for text in texts], stop_words(["en"]))
    assert {"credit card", "credit", "rain"} <= set(vocabulary.terms)
    assert "the" not in vocabulary.terms
    assert "NASA" in vocabulary.labels
    counts = vocabulary.count([["Credit", "card", "", "credit", "", "card", "unknown"]])
    assert (counts[0, vocabulary.index["credit card"]], counts[0, vocabulary.index["credit"]]) == (1, 2)
