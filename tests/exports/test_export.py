from datetime import datetime

import openpyxl
import pandas as pd
import pytest
from planted import corpus, records

import topicflow

pytestmark = pytest.mark.download


def test_the_workbook_has_topics_documents_and_trends(full_project, tmp_path):
    full_project.export("workbook", tmp_path / "all.xlsx")
    sheets = pd.read_excel(tmp_path / "all.xlsx", sheet_name=None)
    assert list(sheets) == ["topics", "documents", "trends"]
    assert sheets["topics"]["name"].tolist() == full_project.topics["name"].tolist()
    assert sheets["documents"]["text"].tolist() == full_project.table("documents", with_text=True)["text"].tolist()
    assert sheets["documents"]["date"][0] == datetime(2024, 1, 1)
    assert sheets["trends"]["count"].sum() == len(full_project.documents)


def test_a_project_that_shows_no_text_has_none_in_its_workbook(tmp_path):
    texts = corpus(10)[0]
    project = topicflow.run(records(texts), topics=4, settings={"report.text": False})
    project.export("workbook", tmp_path / "all.xlsx")
    book = openpyxl.load_workbook(tmp_path / "all.xlsx")
    assert book.sheetnames == ["topics", "documents"]
    cells = " ".join(str(value) for sheet in book for row in sheet.values for value in row)
    assert not any(text in cells for text in texts)


def test_a_workbook_needs_an_excel_file(cli, fitted, tmp_path):
    assert "-o FILE.xlsx" in cli("export", fitted.path, "workbook").err
    assert ".xlsx" in cli("export", fitted.path, "workbook", "-o", tmp_path / "all.csv").err
