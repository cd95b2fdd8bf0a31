"""Every table in every format, and the workbook."""

import csv
import io
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
from planted import corpus, records

import topicflow
from topicflow.exports.tables import TABLES

pytestmark = pytest.mark.download


def test_the_workbook_has_topics_documents_and_trends(full_project, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        # It needs no temporary folder, which may be full.
        patch.setattr("tempfile.tempdir", str(tmp_path / "unusable"))
        full_project.export("workbook", tmp_path / "all.xlsx")
    sheets = pd.read_excel(tmp_path / "all.xlsx", sheet_name=None)
    assert list(sheets) == ["topics", "documents", "trends", "growth"]
    assert sheets["topics"]["name"].tolist() == full_project.topics["name"].tolist()
    assert sheets["documents"]["text"].tolist() == full_project.table("documents", with_text=True)["text"].tolist()
    assert sheets["documents"]["date"][0] == datetime(2024, 1, 1)
    assert sheets["trends"]["count"].sum() == len(full_project.documents)


def test_a_project_that_shows_no_text_has_none_in_its_workbook(tmp_path):
    texts = corpus(10)[0]
    project = topicflow.run(records(texts), model="nmf", topics=4, segment=False, settings={"report.text": False})
    project.export("workbook", tmp_path / "all.xlsx")
    book = openpyxl.load_workbook(tmp_path / "all.xlsx")
    assert book.sheetnames == ["topics", "documents"]
    cells = " ".join(str(value) for sheet in book for row in sheet.values for value in row)
    assert not any(text in cells for text in texts)


def test_a_workbook_needs_an_excel_file(cli, fitted, tmp_path):
    assert "-o FILE.xlsx" in cli("export", fitted.path, "workbook").err
    assert ".xlsx" in cli("export", fitted.path, "workbook", "-o", tmp_path / "all.csv").err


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


@pytest.mark.parametrize("table", TABLES)
def test_every_table_exports_in_every_format(awkward_project, tmp_path, table):
    readers = {"csv": pd.read_csv, "xlsx": pd.read_excel, "parquet": pd.read_parquet}
    for suffix, read in readers.items():
        path = tmp_path / f"t.{suffix}"
        awkward_project.export(table, path)
        assert read(path).shape == awkward_project.table(table).shape
