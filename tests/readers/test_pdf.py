import zlib
from typing import NamedTuple

import pytest

from topicflow import InputError
from topicflow.readers import pdf
from topicflow.readers.document import InputSettings
from topicflow.support.notices import collect_notices


class Line(NamedTuple):
    """A line of text, `height` points above the foot of a page that is 800 high."""

    text: str
    height: int
    font_size: int = 10
    left: int = 50


def pdf_source(pages, unmapped=""):
    """Return a minimal PDF in which each page draws a list of lines, glyph by glyph from the left.

    Its font does not say which characters those in `unmapped` are.
    """
    characters = sorted({character for page in pages for line in page for character in line.text} - set(unmapped))
    names = " ".join(f"/uni{ord(character):04X}" for character in characters)
    codes = {character: 128 + index for index, character in enumerate(characters)} | dict.fromkeys(unmapped, 1)
    drawings = []
    for page in pages:
        drawing = ""
        for line in page:
            glyphs = bytes(codes[character] for character in line.text).hex()
            drawing += f"BT /F {line.font_size} Tf {line.left} {line.height} Td <{glyphs}> Tj ET "
        drawings.append(drawing)
    return pdf_of_streams(drawings, names)


def pdf_of_streams(streams, glyph_names="", filters=""):
    """Return a PDF with a page for each content stream, and one font whose glyphs from 128 on have these names."""
    font = f"/Type /Font /Subtype /Type1 /Encoding << /Differences [128 {glyph_names}] >> /FirstChar 0"
    font += f" /Widths [{'500 ' * 256}] /FontDescriptor << /FontBBox [0 0 500 1000] >>"
    # Objects 1 and 2 are the catalogue and the list of pages. Each page then takes two: itself and its contents.
    references = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(streams)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{references}] /Count {len(streams)} >>"]
    for stream in streams:
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources << /Font << /F << {font} >> >> >> "
            f"/Contents {len(objects) + 2} 0 R >>"
        )
        objects.append(f"<< /Length {len(stream)} /Filter [{filters}] >>\nstream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF"


def test_headings_and_paragraphs_are_kept_and_page_numbers_are_not(read_one):
    pages = [
        [Line("Refunds", 600, font_size=20), Line("They are pro-", 500), Line("cessed in", 489), Line("Page 1", 20)],
        [Line("a week.", 500), Line("Page 2", 20)],
        [Line("Ask us.", 500), Line("Page 3", 20)],
    ]
    assert read_one("a.pdf", pdf_source(pages)).text == "## Refunds\n\nThey are processed in a week.\n\nAsk us."


def test_a_file_with_no_text_is_refused(read_one):
    empty_page = []
    with pytest.raises(InputError, match="OCR"):
        read_one("scan.pdf", pdf_source([empty_page]))


def test_right_to_left_text_is_in_reading_order_with_its_numbers_and_latin_words(read_one):
    lines = [
        Line(".(םימי 12.5) רוחיאב DHL Express םע עיגה", 700),
        Line("ﺩﺮﻄﻟﺍ ﻞﺻﻭ", 600),
        Line("He said םלוע םולש to us.", 500),
    ]
    assert read_one("a.pdf", pdf_source([lines])).text.split("\n\n") == [
        "הגיע עם DHL Express באיחור (12.5 ימים).",
        "وصل الطرد",
        "He said שלום עולם to us.",
    ]


def test_a_right_to_left_line_drawn_in_pieces_from_the_right_is_whole_and_its_brackets_face_inwards(read_one):
    lines = [
        Line("הנמזהה לע רזחה שקיב חוקלה", 700, left=175),
        Line("4512", 700, left=150),
        Line(")רוחיאב(", 700, left=105),
        Line(".רחמ רוזחנו םיקדוב ונחנא ןכלו םויה", 689, left=130),
    ]
    expected = "הלקוח ביקש החזר על ההזמנה 4512 (באיחור) היום ולכן אנחנו בודקים ונחזור מחר."
    assert read_one("a.pdf", pdf_source([lines])).text == expected


def test_chinese_is_whole_across_gaps_lines_and_pages(read_one):
    spread = [Line(character, 500, left=50 + 7 * index) for index, character in enumerate("客户要求退款因为快")]
    pages = [[*spread, Line("递延误而且包装也已经损", 489)], [Line("坏。", 500)]]
    assert read_one("a.pdf", pdf_source(pages)).text == "客户要求退款因为快递延误而且包装也已经损坏。"


def test_the_pieces_of_a_justified_line_keep_their_order_and_columns_stay_apart(read_one):
    lines = [
        Line("They met to talk of the old", 500),
        Line("mill.", 489),
        Line("Why?", 489, left=95),
        Line("Nobody had", 489, left=135),
        Line("come to repair it for years.", 478),
        Line("The second column", 500, left=300),
        Line("is read later.", 489, left=300),
    ]
    assert read_one("a.pdf", pdf_source([lines])).text.split("\n\n") == [
        "They met to talk of the old mill. Why? Nobody had come to repair it for years.",
        "The second column is read later.",
    ]


def test_page_numbers_in_a_wide_margin_are_left_out(save):
    pages = [
        [Line("One.", 400), Line("- 41 -", 139)],
        [Line("Two.", 400), Line("Page 42 of 90", 139)],
        [Line("Three.", 400), Line("1984", 139)],
    ]
    path = save("a.pdf", pdf_source(pages))
    assert pdf.pdf_text(path, InputSettings()) == "One.\n\nTwo.\n\nThree.\n\n1984"


def test_glyphs_with_no_character_are_counted_and_left_out(read_one):
    with collect_notices() as notices:
        document = read_one("a.pdf", pdf_source([[Line("*Late again", 500), Line("****", 400)]], unmapped="*"))
    assert document.text == "Late again"
    assert "5 of its glyphs" in notices[0]


def test_a_file_of_mostly_unknown_glyphs_is_refused(save):
    path = save("a.pdf", pdf_source([[Line("Title", 500), Line("*" * 40, 400)]], unmapped="*"))
    with pytest.raises(InputError, match=r"most of this PDF.*fonts"):
        pdf.pdf_text(path, InputSettings())


def test_a_file_of_mostly_scans_is_refused_and_blank_pages_and_figures_are_not(read_one):
    text = "BT /F 10 Tf 50 500 Td <80> Tj ET"
    stamp = "BT /F 10 Tf 50 20 Td <80> Tj ET"
    scan = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "
    figure = scan.replace("600 0 0 800", "400 0 0 300")
    with pytest.raises(InputError, match=r"2 of its 3 page\(s\).*page 2.*OCR"):
        read_one("a.pdf", pdf_of_streams([text, scan, scan + stamp], "/A"))
    assert read_one("a.pdf", pdf_of_streams([scan, scan + text, "", "", figure, figure], "/A")).text == "A"


@pytest.mark.slow
def test_a_small_file_that_unpacks_past_the_memory_limit_is_refused(read_one, monkeypatch):
    monkeypatch.setattr(pdf, "_BASE_MEMORY_BYTES", 80_000_000)
    packed_twice = zlib.compress(zlib.compress(b" " * 100_000_000, 1)).hex()
    with pytest.raises(InputError, match="limit of 80 MB"):
        read_one("a.pdf", pdf_of_streams([packed_twice], filters="/ASCIIHexDecode /FlateDecode /FlateDecode"))


@pytest.mark.parametrize(
    "content",
    ["%PDF-1.4 and no more", "\ufeff\0text,date", "", pdf_source([[Line("Late again", 500)]])[:400]],
    ids=["header alone", "another format", "empty", "cut off"],
)
def test_a_damaged_file_is_refused_by_name(read_one, content):
    with pytest.raises(InputError, match=r"a\.pdf.*not a readable PDF"):
        read_one("a.pdf", content)
