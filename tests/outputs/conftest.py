from datetime import date, timedelta

import pytest
from planted import FIRST_FOUR, corpus, long_document, records

import topicflow


@pytest.fixture(scope="session")
def markup():
    """Text that would run a script, add a link or turn into mathematics, if a page failed to escape it."""
    return '<img src=x onerror="window.hacked=1"></script><a href="https://example.invalid">$x$</a>'


@pytest.fixture(scope="session")
def full_project(tmp_path_factory, markup):
    """Dates, groups, long documents, a birth and an edit, with markup wherever a user's text goes."""
    texts = [f"{text} {markup}" for text in corpus()[0]]
    texts.append(markup + long_document(FIRST_FOUR, 20)[0])
    rows = records(texts, markup)
    for index, row in enumerate(rows):
        row["date"] = str(date(2024, 1, 1) + timedelta(days=index // 12))
        row[f"desk {markup}"] = "west" if index % 2 else "<b>east</b>"

    project = topicflow.run(rows, tmp_path_factory.mktemp("report") / "out", topics=4)
    project.edit(rename={0: markup})
    project.refresh(records(corpus(30, ["music"])[0], "new", date="2024-01-12"))
    return project


@pytest.fixture(scope="session")
def awkward_project():
    """Formulas, a script, a control character, a column of mixed types, and a column named like one of ours."""
    texts = [f"=SUM(1,2) <script>alert(1)</script> {text}" for text in corpus(10)[0]]
    rows = records(texts, prefix="@", note="=SUM(1,2)", Topic="desk")
    for index, row in enumerate(rows):
        row["-mixed"] = "one" if index % 2 else 1
        row["ctrl"] = "a\x01"
    return topicflow.run(rows)
