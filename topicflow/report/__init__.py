"""The HTML report, the figures that it shares with notebooks, and `serve`.

    reporter.py   `Reporter`: fills the templates, and draws the notebook plots
    data.py       `ReportData`: the topics, groups and trends that every view reads
    documents.py  the documents that the page embeds, and the points of its map
    sections.py   the views that are charts: Themes, Groups, Effects, Outcomes, Stability
    figures/      Plotly figures, as plain dicts
    wording.py    scores, counts and dates in the reader's words; most are Jinja filters
    page.py       the Jinja environment, which the pages of `compare` and `explain` also use
    templates/    report.html, which includes views/ (HTML), scripts/ and styles/
    server/       `serve`: the same page, with every document and with editing

To add a column to the list of topics, give each topic the value in `ReportData.topics` (a column of the `topics` table
is there already), show it in `topic_line` in templates/views/topics.html, and widen both grids of `.topic` in
templates/styles/topics.css. Scripts see only the fields that `_script_topic` in reporter.py passes on.

To add a view of charts, write a function that returns a `Section`, and list it in `SECTIONS` in sections.py.

Read a project only through `ReportData.tables`, which are masked when the page is a file to pass on. Templates escape
what they show, so mark as `safe` only the output of `script_json` and the package's own scripts and styles.
"""
