"""What Python users hand to the library's calls: sorted frames, globs, `~` and NumPy's numbers."""

import numpy as np
import pandas as pd
import pytest
from planted import corpus

import topicflow

LEXICAL = {"model": "nmf", "topics": np.int64(4), "segment": False, "settings": {"describe.keywords": np.int32(5)}}


def test_a_sorted_frame_gets_its_own_topics(tmp_path, monkeypatch):
    frame = pd.DataFrame({"text": corpus(per_subject=10)[0]}).sort_values("text")
    project = topicflow.run(frame, **LEXICAL)
    frame["topic"] = project.documents.topic
    assert frame.topic.tolist() == project.assign(frame.text.tolist()).topic.tolist()
    assert project.assign(frame[::2]).topic.equals(frame.topic[::2])

    monkeypatch.setenv("HOME", str(tmp_path))
    project.export("topics", "~/topics.csv")
    assert (tmp_path / "topics.csv").exists()


def test_the_files_of_a_glob_are_recorded_as_sources(tmp_path):
    pd.DataFrame({"text": corpus(per_subject=10)[0]}).to_csv(tmp_path / "a.csv", index=False)
    project = topicflow.run(tmp_path.glob("*.csv"), **LEXICAL)
    assert project.info["sources"][0]["paths"] == [str(tmp_path / "a.csv")]


@pytest.mark.download
def test_segment_takes_numpy_integers_and_warns_of_a_file_name():
    text = " ".join(corpus(per_subject=3)[0])
    assert len(topicflow.segment(text, segments=np.int64(2), max_tokens=np.int64(1000))) == 2
    with pytest.warns(UserWarning, match="read as a text"):
        topicflow.segment("notes.md")
