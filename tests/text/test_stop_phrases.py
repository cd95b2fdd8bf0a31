from topicflow.models import model_class
from topicflow.notices import collect_notices
from topicflow.text.stop_phrases import as_stop_phrases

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
