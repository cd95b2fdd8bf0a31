from typing import NamedTuple

import pytest

from topicflow import InputError


class Line(NamedTuple):
    """A line of text, `height` points above the foot of a page that is 800 high."""

    text: str
    height: int
    font_size: int = 10


def pdf_source(pages):
    """Return a minimal PDF in which each page draws a list of lines."""
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    # Objects 1 and 2 are the catalogue and the list of pages. Each page then takes two: itself and its contents.
    page_references = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{page_references}] /Count {len(pages)} >>"]
    for page in pages:
        drawing = " ".join(f"BT /F {line.font_size} Tf 50 {line.height} Td ({line.text}) Tj ET" for line in page)
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources {font} "
            f"/Contents {len(objects) + 2} 0 R >>"
        )
        objects.append(f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream")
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
