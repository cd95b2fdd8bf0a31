import pytest

from topicflow.text.language import detect_languages

SENTENCES = {
    "en": "The government announced a new budget for schools",
    "de": "Die Regierung hat einen neuen Haushalt für Schulen angekündigt",
    "zh": "政府宣布了新的学校预算，教师的工资将会提高",
}


def texts_in(language, count):
    return [f"{SENTENCES[language]} {number}" for number in range(count)]


@pytest.mark.parametrize("language", SENTENCES)
def test_one_language_is_detected(language):
    assert detect_languages(texts_in(language, 10)) == [language]


def test_languages_come_commonest_first_and_a_rare_one_is_left_out():
    assert detect_languages(texts_in("zh", 6) + texts_in("de", 13) + texts_in("en", 1)) == ["de", "zh"]


def test_too_little_text_is_taken_for_english():
    assert detect_languages(["Hund", "Katze"]) == ["en"]
