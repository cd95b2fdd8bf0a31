"""Exports: a project's tables, statistics, workbook, digest and methods paragraph.

    export.py        `export` itself: finds a table by its name, checks its options and writes it
    tables.py        `Tables`, which reads stored files; document_rows.py and topic_rows.py build its main tables
    model_tables.py  the tables that need the fitted model: the matrices, similarity and the map
    term_tables.py   each topic's terms, keywords and FREX words
    contrast.py      the terms that set one group of documents apart
    statistics/      prevalence, trends, effects and outcomes, with their intervals
    opinions.py      each topic's praise and complaints, and what has got worse
    digest.py        what a refresh changed, in Markdown
    methods.py       a paragraph for a paper's methods section
    paper/           tables as Markdown, LaTeX and Word, and figures as SVG and PDF
    hidden.py        what cleaning hid, and masking for the project's owner (`clean.mask`)
    sharing.py       `SharedTables`: the masked tables behind every file that is made to be passed on
    writing.py       output files, whose format follows their name; excel.py writes the workbooks
    frames.py        tables as pandas DataFrames and NumPy matrices

To add a table, write a function that returns `Rows`:

- If stored files are enough, give it a case in `Tables.get` and put its name in `TABLES`. Read
  through `shard_tables` and `stored`, which mask, and not from the folder.
- If it needs the model or has options of its own, list it in `_DERIVED` in export.py, with a case in `_from_model`.

Then describe it in docs/reference.md. `topicflow export` and `Project.table` offer it in every format.
"""
