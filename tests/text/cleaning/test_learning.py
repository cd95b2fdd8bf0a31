import random

import pytest

from topicflow.text.cleaning.cleaner import Cleaner
from topicflow.text.cleaning.junk import as_non_answer
from topicflow.text.cleaning.learning import learn_boilerplate
from topicflow.text.cleaning.settings import CleanSettings

FOOTER = "Tänk på miljön innan du skriver ut. Tack!"


def word(rng):
    return "".join(rng.choices("bcdfgklmnaeiou", k=6))


def messages(count, seed=0):
    """Sentences that have no word in common."""
    rng = random.Random(seed)
    return [" ".join(word(rng) for _ in range(8)).capitalize() + "." for _ in range(count)]


def trained(texts, keep=()):
    learned = learn_boilerplate(sorted(set(texts)), Cleaner(CleanSettings()), keep)
    return Cleaner(CleanSettings(), [line.key for line in learned])


@pytest.mark.parametrize(
    "form",
    [
        f"{{text}}\n\n{FOOTER}",
        "{text} Ärende {number} är registrerat hos oss.",
        "{text}\nYour request was logged by {name} and will be looked at soon.",
        "Cześć {name}\n\n{text}\n\nPozdrawiam\n{name} {name}",
        "### What happened?\n\n{text}\n\n### Version\n\n_No response_",
        "{text}\n本メールは送信専用です。ご返信いただけません。",
    ],
)
def test_boilerplate_in_any_language_is_hidden_in_new_texts_too(form):
    rng = random.Random(1)

    def wrapped(text):
        return form.format(text=text, number=rng.randrange(10_000), name=word(rng).title())

    texts = messages(80)
    cleaner = trained([*map(wrapped, texts[:40]), *texts[40:]])
    (new,) = messages(1, seed=2)
    assert cleaner.clean_text(wrapped(new)).text == new


def test_a_sentence_that_is_a_whole_message_is_never_boilerplate():
    request = "Please reset my password."
    texts = [request, *(f"{request} {text}" for text in messages(40)), *messages(40, seed=1)]
    assert not trained(texts).boilerplate


def test_a_sentence_whose_texts_are_alike_is_never_boilerplate():
    texts = [f"Please reset my password. Login fails, {text}" for text in messages(40)]
    assert not trained([*texts, *messages(40, seed=1)]).boilerplate


def test_a_common_message_is_left_and_its_footer_is_hidden():
    texts = [f"{text}\n{FOOTER}" for text in messages(60)]
    texts += [f"Lost Card\n{FOOTER}\n{word(random.Random(seed)).title()}" for seed in range(12)]
    assert trained([*texts, *messages(40, seed=1)]).clean_text(f"Lost Card\n{FOOTER}").text == "Lost Card"


def test_a_footer_is_learned_though_most_texts_have_one_message():
    rng = random.Random(3)
    requests = [f"Please reset my password.\n{word(rng).title()}" for _ in range(300)]
    texts = [f"{text}\n{FOOTER}" if rng.random() < 0.5 else text for text in [*requests, *messages(60)]]
    assert trained(texts).clean_text(f"Please reset my password.\n{FOOTER}").text == "Please reset my password."


def test_a_tag_that_names_the_subject_is_left():
    texts = [f"Billing: {text}" for text in messages(10)] + [f"My billing {text}" for text in messages(20, seed=1)]
    assert not trained(texts).boilerplate


def test_copies_of_one_notice_teach_nothing():
    notices = [f"Order {number} has been sent today.\nThank you for your custom." for number in range(100)]
    assert not trained([*notices, *messages(40)]).boilerplate


def test_a_kept_phrase_is_not_learned():
    texts = [f"{text}\nSkickat från min telefon" for text in messages(40)]
    assert trained(texts).boilerplate
    assert not trained(texts, keep=["Min telefon"]).boilerplate


def test_non_answers():
    assert [as_non_answer(text) for text in ["N/A", " Nope. ", "xxx", "特になし"]] == ["n/a", "nope", "xxx", "特になし"]
    assert not any(map(as_non_answer, ["No parking", "C", "Good", "No 5", "", "?"]))
