"""Fixtures that every package's tests share."""

import gc
import json
import os
import shutil
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import pytest
from browsers import NO_BROWSER, find_chromium
from planted import FIRST_FOUR, corpus, long_document, records

import topicflow
from topicflow.support.files import file_key


# `pytest -m gpu` must run with only torch, sentence-transformers and numpy, so the rest is imported late.
def pytest_configure(config):
    # As on the command line: walking the libraries' lasting objects takes a long time.
    gc.set_threshold(200_000, 20, 20)
    # Optimising UMAP takes far longer than it saves on a hundred texts. The slow code is kept apart from the user's.
    os.environ["NUMBA_OPT"] = "0"
    os.environ["NUMBA_CACHE_DIR"] = str(config.rootpath / ".pytest_cache" / "numba")
    if config.option.markexpr != "gpu":
        from hypothesis import settings

        settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
        settings.load_profile("quick")


def pytest_ignore_collect(collection_path, config):
    """Under `-m gpu`, import only the file with GPU tests, and no other folder's conftest. None lets pytest choose."""
    gpu_tests = Path(__file__).parent / "embed" / "test_devices.py"
    if config.option.markexpr == "gpu" and not gpu_tests.is_relative_to(collection_path):
        return True
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark each test whose fixtures load the real encoder, before `-m` reads the marks."""
    for item in items:
        if {"fitted", "encoded"} & set(item.fixturenames):
            item.add_marker(pytest.mark.download)


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory, pytestconfig):
    """Tests share one cache, which is not the user's. Exporting is slow, so pytest keeps the exported encoders."""
    folder = tmp_path_factory.mktemp("cache")
    exporter = Path(topicflow.__file__).parent / "embed" / "onnx_export.py"
    (folder / "encoders").symlink_to(pytestconfig.cache.mkdir(f"encoders-{file_key(exporter)}"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOPICFLOW_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session", autouse=True)
def config_folder(tmp_path_factory):
    """Tests share one folder of approvals, which is not the user's."""
    folder = tmp_path_factory.mktemp("config")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOPICFLOW_CONFIG", str(folder))
        patch.delenv("TOPICFLOW_APPROVE", raising=False)
        yield folder


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """No test cuts the power, so none needs its files forced to disk. Tests of failing writes put in their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture
def no_cached_vectors(cache, tmp_path, monkeypatch):
    """A cache of this test's own, which has the exported encoders and no vectors."""
    fresh = tmp_path / "fresh-cache"
    fresh.mkdir()
    (fresh / "encoders").symlink_to(cache / "encoders")
    monkeypatch.setenv("TOPICFLOW_CACHE", str(fresh))
    return fresh


@pytest.fixture
def encoded(monkeypatch):
    """Every text that reaches the real encoder."""
    from topicflow.embed.encoder import SentenceEncoder

    seen = []
    real_encode = SentenceEncoder.encode

    def encode(self, texts):
        seen.extend(texts)
        return real_encode(self, texts)

    monkeypatch.setattr(SentenceEncoder, "encode", encode)
    return seen


@pytest.fixture(scope="session")
def fitted(tmp_path_factory, cache):
    """A project of four planted subjects, with the real encoder. Tests that change it use `project`."""
    shared = topicflow.run(records(corpus()[0]), tmp_path_factory.mktemp("fitted") / "project")
    yield shared
    assert topicflow.load(shared.path).info["version"] == 1, "A test changed `fitted`. It should use `project`."


@pytest.fixture
def project(fitted, tmp_path):
    """A copy of the `fitted` project, which a test may change."""
    return topicflow.load(shutil.copytree(fitted.path, tmp_path / "project"))


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. Without one, the test is skipped."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = find_chromium(playwright)
        if not path:
            pytest.skip(NO_BROWSER)
        yield playwright.chromium.launch(executable_path=path)


@dataclass
class Outcome:
    """A command's exit status and what it printed."""

    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    """A function that runs a topicflow command in this process, and returns its `Outcome`."""
    from topicflow.cli import main

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def server(no_cached_replies, monkeypatch):
    """A scripted chat endpoint on loopback. Waiting for it takes no time, and adds to its `seconds_waited`."""
    from types import SimpleNamespace

    from scripted import Server

    def sleep(seconds):
        running.seconds_waited += seconds

    monkeypatch.setattr("topicflow.support.endpoints.time", SimpleNamespace(sleep=sleep))
    running = Server()
    yield running
    running.shutdown()
    running.server_close()


@pytest.fixture
def no_cached_replies(cache):
    """Empty the cache of language models' replies."""
    shutil.rmtree(cache / "replies", ignore_errors=True)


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
