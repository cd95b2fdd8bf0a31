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
