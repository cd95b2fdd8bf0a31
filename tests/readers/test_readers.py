import csv
import gzip
import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import write_jsonl

import topicflow
from topicflow import InputError

TEXTS = ["My card is late, and I need it.", "The café charged me €12 twice.", 'She said "no".\nThen left.']
ROWS = [["id", "text", "date"], *zip(["007", "7", "a"], TEXTS, ["2024-03-04", "2024-03-25", "2024-11-02"], strict=True)]


def delimited(rows=ROWS, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(rows)
    return out.getvalue()


def read(tmp_path, content, name="in.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return topicflow.ingest(tmp_path / name, **options)


AS_RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
SAVED_AS = {
    "comma.csv": delimited(),
    "semicolon.csv": delimited(delimiter=";"),
    "tab.tsv": delimited(delimiter="\t"),
    "declared.csv": "sep=|\n" + delimited(delimiter="|"),
    "bom.csv": delimited().encode("utf-8-sig"),
    "utf16.csv": delimited().encode("utf-16"),
    "windows.csv": delimited().encode("cp1252"),
    "titled.csv": "Tickets,,\nExported today,,\n,,\n" + delimited() + ",,\n",
    "headers.CSV": delimited([[" ID", "Text ", "DATE"], *ROWS[1:]]),
    "fenced.csv": f"```csv\n{delimited()}```\n",
    "padded.csv": "".join(", ".join('"{}"'.format(cell.replace('"', '""')) for cell in row) + "\n" for row in ROWS),
    "list.jsonl": json.dumps(AS_RECORDS, indent=1),
    "packed.csv.gz": gzip.compress(delimited().encode()),
    "lines.jsonl": "\n\n".join(map(json.dumps, AS_RECORDS)),
    "lines.json": "\n".join(map(json.dumps, AS_RECORDS)),
    "wrapped.json": json.dumps({"count": 3, "data": AS_RECORDS}),
    "table.parquet": pd.DataFrame(AS_RECORDS).astype({"date": "datetime64[ns]"}).to_parquet(),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_every_way_of_saving_reads_the_same(tmp_path, name):
    assert read(tmp_path, SAVED_AS[name], name)[ROWS[0]].to_dict("records") == AS_RECORDS


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=30), min_size=1, max_size=6))
def test_any_text_survives_csv(tmp_path_factory, texts):
    content = delimited([["id", "text"], *enumerate(texts)])
    assert read(tmp_path_factory.mktemp("csv"), content).text.tolist() == texts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.csv", "", "no documents"),
        ("in.csv", b"\x89PNG\0\0\0\r" + bytes(range(256)), "binary"),
        ("in.csv", 'id,text\n1,Fine\n2,"Never closed\n3,Fine\n', "line 3.*quot"),
        ("in.csv", "id,text\n1,Fine\n2,One, two\n3,Fine\n", "line 3: 3 fields"),
        ("in.csv", "id,text\n1,One\n1,Two\n", "line 3: duplicate id '1'.*line 2"),
        ("in.csv", "subject,body\nCard late,Need it\n", "'subject' or 'body'.*--text"),
        ("in.csv", "text,date\nOne,04/03/2024\n", "line 2.*ambiguous.*date_order"),
        ("in.csv", "text,date\nOne,25/03/2024\nTwo,03/26/2024\n", "line 3.*day first"),
        ("in.csv", "text,date\nOne,soon\n", "line 2.*'soon'"),
        ("in.csv", "text\ncafé\n".encode() + b"caf\xe9\n", "line 3.*encoding"),
        ("in.jsonl", '{"text": "Fine"}\n{"text": "Cut', "line 2"),
        ("in.jsonl", '{"units": ["a", "b"], "speakers": ["x"]}', "line 1.*speakers"),
        ("in.jsonl.gz", gzip.compress(b'{"text": "Fine"}\n' * 99, mtime=0)[:-9], "cannot be read"),
        ("in.parquet", "not parquet", "Parquet"),
        ("in.exe", "text", r"\.csv"),
    ],
)
def test_bad_input_names_the_file_the_place_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, content, name)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (["04/03/2024", "25/03/2024"], ["2024-03-04", "2024-03-25"]),
        (["3/4/24", "3/25/24 2:30 PM"], ["2024-03-04", "2024-03-25T14:30:00"]),
        (["04.03.2024"], ["2024-03-04"]),
        (["4 March 2024", "March 2024", "1999"], ["2024-03-04", "2024-03", "1999"]),
        (["1709553600", "1709553600000"], ["2024-03-04T12:00:00+00:00"] * 2),
        (["45355", "20240304"], ["2024-03-04"] * 2),
    ],
)
def test_dates(tmp_path, typed, expected):
    assert read(tmp_path, delimited([["text", "date"], *(["Hello", d] for d in typed)])).date.tolist() == expected


def test_text_column_is_detected_and_announced(tmp_path, caplog):
    found = read(tmp_path, delimited([["Status", "Body"], *(["Open", text] for text in TEXTS)]))
    assert found.text.tolist() == TEXTS
    assert found.meta[0] == {"Status": "Open"}
    assert "'Body'" in caplog.text


def test_several_text_columns_are_joined_and_a_wrong_one_gets_a_suggestion(tmp_path):
    content = "Subject,Body\nLate,Where is it\n"
    assert read(tmp_path, content, text=["subject", "body"]).text[0] == "Late\n\nWhere is it"
    with pytest.raises(InputError, match="Did you mean Body"):
        read(tmp_path, content, text="Bodyy")


def test_derived_ids_count_repeats_and_do_not_depend_on_position():
    first, second = (topicflow.ingest(texts).id.tolist() for texts in (["a", "b", "a"], ["b", "a", "a"]))
    assert len(set(first)) == 3
    assert set(first) == set(second)
    assert topicflow.ingest(["café\nau lait"]).id[0] == topicflow.ingest(["cafe\u0301\r\nau\xa0lait "]).id[0]


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        ("line", ["One", "two.", "Three."]),
        ("paragraph", ["One\ntwo.", "Three."]),
        ("file", ["One\r\ntwo.\r\n \r\nThree."]),
    ],
)
def test_split(tmp_path, split, expected):
    assert read(tmp_path, "One\r\ntwo.\r\n \r\nThree.", "in.txt", split=split).text.tolist() == expected


def test_folders_are_read_recursively_without_hidden_files(tmp_path, caplog):
    for name in "notes/a.txt", "notes/old/b.md", "notes/.hidden.txt", "notes/.git/c.txt", "notes/photo.png":
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text("Same words")
    assert topicflow.ingest(tmp_path / "notes").id.tolist() == ["notes/a.txt", "notes/old/b.md"]
    assert "photo.png" in caplog.text


def test_units_are_joined_by_newlines(tmp_path):
    path = write_jsonl(tmp_path / "in.jsonl", [{"units": ["Hi.", "Hello."], "speakers": ["A", "B"], "room": 4}])
    assert topicflow.ingest(path)[["text", "meta"]].values.tolist() == [["Hi.\nHello.", {"room": 4}]]


def test_dataframe_rows_keep_their_places_and_ids():
    frame = pd.DataFrame({"id": [101, None, 103], "text": ["One", None, "Three"]})
    found = topicflow.ingest(frame)
    assert found.text.tolist() == ["One", "", "Three"]
    assert (found.id[0], found.id[2]) == ("101", "103")


def test_a_list_holds_texts_unless_its_strings_are_plainly_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "a.txt").write_text("From the file")
    assert topicflow.ingest(["data"]).text.tolist() == ["data"]
    assert topicflow.ingest(["a.txt"]).text.tolist() == ["From the file"]
    with pytest.raises(InputError, match="no such file"):
        topicflow.ingest(["missing.csv"])
