from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import topicflow
from topicflow import InputError
from topicflow.readers import rejects

NEVER = datetime(9999, 12, 31, 23, 59, 59)


def test_a_partitioned_folder_gives_its_columns_and_none_of_its_bookkeeping(tmp_path):
    table = pa.table({"text": ["One", "Two"], "date": ["2024-03-01", "2024-03-02"], "team": ["a/b c", None]})
    pq.write_to_dataset(table, tmp_path / "lake", ["date", "team"])
    (tmp_path / "lake/_SUCCESS").touch()
    documents = topicflow.ingest(tmp_path / "lake")
    assert documents.date.tolist() == ["2024-03-01", "2024-03-02"]
    assert documents.meta.tolist() == [{"team": "a/b c"}, {"team": None}]


@pytest.mark.parametrize(("zone", "as_spark"), [(None, False), ("Asia/Tokyo", False), (None, True)])
def test_the_end_of_time_is_read(tmp_path, zone, as_spark):
    table = pa.table({"text": ["One"], "closed": pa.array([NEVER], pa.timestamp("us", zone))})
    pq.write_table(table, tmp_path / "in.parquet", use_deprecated_int96_timestamps=as_spark, store_schema=not as_spark)
    assert topicflow.ingest(tmp_path / "in.parquet").meta[0]["closed"].startswith("9999-12-31T23:59:59")


def test_a_time_past_the_year_9999_matters_only_as_the_date(tmp_path):
    pq.write_table(pa.table({"text": ["One"], "due": pa.array([2**62], pa.timestamp("us"))}), tmp_path / "in.parquet")
    assert topicflow.ingest(tmp_path / "in.parquet").meta[0] == {"due": None}
    with pytest.raises(InputError, match=r"row 1.*out of range"):
        topicflow.ingest(tmp_path / "in.parquet", date="due")


@pytest.mark.parametrize("cell", ["word " * 20_000, ["word " * 20_000], {"body": "word " * 20_000}], ids=type)
@pytest.mark.parametrize("store_schema", [True, False])
def test_a_repeated_value_counts_each_time_towards_the_limit(tmp_path, monkeypatch, cell, store_schema):
    monkeypatch.setattr(rejects, "ALWAYS_ALLOWED_UNPACKED_BYTES", 1_000_000)
    table = pa.table({"text": ["One"] * 100, "other": [cell] * 100})
    pq.write_table(table, tmp_path / "in.parquet", compression="zstd", store_schema=store_schema)
    with pytest.raises(InputError, match="unpacks to over"):
        topicflow.ingest(tmp_path / "in.parquet")
