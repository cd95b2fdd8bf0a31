import shutil
from datetime import date, timedelta

import httpx2
import pytest
from planted import FIRST_FOUR, corpus, long_document, records

import topicflow

MARKUP = '<img src=x onerror="window.hacked=1"></script><b>bold</b>'


@pytest.fixture(scope="session")
def markup():
    """Text that would run a script, if a page failed to escape it."""
    return MARKUP


@pytest.fixture(scope="session")
def rows():
    """Four planted subjects with dates and metadata, and then some odd documents."""
    made = records(corpus(45)[0])
    for index, row in enumerate(made):
        row["date"] = str(date(2024, 1, 1) + timedelta(days=index // 6))
        row["desk"] = "west" if index % 3 else MARKUP
        row["minutes"] = index
        row["remark"] = f"private remark {index}"
    odd_texts = {
        "markup": f"{MARKUP} The recipe wants flour and butter in the oven.",
        "phone": "Call the doctor of the stadium on 020 7946 0958 about the referee and the zamboni.",
        "long": long_document(FIRST_FOUR[:3], 20)[0],
        "wordless": "?!",
    }
    return [*made, *({"id": name, "text": text} for name, text in odd_texts.items())]


@pytest.fixture(scope="session")
def original(tmp_path_factory, rows):
    return topicflow.run(rows, tmp_path_factory.mktemp("served") / "project", topics=4)


@pytest.fixture
def copy(original, tmp_path):
    """A copy of the project, which a test may change."""
    return topicflow.load(shutil.copytree(original.path, tmp_path / "project"))


@pytest.fixture
def connect():
    """A function that serves a project, and returns a client that has the token."""
    opened = []

    def start(project, **options):
        server = topicflow.serve(project, **options)
        headers = {"Authorization": f"Bearer {server.token}"}
        client = httpx2.Client(
            base_url=f"http://127.0.0.1:{server.port}", headers=headers, trust_env=False, timeout=120
        )
        client.server = server
        opened.append(client)
        return client

    yield start
    for client in opened:
        client.close()
        client.server.stop()
