import csv
import io

import openpyxl
import pandas as pd
import pytest
from planted import corpus, records

import topicflow
from topicflow import ConfigError
from topicflow.outputs.exports import write_file
from topicflow.outputs.tables import TABLES, Rows

SCRIPT, FORMULA = "<script>alert(1)</script>", "=SUM(1,2)"


@pytest.fixture(scope="module")
def hostile():
    rows = records([f"{FORMULA} {SCRIPT} {text}" for text in corpus(10)[0]], prefix="@", note=FORMULA, Topic="desk")
    return topicflow.run([row | {"-mixed": [1, "one"][i % 2], "ctrl": "a\x01"} for i, row in enumerate(rows)])


def test_metadata_is_kept_and_renamed_only_if_it_collides(hostile):
    first = hostile.documents.iloc[0]
    assert (first["note"], first["meta_Topic"]) == (FORMULA, "desk")


def test_markup_stays_text_in_the_report(hostile):
    page = (hostile.path / "report.html").read_text("utf-8")
    assert SCRIPT not in page
    assert "&lt;script&gt;" in page


@pytest.mark.parametrize("table", ["documents", "topics"])
def test_no_cell_is_a_formula(hostile, tmp_path, table):
    hostile.export(table, tmp_path / "t.csv")
    hostile.export(table, tmp_path / "t.xlsx")
    cells = [cell for row in csv.reader(io.StringIO((tmp_path / "t.csv").read_text("utf-8-sig"))) for cell in row]
    assert any(FORMULA in cell for cell in cells)
    assert not any(cell.startswith(("=", "@", "-m")) for cell in cells)
    assert all(cell.data_type != "f" for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active for cell in row)


@pytest.mark.parametrize("table", TABLES)
def test_every_table_exports_in_every_format(hostile, tmp_path, table):
    readers = {"csv": pd.read_csv, "xlsx": pd.read_excel, "parquet": pd.read_parquet}
    for suffix, read in readers.items():
        hostile.export(table, tmp_path / f"t.{suffix}")
        assert read(tmp_path / f"t.{suffix}").shape == hostile.table(table).shape


def test_excel_refuses_what_it_would_cut(tmp_path):
    with pytest.raises(ConfigError, match="Row 2"):
        write_file(Rows(["text"], [{"text": "x" * 40_000}]), tmp_path / "t.xlsx", "xlsx")
    assert list(tmp_path.iterdir()) == []
