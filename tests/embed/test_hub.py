"""Models are fetched once, found when they have moved, and refused with a remedy."""

import hashlib
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub.constants
import numpy as np
import pytest
from planted import corpus, records
from tiny_models import save_encoder, save_tiny_bert

import topicflow
from topicflow import ConfigError
from topicflow.embed import hub
from topicflow.embed.encoder import SentenceEncoder
from topicflow.evaluation.metrics.cpmi import Cloze, MaskedModel

COMMIT = "c" * 40
TEXTS = ["Hi", "oven flour"]


class HubHandler(BaseHTTPRequestHandler):
    """Serves the files of the server's `folder` as those of any model, unless its name is `gated`."""

    def do_GET(self):
        self.server.requests.append(self.path)
        _, is_file, revision_and_name = self.path.partition("/resolve/")
        path = self.server.folder / revision_and_name.partition("/")[2]
        if "/gated/" in self.path:
            self.reply(401, {"X-Error-Code": "GatedRepo"})
        elif is_file and path.is_file():
            content = path.read_bytes()
            self.reply(200, {"ETag": hashlib.sha1(content).hexdigest()}, content)
        else:
            self.reply(404, {"X-Error-Code": "EntryNotFound"})

    do_HEAD = do_GET

    def reply(self, status, headers, content=b""):
        self.send_response(status)
        for name, value in (headers | {"X-Repo-Commit": COMMIT, "Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def local_hub(tmp_path, monkeypatch):
    """A stand-in for the Hub on loopback, with an empty cache of downloads."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), HubHandler)
    server.folder = tmp_path / "published"
    server.requests = []
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    constants = huggingface_hub.constants
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", endpoint)
    # transformers keeps a client of its own, with the address that it was made for.
    monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "downloads"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("TOPICFLOW_CACHE", str(tmp_path / "cache"))
    yield server
    server.shutdown()
    server.server_close()


def publish_as_downloaded(folder, downloads, leave_out="nothing"):
    """Lay a model's files out as the Hub's cache does."""
    model = downloads / "models--someone--tiny"
    shutil.copytree(folder, model / "snapshots" / COMMIT, ignore=shutil.ignore_patterns(leave_out))
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text(COMMIT)


def test_a_downloaded_encoder_makes_no_request(local_hub, tmp_path):
    expected = save_encoder(local_hub.folder).encode(TEXTS, normalize_embeddings=True)
    publish_as_downloaded(local_hub.folder, tmp_path / "downloads")
    np.testing.assert_allclose(SentenceEncoder("someone/tiny", backend="torch").encode(TEXTS), expected, atol=1e-5)
    assert local_hub.requests == []


@pytest.mark.parametrize("lacking", ["model.safetensors", "tokenizer*", "modules.json"])
def test_an_interrupted_download_is_finished(local_hub, tmp_path, lacking):
    expected = save_encoder(local_hub.folder, pooling="cls").encode(TEXTS, normalize_embeddings=True)
    publish_as_downloaded(local_hub.folder, tmp_path / "downloads", lacking)
    np.testing.assert_allclose(SentenceEncoder("someone/tiny", backend="torch").encode(TEXTS), expected, atol=1e-5)


def test_a_downloaded_masked_model_makes_no_request(local_hub):
    save_tiny_bert(local_hub.folder, with_head=True)
    questions = [Cloze(("red", "wine"), frozenset([0]))]
    first = MaskedModel("someone/tiny", "cpu")(questions)
    assert local_hub.requests
    local_hub.requests.clear()
    assert MaskedModel("someone/tiny", "cpu")(questions) == first
    assert local_hub.requests == []


@pytest.mark.download
@pytest.mark.slow
def test_a_new_process_opens_no_connection_for_the_default_encoder():
    encoder = SentenceEncoder()
    hub.load_model(encoder.name, encoder.revision)
    program = (
        "import os, sys\n"
        "sys.addaudithook(lambda event, _: event in ('socket.getaddrinfo', 'socket.connect') and os._exit(3))\n"
        "from topicflow.embed.encoder import SentenceEncoder\n"
        "SentenceEncoder(backend='torch').encode(['Hi'])"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_gated_model_says_to_log_in(local_hub):
    with pytest.raises(ConfigError, match=r"gated.*hf auth login"):
        SentenceEncoder("someone/gated").encode(TEXTS)


def test_a_moved_folder_is_found_by_its_files(tmp_path, monkeypatch):
    save_encoder(tmp_path / "e5-small-v2")
    save_encoder(tmp_path / "other", seed=1)
    before = SentenceEncoder(str(tmp_path / "e5-small-v2"), backend="torch")
    vectors = before.encode(TEXTS)
    (tmp_path / "e5-small-v2").rename(tmp_path / "renamed")
    monkeypatch.setenv("TOPICFLOW_CACHE", str(tmp_path / "cache"))

    monkeypatch.setenv("TOPICFLOW_ENCODER_PATH", str(tmp_path / "other"))
    with pytest.raises(ConfigError, match="TOPICFLOW_ENCODER_PATH"):
        hub.resolve_revision(before.name, before.revision)

    monkeypatch.setenv("TOPICFLOW_ENCODER_PATH", str(tmp_path / "renamed"))
    after = SentenceEncoder(**before.arguments, backend="torch")
    assert after.identity == before.identity
    np.testing.assert_array_equal(after.encode(TEXTS), vectors)


@pytest.mark.slow
def test_a_project_goes_on_when_its_encoder_has_moved(tmp_path, monkeypatch):
    texts = corpus(10)[0]
    save_encoder(tmp_path / "old" / "encoder")
    project = topicflow.run(records(texts), tmp_path / "project", encoder=tmp_path / "old" / "encoder", topics=4)
    hits = project.search("oven")
    (tmp_path / "old").rename(tmp_path / "new")
    with pytest.raises(ConfigError, match="TOPICFLOW_ENCODER_PATH"):
        topicflow.load(project.path).search("oven")

    monkeypatch.setenv("TOPICFLOW_ENCODER_PATH", str(tmp_path / "new"))
    reopened = topicflow.load(project.path)
    assert reopened.search("oven").equals(hits)
    assert reopened.assign(texts).topic.tolist() == project.documents.topic.tolist()
    assert reopened.refresh(records(["A new comet in the oven"], "later"), refit=True)["added"] == 1
