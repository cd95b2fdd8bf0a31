import gzip

import pytest

import topicflow
from topicflow import InputError
from topicflow.readers import rejects


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "word " * 300, "longer than the limit"),
        ("a.csv", "text\n" + "word " * 300, "line 2: longer than the limit"),
        ("a.jsonl", '{"text": "A", "deep": ' + "[" * 200 + "]" * 200 + "}", "nests over 100"),
        ("a.csv.gz", gzip.compress(b"text\n" + b"word\n" * 900_000), "unpacks to over"),
    ],
    ids=["file", "line", "nesting", "unpacked"],
)
def test_input_past_a_limit_is_refused(save, monkeypatch, name, content, message):
    monkeypatch.setattr(rejects, "MAX_RECORD_CHARACTERS", 1000)
    monkeypatch.setattr(rejects, "ALWAYS_ALLOWED_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match=message):
        topicflow.ingest(save(name, content))
