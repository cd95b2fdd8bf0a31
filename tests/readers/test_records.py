from planted import write_jsonl

import topicflow


def test_units_are_joined_by_newlines(tmp_path):
    record = {"units": ["Hi.", "Hello."], "speakers": ["A", "B"], "room": 4}
    documents = topicflow.ingest(write_jsonl(tmp_path / "in.jsonl", [record]))
    assert documents.text.tolist() == ["Hi.\nHello."]
    assert documents.meta.tolist() == [{"room": 4}]
