"""A printed table as Markdown, LaTeX or Word. Users' text stays text in each."""

import re
from pathlib import Path
from typing import Any

from topicflow.exports.paper.layouts import PrintedTable
from topicflow.exports.writing import escape_markdown
from topicflow.support.messages import without_controls
from topicflow.support.written import replacing

# Brackets and a star are braced, since the `\\` that ends the row before would take them for its options.
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "×": r"$\times$",
        "–": "--",
    }
)

# What XML cannot hold, beside control codes.
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")

# In points: a size under the running text's, as is usual in tables.
_WORD_FONT_SIZE = 9

# In inches. This is the text's width on both A4 and letter paper, with margins of about an inch.
_WORD_WIDTH = 6.25


def write_printed(table: PrintedTable, path: Path) -> None:
    """Write a table in the format of the file's suffix. The file is replaced in one atomic step."""
    with replacing(path) as target:
        if path.suffix.lower() == ".docx":
            _word(table).save(str(target))
        else:
            target.write_text(_latex(table) if path.suffix.lower() == ".tex" else _markdown(table), encoding="utf-8")


def plain(text: str) -> str:
    """Return users' text on one line, with only the characters that any document can hold."""
    return " ".join(_NOT_XML.sub(" ", without_controls(text)).split())


def _markdown(table: PrintedTable) -> str:
    def cells(row: list[str]) -> list[str]:
        # The cells that are aligned right are our own figures.
        pairs = zip(row, table.columns, strict=True)
        return [text if column.align == "right" else _markdown_text(text) for text, column in pairs]

    rule = ["---:" if column.align == "right" else ":---" for column in table.columns]
    rows = [[column.heading for column in table.columns], rule, *map(cells, table.rows)]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"**{table.caption}**", "", *lines, "", f"*Note.* {_markdown_text(table.note)}", ""])


def _markdown_text(text: str) -> str:
    # Pandoc and GitHub read mathematics between dollars.
    return escape_markdown(plain(text)).replace("$", r"\$")


def _latex(table: PrintedTable) -> str:
    """Return a table to input in a document, as wide as the text, which may run over several pages."""

    def line(cells: list[str]) -> str:
        return " & ".join(map(_latex_text, cells)) + r" \\"

    specifications = []
    for column, width in zip(table.columns, table.widths, strict=True):
        ragged = r"\raggedleft" if column.align == "right" else r"\raggedright"
        specifications.append(rf"  >{{{ragged}\arraybackslash}}p{{\dimexpr {width:.3f}\linewidth-2\tabcolsep}}")
    head = [r"\toprule", line([column.heading for column in table.columns]), r"\midrule"]
    note = rf"\textit{{Note.}} {_latex_text(table.note)}"
    lines = [
        r"% Needs \usepackage{array, booktabs, longtable}. Other scripts than Latin need XeLaTeX or LuaLaTeX.",
        r"\begingroup\footnotesize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.2}",
        r"\begin{longtable}{",
        *specifications,
        "}",
        rf"\caption{{{table.caption}}} \\",
        *head,
        r"\endfirsthead",
        *head,
        r"\endhead",
        *map(line, table.rows),
        r"\bottomrule",
        rf"\multicolumn{{{len(table.columns)}}}{{p{{\dimexpr 0.99\linewidth-2\tabcolsep}}}}{{{note}}}",
        r"\end{longtable}",
        r"\endgroup",
    ]
    return "\n".join(lines) + "\n"


def _latex_text(text: str) -> str:
    return plain(text).translate(_LATEX)


def _word(table: PrintedTable) -> Any:
    """Return a document with the table, ruled above and below as journals do, whose head repeats on each page."""
    from docx import Document
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.shared import Inches, Pt

    document = Document()
    document.core_properties.author = document.core_properties.comments = ""
    page: Any = document.sections[0]
    page.left_margin = page.right_margin = (page.page_width - Inches(_WORD_WIDTH)) // 2
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = "Times New Roman", Pt(_WORD_FONT_SIZE)
    normal.paragraph_format.space_before = normal.paragraph_format.space_after = Pt(2)
    normal.paragraph_format.line_spacing = 1

    document.add_paragraph().add_run(table.caption).bold = True
    grid = document.add_table(0, len(table.columns))
    grid.autofit = False
    for grid_column, width in zip(grid.columns, table.widths, strict=True):
        grid_column.width = Inches(_WORD_WIDTH * width)
    for number, texts in enumerate([[column.heading for column in table.columns], *table.rows]):
        row = grid.add_row()
        for tag in ["w:cantSplit"] if number else ["w:cantSplit", "w:tblHeader"]:
            _add_element(row._tr.get_or_add_trPr(), tag)
        edges = {0: ["w:top", "w:bottom"], len(table.rows): ["w:bottom"]}.get(number, [])
        for cell, text, column in zip(row.cells, texts, table.columns, strict=True):
            cell.text = plain(text)
            cell.paragraphs[0].alignment = getattr(WD_ALIGN_PARAGRAPH, column.align.upper())
            borders = _add_element(cell._tc.get_or_add_tcPr(), "w:tcBorders")
            for edge in edges:
                _add_element(borders, edge, val="single", sz="6")
    note = document.add_paragraph()
    note.add_run("Note. ").italic = True
    note.add_run(plain(table.note))
    return document


def _add_element(parent: Any, tag: str, **attributes: str) -> Any:
    """Add a piece of Word's XML for which python-docx has no call, and return it."""
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    element = OxmlElement(tag, {qn(f"w:{name}"): value for name, value in attributes.items()})
    parent.append(element)
    return element
