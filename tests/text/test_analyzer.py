import subprocess
import sys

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


@pytest.mark.parametrize(
    "term", ["5G", "2FA", "C#", ".NET", "ASP.Net", "401k", "4K", "A320", "COVID-19", "64-bit", "O'Brien", "AT&T"]
)
def test_a_product_name_is_one_word(term):
    assert words(f"My {term}, ({term}) or {term}.") == ["My", term, term, "or", term]


@pytest.mark.parametrize("token", ["3rd", "10am", "9:30pm", "$5m", "2.5GB", "50k", "1990s", "ORD123456", "22-year-old"])
def test_a_quantity_or_a_long_code_is_no_word(token):
    assert words(f"after {token} again") == ["after", "again"]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "Ver\xadsiche\u200brung bzw. Auf\u200clage", ["Versicherung", "Auflage"]),
        ("fa", "نرم\u200cافزار\u200f کند", ["نرم\u200cافزار", "کند"]),
        ("uk", "комп’ютер комп'ютер компʼютер", ["комп'ютер"] * 3),
        ("he", 'דו"ח', ['דו"ח']),
        ("hi", "हिन्दी भाषा।", ["हिन्दी", "भाषा"]),
        ("fr", "L’application qu'il aime, pouvez-vous", ["application", "il", "aime", "pouvez"]),
        ("it", "dell'ordine", ["ordine"]),
        ("tr", "Ankara'da", ["Ankara"]),
        ("en", "Ann’s card doesn't, dont, we'll ❤️love", ["Ann", "card", "we", "love"]),
        ("zh", "5G网络", ["5G", "网络"]),
    ],
)
def test_words_are_found_as_their_language_writes_them(language, text, expected):
    assert words(text, Analyzer([language])) == expected


@pytest.mark.parametrize("run", ["=", "😀", "…", ".", "1.", "a-", "\u200b", "! ", "\n"])
def test_a_long_run_is_passed_over(run):
    assert words(f"help {run * 20_000} me") == ["help", "me"]


@pytest.mark.slow
def test_a_named_pipeline_gives_lemmas(tmp_path):
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("attribute_ruler").add([[{"LOWER": "mice"}]], {"LEMMA": "mouse"})
    nlp.to_disk(tmp_path)
    assert words("Mice like 5G", Analyzer(spacy_model=str(tmp_path))) == ["mouse", "like", "5G"]


def test_words_and_phrases_need_no_heavy_library():
    program = """
import sys
from topicflow.text.analyzer import Analyzer
from topicflow.text.stop_words import stop_words
from topicflow.text.vocabulary import build_vocabulary
words = Analyzer(["en", "de"]).analyze("The credit card is late. Dr. Lee called.").words
assert "credit card" in build_vocabulary([words] * 3, stop_words(["en", "de"])).terms
assert not {"torch", "spacy", "gensim"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
