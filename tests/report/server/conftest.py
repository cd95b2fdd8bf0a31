import shutil
from datetime import date, timedelta

import httpx2
import pytest
from browsers import NO_FIREFOX, FirefoxPage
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


@pytest.fixture(scope="session")
def of_passages(tmp_path_factory):
    """A project of long documents, each on two subjects, which are modelled as passages."""
    texts = [long_document(FIRST_FOUR[first : first + 2], 14, seed)[0] for first in range(3) for seed in range(4)]
    texts[0] = "🙂 " + texts[0] + "The referee paid a top-up fee for tobacco. The coach has tobacco in the stadium."
    folder = tmp_path_factory.mktemp("passages") / "project"
    return topicflow.run(records(texts), folder, topics=4, settings={"model.unit": "segment"})


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def any_page(request):
    """A page in each browser."""
    if request.param == "chromium":
        page = request.getfixturevalue("browser").new_page()
        page.set_default_timeout(60_000)
    else:
        paths = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
        if not all(paths):
            pytest.skip(NO_FIREFOX)
        page = FirefoxPage(*paths)
    yield page
    page.close()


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
