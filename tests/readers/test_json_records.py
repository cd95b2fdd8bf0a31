import pandas as pd
import pytest

import topicflow


@pytest.mark.parametrize("orient", ["records", "columns", "table"])
def test_json_as_pandas_saves_it(save, orient):
    texts = ["My card is late.", "Charged twice."]
    frame = pd.DataFrame({"text": texts, "n": [1, 2]})
    path = save("in.json", frame.to_json(orient=orient))
    assert topicflow.ingest(path).text.tolist() == texts
