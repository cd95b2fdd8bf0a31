import pytest

from topicflow.models import model_class
from topicflow.support.notices import collect_notices
from topicflow.text.stop_words import stop_words

SUBJECTS = ["parcel late courier", "refund charged twice", "password reset login"]
TEXTS = [f"{subject} {number}. Kind regards, Ann's team" for subject in SUBJECTS for number in range(4)]


def test_a_stop_phrase_is_left_out_and_its_words_count_elsewhere(tmp_path):
    model = model_class("nmf")(n_topics=3, stop_words=["kind Regards", "Ann’s team"], languages=["en"])
    model.fit([*TEXTS, "a kind courier", "a kind refund"]).save(tmp_path / "model")
    model = model.load(tmp_path / "model")
    terms = model.vocabulary_.terms
    assert not {"regards", "kind regards", "ann", "team"} & set(terms)
    counts = model.vocabulary_.count([["kind", "courier"], ["Kind", "regards"]])
    assert counts[:, terms.index("kind")].toarray().ravel().tolist() == [1, 0]


@pytest.mark.parametrize(
    ("language", "function_words", "content_words"),
    [
        ("en", "the would however also", "computer system website problem order"),
        ("de", "wurde seit bereits", "menschen ordnung"),
        ("es", "puede así", "trabajo valor"),
        ("ru", "который также", "война город ребенок"),
        ("zh", "没有 已经", "银行"),
    ],
)
def test_a_list_has_function_words_and_no_subjects(language, function_words, content_words):
    listed = stop_words([language])
    assert set(function_words.split()) <= listed
    assert not set(content_words.split()) & listed


def test_a_language_without_a_list_gets_a_notice():
    with collect_notices() as notices:
        assert stop_words(["zu"]) == {"the", "of", "and", "with"}
    assert len(notices) == 1
    assert "'zu'" in notices[0]
