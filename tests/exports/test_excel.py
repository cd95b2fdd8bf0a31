from datetime import datetime

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from topicflow import ConfigError
from topicflow.exports import excel
from topicflow.exports.tables import Rows
from topicflow.exports.writing import write_file


@pytest.fixture
def sheet_of(tmp_path):
    """A function that writes one column to Excel, and returns the sheet that is read back."""

    def write(values, heading="column"):
        write_file(Rows([heading], [{heading: value} for value in values]), tmp_path / "t.xlsx", "xlsx")
        return openpyxl.load_workbook(tmp_path / "t.xlsx").active

    return write


def values_in(sheet):
    return [row[0] for row in sheet.values][1:]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["4", "", "-12", None, "0"], [4, None, -12, None, 0]),
        (["12.50", "3.00", "7"], [12.5, 3, 7]),
        (["4.0", "4.25"], [4, 4.25]),
        ([1, "2", 0.5], [1, 2, 0.5]),
        ([True, False], [True, False]),
        (["2024-03-04", "2024-03-04T10:30:00"], [datetime(2024, 3, 4), datetime(2024, 3, 4, 10, 30)]),
        (["2024-03-04T00:30:00+01:00"], [datetime(2024, 3, 3, 23, 30)]),
    ],
)
def test_numbers_and_dates_are_typed(sheet_of, values, expected):
    assert values_in(sheet_of(values)) == expected


@pytest.mark.parametrize(
    "values",
    [
        ["10001", "02134"],
        ["1.9", "1.10"],
        ["5", "+447700900123"],
        ["5", "1e5"],
        ["5", "4111111111111111"],
        ["5", "n/a"],
        ["5", "٥"],
        ["2024-03-04", "1790-01-08"],
        ["2024-03-04", "2024-13-45"],
    ],
)
def test_one_value_that_would_change_keeps_the_column_as_text(sheet_of, values):
    assert values_in(sheet_of(values)) == values


def test_ids_and_long_integers_are_text(sheet_of):
    assert values_in(sheet_of(["7", "12"], "id")) == ["7", "12"]
    assert values_in(sheet_of([5, 2**60])) == ["5", str(2**60)]


def test_a_cell_shows_its_padding_and_its_time_zone(sheet_of):
    assert sheet_of(["12.50"])["A2"].number_format == "0.00"
    assert "UTC" in sheet_of(["2024-03-04T00:30:00Z"])["A2"].number_format


def test_text_like_a_formula_is_kept_whole_as_text(sheet_of):
    texts = ["=SUM(1,2)", "-x3", "@me", "#N/A", "{=A1}", "<r>a & b</r>"]
    sheet = sheet_of(texts, "=heading")
    assert values_in(sheet) == texts
    assert all(cell.data_type == "s" and cell.quotePrefix for cell in sheet["A"])


def test_the_header_is_frozen_and_filters_every_row(sheet_of):
    sheet = sheet_of(["a", "b"])
    assert sheet.freeze_panes == "A2"
    assert sheet.auto_filter.ref == "A1:A3"


@pytest.mark.parametrize("text", ["word " * 15_000, "🙂" * 20_000, "a\x01" * 9_000], ids=["long", "emoji", "escapes"])
def test_a_long_text_goes_on_in_added_columns(sheet_of, caplog, text):
    header, short, long = sheet_of(["short", text], "text").values
    assert header[:2] == ("text", "text (2)")
    assert short[:2] == ("short", None)
    assert "".join(map(unescape, long)) == text
    assert all(len(part.encode("utf-16-le")) <= 2 * 32_767 for part in long)
    assert "go on in added columns" in caplog.text


def test_too_many_rows_are_refused_and_nothing_is_written(sheet_of, tmp_path, monkeypatch):
    monkeypatch.setattr(excel, "MAX_ROWS", 3)
    with pytest.raises(ConfigError, match="--format csv"):
        sheet_of(["a", "b", "c"])
    assert list(tmp_path.iterdir()) == []
