import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import topicflow


def test_dataframe_rows_keep_their_places_and_ids():
    frame = pd.DataFrame({"id": [101, None, 103], "text": ["One", None, "Three"]})
    documents = topicflow.ingest(frame)
    assert documents.text.tolist() == ["One", "", "Three"]
    assert documents.id[0] == "101"
    assert documents.id[2] == "103"


CELLS = ["One", None, "404"]


@pytest.mark.parametrize(
    "data",
    [
        pd.Series(CELLS, dtype="string"),
        ["One", pd.NaT, np.int64(404)],
        pd.Series(["One", np.nan, 404.0]),
        pa.chunked_array([CELLS]),
        pa.table({"text": CELLS}),
        pa.table({"text": CELLS}).to_reader(),
        pd.read_csv(io.StringIO("id,text\n1,One\n2,\n3,404\n"), chunksize=2),
        (cell for cell in CELLS),
    ],
    ids=lambda data: type(data).__name__,
)
def test_any_container_keeps_each_cell_in_its_place(data):
    assert topicflow.ingest(data).text.tolist() == ["One", "", "404"]


@pytest.mark.parametrize("container", [iter, set, pd.Series])
def test_paths_may_come_in_any_container(save, container):
    assert topicflow.ingest(container([save("a.txt", "One")])).text.tolist() == ["One"]


def test_a_nested_list_is_refused_with_its_place():
    with pytest.raises(topicflow.InputError, match="item 1: found list"):
        topicflow.ingest(["One", ["Two"]])
