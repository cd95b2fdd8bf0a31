"""Workbooks, databases, documents, transcripts and archives; unusable rows; and the limits."""

import contextlib
import gzip
import io
import json
import sqlite3
import zipfile
from datetime import datetime

import docx
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import corpus, records

import topicflow
from topicflow import InputError
from topicflow.readers import limits
from topicflow.readers.document import InputSettings
from topicflow.readers.sources import read_documents

TEXTS = ["My card is late.", "Charged twice."]


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


def only(path, **settings):
    (document,) = read_documents(path, InputSettings(**settings))
    return document


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        sheet["A3"].number_format = "000"
    book.save(path)
    return path


def test_excel_cells_are_read_as_they_are_shown(tmp_path):
    rows = [
        ["Tickets"],
        ["id", "text", "date"],
        [7, "One_x000D_\nline", datetime(2024, 3, 4)],
        [8.0, "Two", None, "aside"],
    ]
    found = topicflow.ingest(workbook(tmp_path / "in.xlsx", Notes=[["About"], ["Nothing"]], Data=rows))
    assert found[["id", "text"]].values.tolist() == [["007", "One\r\nline"], ["8", "Two"]]
    assert (found.date[0], found.meta[1]) == ("2024-03-04", {"column 4": "aside"})


def test_two_likely_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "in.xlsx", May=[["text"], ["One"]], June=[["text"], ["Two"]])
    with pytest.raises(InputError, match=r"'May' or 'June'.*input\.table"):
        topicflow.ingest(path)
    assert topicflow.ingest(path, settings={"input.table": "june"}).text.tolist() == ["Two"]
    assert topicflow.ingest(path, settings={"input.table": "*"}).text.tolist() == ["One", "Two"]


def test_a_formula_with_no_stored_result_is_not_read_as_empty(tmp_path):
    with pytest.raises(InputError, match="cell A2 is a formula"):
        topicflow.ingest(workbook(tmp_path / "in.xlsx", Data=[["text"], ["=B1&C1"]]))


def test_sqlite_names_stay_names(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "a #1?.db")) as database, database:
        database.execute("CREATE TABLE users (name)")
        database.execute('CREATE TABLE "t""; DROP" (id, text)')
        database.executemany('INSERT INTO "t""; DROP" VALUES (?, ?)', enumerate(TEXTS))
    assert topicflow.ingest(tmp_path / "a #1?.db")[["id", "text"]].values.tolist() == [["0", TEXTS[0]], ["1", TEXTS[1]]]


@pytest.mark.parametrize("orient", ["records", "columns", "table"])
def test_json_as_pandas_saves_it(tmp_path, orient):
    path = saved(tmp_path, "in.json", pd.DataFrame({"text": TEXTS, "n": [1, 2]}).to_json(orient=orient))
    assert topicflow.ingest(path).text.tolist() == TEXTS


def test_a_zip_is_read_like_a_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("a/t.csv", "text\n" + TEXTS[0])
        archive.writestr("b.txt", TEXTS[1])
        archive.writestr("__MACOSX/._b.txt", "\0")
    found = topicflow.ingest(tmp_path / "in.zip")
    assert (found.text.tolist(), found.id[1]) == (TEXTS, "in.zip/b.txt")


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("id;Text\n1;{}\n2;{}\n", []),
        ('{{"text": "{}"}}\n{{"text": "{}"}}\n', []),
        ('["{}",\n"{}"]', []),
        ("{}\n{}\n", ["--split", "line"]),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(cli, monkeypatch, content, flags, pack):
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(pack(content.format(*TEXTS).encode()))))
    )
    assert [row["text"] for row in cli("ingest", "-", *flags).rows] == TEXTS


def test_html_keeps_headings_and_paragraphs_and_nothing_unseen(tmp_path):
    page = (
        '<meta charset="iso-8859-1"><title>Tab</title><nav>Home</nav><h2>Caf\xe9 <b>news</b></h2><script>x<y</script>'
        "<p>Fish &amp;\n  chips<br>cost<!-- not -->ly.<p hidden>No</p><table><tr><td>a</td><td>b</td></tr></table>"
    )
    assert (
        only(saved(tmp_path, "a.html", page.encode("latin-1"))).text == "## Café news\n\nFish & chips\ncostly.\n\na b"
    )


def test_word_keeps_headings_tables_and_tracked_insertions(tmp_path):
    document = docx.Document()
    document.add_heading("Refunds", 2)
    run = document.add_paragraph("They take ").add_run("a week.")._r
    run.addprevious(inserted := docx.oxml.OxmlElement("w:ins"))
    inserted.append(run)
    document.add_table(1, 1).cell(0, 0).text = "In a cell"
    document.save(tmp_path / "a.docx")
    assert only(tmp_path / "a.docx").text == "## Refunds\n\nThey take a week.\n\nIn a cell"


def pdf(*pages):
    """Each page is a list of (height, size, text)."""
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    kids = " ".join(f"{3 + 2 * i} 0 R" for i in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"]
    for page in pages:
        drawn = " ".join(f"BT /F {size} Tf 50 {height} Td ({text}) Tj ET" for height, size, text in page)
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources {font} "
            f"/Contents {len(objects) + 2} 0 R >>"
        )
        objects.append(f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream")
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF"


def test_pdf_keeps_headings_and_paragraphs_but_not_page_numbers(tmp_path):
    pages = (
        [(600, 20, "Refunds"), (500, 10, "They are pro-"), (489, 10, "cessed in")],
        [(500, 10, "a week.")],
        [(500, 10, "Ask us.")],
    )
    path = saved(tmp_path, "a.pdf", pdf(*([*page, (20, 10, f"Page {n}")] for n, page in enumerate(pages))))
    assert only(path).text == "## Refunds\n\nThey are processed in a week.\n\nAsk us."
    with pytest.raises(InputError, match="OCR"):
        only(saved(tmp_path, "scan.pdf", pdf([])))


TALK = {
    "teams.vtt": "WEBVTT\n\nNOTE a\nremark\n\nid-1\n0:0:1.0 --> 0:0:3.0\n<v Ann Lee>Sales &amp; costs</v>\n\n"
    "00:03.000 --> 00:05.000 align:start\n<v Ann Lee><i>rose.</i> Why?\n\nid-3\n01:00.000 --> 01:02.500\n<v Bo>Rent.\n",
    "zoom.srt": "1\n00:00:01,000 --> 00:00:03,000\nAnn Lee: Sales & costs\n"
    "2\n00:00:03.000 --> 00:00:05,000\nAnn Lee: rose.\n\n"
    "Why?\n\n3\n00:01:00,000 --> 00:01:02,500\n>> Bo: Rent.\n",
    "whisper.json": json.dumps(
        {
            "text": "All of it",
            "segments": [
                {"start": 1, "end": 3, "text": " Sales & costs", "speaker": "Ann Lee"},
                {"start": 3, "end": 5, "text": " rose. Why?", "speaker": "Ann Lee"},
                {"start": 60, "end": 62.5, "text": " Rent.", "speaker": "Bo"},
            ],
        }
    ),
}


@pytest.mark.parametrize("name", TALK)
def test_cues_become_sentences_with_speakers_and_times(tmp_path, name):
    document = only(saved(tmp_path, name, TALK[name]))
    assert (document.id, document.text) == (name, "Sales & costs rose.\nWhy?\nRent.")
    assert document.speakers == ["Ann Lee", "Ann Lee", "Bo"]
    assert (document.start_seconds, document.end_seconds) == ([1, 3, 60], [5, 5, 62.5])


def test_rolling_repeats_go_and_spoken_repeats_stay(tmp_path):
    def captions(*cues):
        return "WEBVTT\n\n" + "".join(f"00:0{i}.000 --> 00:0{i + 1}.000\n{cue}\n\n" for i, cue in enumerate(cues))

    assert only(saved(tmp_path, "a.vtt", captions("one", "one\ntwo", "two\nthree"))).text == "one two three"
    assert only(saved(tmp_path, "b.vtt", captions("No.", "No.", "No."))).text == "No.\nNo.\nNo."


def test_speaker_lines_are_a_transcript_and_a_form_is_not(tmp_path):
    talk = only(
        saved(tmp_path, "a.txt", "[00:05] Ann: Hello.\n[00:09] Bo: Hi,\nall.\n[01:00] Ann: Go.\n[01:02] Bo: Yes.")
    )
    assert (talk.text, talk.speakers, talk.start_seconds) == (
        "Hello.\nHi, all.\nGo.\nYes.",
        ["Ann", "Bo"] * 2,
        [5, 9, 60, 62],
    )
    form = "From: Ann\nTo: Bo\nSubject: Rent\nNote: due"
    assert only(saved(tmp_path, "b.txt", form)).text == form


def test_times_and_speakers_reach_a_projects_segments(project, tmp_path):
    project.refresh(saved(tmp_path, "zoom.srt", TALK["zoom.srt"]))
    last = project.segments.iloc[-1]
    assert (last.speakers, last.start_seconds, last.end_seconds) == (["Ann Lee", "Bo"], 1, 62.5)


def test_unusable_rows_stop_a_run_or_are_listed(tmp_path):
    lines = [json.dumps(row) for row in records(corpus(5)[0])]
    path = saved(tmp_path, "in.jsonl", "\n".join([*lines, "{cut", lines[0], '{"text": "A", "date": "soon"}', "7"]))
    with pytest.raises(InputError, match=r"line 21.*bad_rows=skip"):
        topicflow.run(path)
    result = topicflow.run(path, settings={"input.bad_rows": "skip"})
    assert (len(result.documents), result.info["counts"]["rejected"]) == (20, 4)
    assert sorted(place[:7] for place in result.table("rejected").place) == [f"line {n}" for n in range(21, 25)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "word " * 300, "longer than the limit"),
        ("a.csv", "text\n" + "word " * 300, "line 2: longer than the limit"),
        ("a.jsonl", '{"text": "A", "deep": ' + "[" * 200 + "]" * 200 + "}", "nests over 100"),
        ("a.csv.gz", gzip.compress(b"text\n" + b"word\n" * 900_000), "unpacks to over"),
    ],
    ids=["file", "line", "nesting", "unpacked"],
)
def test_limits(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 1000)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match=message):
        topicflow.ingest(saved(tmp_path, name, content))


PIECES = [
    *(
        "WEBVTT",
        "\n",
        "\n\n",
        "\r\n",
        " ",
        "1",
        "00:01.000",
        "0:0:2,5",
        " --> ",
        "<v A>",
        "<i>",
        "</p>",
        "<h1>",
        "NOTE",
    ),
    *(
        "Ann: ",
        "Bo: ",
        ">> ",
        "word",
        ".",
        "。",
        '"',
        ",",
        ";",
        "text",
        "date",
        "{",
        "}",
        "[",
        "]",
        ":",
        "null",
        "&#0;",
    ),
    *('{"units":', '{"segments":[{"start":1,"end":2,"text":', '"a"', "\ufeff", "\0", "31/02/2024", "1e999"),
]


@pytest.mark.parametrize(
    "suffix", ["vtt", "srt", "txt", "html", "csv", "json", "jsonl", "xlsx", "docx", "pdf", "zip", "db"]
)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_content_is_read_or_refused_by_name(tmp_path_factory, suffix, content):
    path = saved(tmp_path_factory.getbasetemp(), f"fuzz.{suffix}", content)
    try:
        outcome = all(
            document.id and isinstance(document.text, str) for document in read_documents(path, InputSettings())
        )
    except InputError as error:
        outcome = path.name in str(error)
    assert outcome


@given(
    st.lists(
        st.lists(st.sampled_from(["so", "Well.", "2025", "is it?", "a < b", "Dr. No"]), min_size=1, max_size=3),
        min_size=1,
        max_size=8,
    )
)
def test_no_word_of_a_caption_is_lost_or_added(tmp_path_factory, cues):
    content = "".join(f"{i}\n00:00:{i:02},000 --> 00:00:{i:02},900\n{' '.join(cue)}\n\n" for i, cue in enumerate(cues))
    found = only(saved(tmp_path_factory.getbasetemp(), "words.srt", content))
    assert found.text.split() == " ".join(word for cue in cues for word in cue).split()
