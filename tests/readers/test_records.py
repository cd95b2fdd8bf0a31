from planted import write_jsonl

import topicflow


def test_units_are_joined_by_newlines(tmp_path):
    record = {"units": ["Hi.", "Hello."], "speakers": ["A", "B"], "room": 4}
    documents = topicflow.ingest(write_jsonl(tmp_path / "in.jsonl", [record]))
    assert documents.text.tolist() == ["Hi.\nHello."]
    assert documents.meta.tolist() == [{"room": 4}]


def test_a_text_in_styled_runs_is_joined():
    record = {"text": ["Charged ", {"type": "bold", "text": "twice"}, "."]}
    assert topicflow.ingest([record]).text[0] == "Charged twice."


def derived_ids(texts):
    return topicflow.ingest(texts).id.tolist()


def test_derived_ids_count_repeats_and_do_not_depend_on_position():
    ids = derived_ids(["a", "b", "a"])
    assert len(set(ids)) == 3
    assert set(ids) == set(derived_ids(["b", "a", "a"]))


def test_derived_ids_ignore_white_space_and_the_encoding_of_accents():
    assert derived_ids(["café\nau lait"]) == derived_ids(["cafe\u0301\r\nau\xa0lait "])
