import csv
import io

import openpyxl
import pandas as pd
import pytest

from topicflow.exports.tables import TABLES


@pytest.mark.download
@pytest.mark.parametrize("table", ["documents", "topics"])
def test_no_cell_is_a_formula(awkward_project, tmp_path, table):
    awkward_project.export(table, tmp_path / "t.csv")
    lines = csv.reader(io.StringIO((tmp_path / "t.csv").read_text("utf-8-sig")))
    cells = [cell for line in lines for cell in line]
    assert any("=SUM(1,2)" in cell for cell in cells)
    assert not any(cell.startswith(("=", "@", "-m")) for cell in cells)

    awkward_project.export(table, tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert all(cell.data_type != "f" for row in sheet for cell in row)


@pytest.mark.download
@pytest.mark.parametrize("table", TABLES)
def test_every_table_exports_in_every_format(awkward_project, tmp_path, table):
    readers = {"csv": pd.read_csv, "xlsx": pd.read_excel, "parquet": pd.read_parquet}
    for suffix, read in readers.items():
        path = tmp_path / f"t.{suffix}"
        awkward_project.export(table, path)
        assert read(path).shape == awkward_project.table(table).shape
