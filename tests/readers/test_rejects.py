import json

import pytest
from planted import corpus, records

import topicflow
from topicflow import InputError


def test_unusable_rows_stop_a_run_or_are_listed(save):
    texts = corpus(5)[0]
    good_lines = [json.dumps(record) for record in records(texts)]
    repeated_id = good_lines[0]
    bad_lines = ["{cut", repeated_id, '{"text": "A", "date": "soon"}', "7"]
    path = save("in.jsonl", "\n".join(good_lines + bad_lines))

    with pytest.raises(InputError, match=r"line 21.*bad_rows=skip"):
        topicflow.run(path, model="nmf", topics=4, segment=False)

    result = topicflow.run(path, model="nmf", topics=4, segment=False, settings={"input.bad_rows": "skip"})
    assert len(result.documents) == 20
    assert result.info["counts"]["rejected"] == 4
    lines = [place.partition(",")[0] for place in result.table("rejected").place]
    assert sorted(lines) == ["line 21", "line 22", "line 23", "line 24"]
