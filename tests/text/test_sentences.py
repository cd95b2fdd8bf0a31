from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicflow.text.analyzer import Analyzer
from topicflow.text.sentences import pieces

ENGLISH = Analyzer()


def sentences(text, analyzer=ENGLISH):
    return pieces(text, analyzer.analyze(text).sentence_starts)


def test_sentences_keep_their_space_and_quotes():
    text = '  Dr. Lee left.  "Why?" she asked.\r\n\r\nA heading\n\n- one\n- two'
    assert sentences(text) == [
        "  Dr. Lee left.  ",
        '"Why?" she asked.\r\n\r\n',
        "A heading\n\n",
        "- one\n",
        "- two",
    ]


def test_a_chinese_stop_ends_a_sentence():
    assert sentences("今天天气很好。我们去北京大学。", Analyzer(["zh"])) == ["今天天气很好。", "我们去北京大学。"]


@given(st.text(alphabet='ab .!?\n\r"。中💳\u0301<>/@', max_size=200))
def test_offsets_rise_and_cover_any_text(text):
    analysis = ENGLISH.analyze(text)
    assert analysis.sentence_starts[0] == 0
    assert all(start < next_start < len(text) for start, next_start in pairwise(analysis.sentence_starts))
    assert analysis.offsets == sorted(analysis.offsets)


@pytest.mark.parametrize("text", ["word " * 2000, "字" * 3000, "x" * 3000], ids=["words", "chinese", "one word"])
def test_an_unpunctuated_run_is_broken_up(text):
    assert max(map(len, sentences(text))) <= 400


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", ["Okafor et al. (2020) showed it in Fig. 3 and Eq. A2. ", "Room No. 5 took approx. forty days."]),
        ("en", ["J. A. Smith met Mr. May in the U.S. Senate. ", "He left the U.S. ", "It rained."]),
        ("en", ["I said no. ", "Then I called tech. support, etc. ", "They hung up.", "Nobody cares "]),
        ("en", ["my card is late. ", "it was due on monday! ", "please help"]),
        ("en", ["Do this:\n", "1. Open System.Net.Mail now.\n", "2. Wait... and wait."]),
        ("de", ["Am 3. März kamen z.B. Äpfel bzw. Birnen. ", "Das war 2014. ", "Birnen fehlten."]),
        ("en", ["We go to Ms. Falk. ", "Run ./configure and keras.models.Sequential first."]),
        ("de", ["Er traf in der 74. Minute. ", "Dann war Schluss."]),
        ("hi", ["यह देर से आया। ", "मुझे पैसे चाहिए।"]),
    ],
)
def test_only_the_end_of_a_sentence_ends_one(language, expected):
    assert sentences("".join(expected), Analyzer([language])) == expected
