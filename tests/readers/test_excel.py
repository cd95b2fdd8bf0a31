import zipfile
from datetime import datetime

import openpyxl
import pytest

import topicflow
from topicflow import InputError


def save_workbook(path, **rows_by_sheet):
    """Save a sheet for each keyword, after an empty one. Cell A3 of each shows leading zeros."""
    workbook = openpyxl.Workbook()
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
        sheet["A3"].number_format = "000"
    workbook.save(path)
    return path


def test_cells_are_read_as_they_are_shown(tmp_path):
    rows = [
        ["Tickets"],
        ["id", "text", "date"],
        [7, "One_x000D_\nline", datetime(2024, 3, 4)],
        [8.0, "Two", None, "aside"],
    ]
    path = save_workbook(tmp_path / "in.xlsx", Notes=[["About"], ["Nothing"]], Data=rows)
    documents = topicflow.ingest(path)
    assert documents.id.tolist() == ["007", "8"]
    assert documents.text.tolist() == ["One\r\nline", "Two"]
    assert documents.date[0] == "2024-03-04"
    assert documents.meta[1] == {"column 4": "aside"}


def test_two_likely_sheets_need_a_choice(tmp_path):
    path = save_workbook(tmp_path / "in.xlsx", May=[["text"], ["One"]], June=[["text"], ["Two"]])
    with pytest.raises(InputError, match=r"'May' or 'June'.*input\.table"):
        topicflow.ingest(path)
    assert topicflow.ingest(path, settings={"input.table": "june"}).text.tolist() == ["Two"]
    assert topicflow.ingest(path, settings={"input.table": "*"}).text.tolist() == ["One", "Two"]


def test_a_formula_with_no_stored_result_is_not_read_as_empty(tmp_path):
    path = save_workbook(tmp_path / "in.xlsx", Data=[["text"], ["=B1&C1"]])
    with pytest.raises(InputError, match="cell A2 is a formula"):
        topicflow.ingest(path)


def test_an_uncalculated_formula_in_an_unused_column_is_empty(tmp_path, caplog):
    rows = [["text", "length"], ["One", "=LEN(A2)"], [None, "=LEN(A3)"]]
    documents = topicflow.ingest(save_workbook(tmp_path / "in.xlsx", Data=rows))
    assert documents.meta.tolist() == [{"length": None}]
    assert "no stored result" in caplog.text


def test_merged_cells_fill_their_rows_and_errors_are_empty(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["Tickets"], ["team", "text"], ["Cards", "One"], [None, "Two"], ["Shop", "#N/A"]]:
        workbook.active.append(row)
    workbook.active.merge_cells("A1:B1")
    workbook.active.merge_cells("A3:A4")
    workbook.active["XFD3"].number_format = "0.0"
    workbook.save(tmp_path / "in.xlsx")
    documents = topicflow.ingest(tmp_path / "in.xlsx")
    assert documents.text.tolist() == ["One", "Two", ""]
    assert documents.meta.tolist() == [{"team": "Cards"}, {"team": "Cards"}, {"team": "Shop"}]


def test_a_strict_open_xml_workbook_is_read(tmp_path):
    usual = save_workbook(tmp_path / "usual.xlsx", Data=[["text"], ["One"]])
    with zipfile.ZipFile(usual) as source, zipfile.ZipFile(tmp_path / "strict.xlsx", "w") as strict:
        for name in source.namelist():
            part = source.read(name)
            for kind in (b"spreadsheetml", b"officeDocument"):
                part = part.replace(b"schemas.openxmlformats.org/%b/2006" % kind, b"purl.oclc.org/ooxml/%b" % kind)
            strict.writestr(name, part)
    assert topicflow.ingest(tmp_path / "strict.xlsx").text.tolist() == ["One"]
