import shutil
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from planted import corpus

import topicflow
from topicflow import InputError
from topicflow.readers import opening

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
    monkeypatch.setattr(opening, "_ALWAYS_ALLOWED_UNPACKED_BYTES", 1_000_000)
    table = pa.table({"text": ["One"] * 100, "other": [cell] * 100})
    pq.write_table(table, tmp_path / "in.parquet", compression="zstd", store_schema=store_schema)
    with pytest.raises(InputError, match="unpacks to over"):
        topicflow.ingest(tmp_path / "in.parquet")


@pytest.fixture
def lake(tmp_path):
    """A partitioned table in which a row was overwritten, another deleted and a third updated."""
    folder = tmp_path / "data" / "my lake"

    def write(mode, *texts):
        table = pa.table({"text": texts, "team": ["a/b c"] * len(texts)})
        write_deltalake(folder, table, mode=mode, partition_by=["team"])

    write("error", "Overwritten")
    write("overwrite", "One", "Deleted")
    DeltaTable(folder).delete("text = 'Deleted'")
    write("append", "Wrong", "Three")
    DeltaTable(folder).update(new_values={"text": "Two"}, predicate="text = 'Wrong'")
    return folder


def test_only_current_rows_are_read_wherever_the_table_lies(lake):
    for path in [lake, lake.parent, lake.parent / "*"]:
        documents = topicflow.ingest(path)
        assert documents.text.tolist() == ["One", "Two", "Three"]
        assert documents.meta[0] == {"team": "a/b c"}


@pytest.mark.parametrize("setting", [{"delta.enableDeletionVectors": "true"}, {"delta.columnMapping.mode": "name"}])
def test_a_table_with_newer_features_is_read(tmp_path, setting):
    write_deltalake(tmp_path, pa.table({"text": ["One", "Deleted"]}), configuration=setting)
    DeltaTable(tmp_path).delete("text = 'Deleted'")
    assert topicflow.ingest(tmp_path).text.tolist() == ["One"]


def test_a_tables_files_are_not_read_without_its_log(lake, tmp_path):
    for part in [lake / "*/*.parquet", next(lake.glob("team=*")), next(lake.glob("*/*.parquet"))]:
        with pytest.raises(InputError, match="part of a Delta table"):
            topicflow.ingest(part)
    for top in [lake, lake.parent]:
        with pytest.raises(InputError, match=r"Delta table.*Unpack"):
            topicflow.ingest(shutil.make_archive(tmp_path / "lake", "zip", top))


def test_a_missing_file_or_extra_is_refused(lake, monkeypatch):
    shutil.rmtree(next(lake.glob("team=*")))
    with pytest.raises(InputError, match="not in its folder"):
        topicflow.ingest(lake)
    monkeypatch.setattr("topicflow.readers.parquet.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"topicflow\[delta\]"):
        topicflow.ingest(lake)


@pytest.mark.parametrize(("log", "kind"), [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/1.commit", "Hudi")])
def test_other_tables_with_a_log_are_refused(tmp_path, log, kind):
    for name in [log, "data/0.parquet"]:
        path = tmp_path / "in/table" / name
        path.parent.mkdir(parents=True)
        path.touch()
    archive = shutil.make_archive(tmp_path / "in", "zip", tmp_path / "in")
    for path in [tmp_path / "in", tmp_path / "in/table/data", archive]:
        with pytest.raises(InputError, match=f"{kind}.*Export"):
            topicflow.ingest(path)


def test_a_refresh_follows_the_table_and_remembers_a_zone(tmp_path):
    def append(texts):
        table = pa.table({"text": texts, "date": ["2024-03-04 09:15 CST"] * len(texts)})
        write_deltalake(tmp_path / "lake", table, mode="append")

    texts = corpus(20)[0]
    append(texts[:60])
    zone = {"input.time_zones.CST": "Asia/Shanghai"}
    project = topicflow.run(tmp_path / "lake", tmp_path / "P", model="nmf", topics=4, segment=False, settings=zone)
    append(texts[60:63])
    DeltaTable(tmp_path / "lake").delete(f"text = '{texts[0]}'")
    summary = project.refresh(prune=True)
    assert (summary["added"], summary["removed"]) == (3, 1)
    assert set(project.documents.date) == {"2024-03-04T09:15:00+08:00"}
