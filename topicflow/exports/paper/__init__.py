"""Tables and figures for a paper. The file's suffix says which: `export PROJECT effects -o effects.tex`, or `.pdf`.

layouts.py    what a printed table shows: its columns, rounding, caption and note
documents.py  such a table as Markdown, LaTeX or Word
figures.py    figures as SVG or PDF
"""

TABLE_SUFFIXES = (".md", ".tex", ".docx")

FIGURE_SUFFIXES = (".svg", ".pdf")
