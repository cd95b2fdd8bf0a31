import io

import docx


def test_headings_tables_and_tracked_insertions_are_kept(read_one):
    document = docx.Document()
    document.add_heading("Refunds", 2)
    # python-docx has no call for tracked changes, so a run is moved into an insertion element.
    run = document.add_paragraph("They take ").add_run("a week.")._r
    insertion = docx.oxml.OxmlElement("w:ins")
    run.addprevious(insertion)
    insertion.append(run)
    document.add_table(1, 1).cell(0, 0).text = "In a cell"
    content = io.BytesIO()
    document.save(content)

    assert read_one("a.docx", content.getvalue()).text == "## Refunds\n\nThey take a week.\n\nIn a cell"
