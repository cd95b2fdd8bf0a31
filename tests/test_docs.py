"""The examples in the docs run as they are written, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from coders import fill_from_key

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    """Blocks marked `sh` or `python`. Those marked `console` need a download, a server or an installation."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def shell_words(line):
    """Split a command line as a shell would, with its wildcards expanded."""
    words = []
    for word in shlex.split(line, comments=True):
        if "*" in word:
            words.extend(sorted(Path().glob(word)))
        else:
            words.append(word)
    return words


def anchors(page):
    """The link anchors of a page's headings, as GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.download
@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    for folder in "data", "docs", "pipelines":
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    for language, code in examples(page):
        if language == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            program, *arguments = shell_words(line)
            assert program == "topicflow"
            if arguments[0] == "validate" and "--from" in arguments:
                fill_from_key(Path(arguments[1]), Path(arguments[-1]))
            outcome = cli(*arguments)
            assert outcome.status == 0, outcome.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            assert anchor in anchors(target)


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_the_source_files_that_a_guide_names_exist(page):
    for name in re.findall(r"`([\w/]+\.py)`", (ROOT / page).read_text("utf-8")):
        assert (ROOT / name).exists() or any((ROOT / "topicflow").rglob(name)), name
