import csv

from hypothesis import given
from hypothesis import strategies as st

import topicflow

ANY_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=30)


@given(st.lists(ANY_TEXT, min_size=1, max_size=6))
def test_any_text_survives_csv(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("csv") / "in.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["id", "text"], *enumerate(texts)])
    assert topicflow.ingest(path, encoding="utf-8").text.tolist() == texts
