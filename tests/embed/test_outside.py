"""Encoders that users bring: a server, an object, a long window, a Matryoshka model, a model with its own code."""

import json
import pickle
import shutil
import zlib

import numpy as np
import pytest
from model_servers import llama_cpp
from planted import SUBJECTS, corpus, long_document, records
from scripted import http_error
from sklearn.metrics import adjusted_mutual_info_score
from tiny_models import WIDTH, save_encoder

import topicflow
from topicflow import ConfigError
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import ENGLISH_ENCODER
from topicflow.errors import ApprovalError

TEXTS, LABELS = corpus(15)
LONG = long_document(["cooking", "football", "astronomy"], 40)[0]
SUBJECT_OF = {word: subject for subject, words in SUBJECTS.items() for word in words.split()}


def direction(word, seed):
    return np.random.default_rng([zlib.crc32(word.encode()), seed]).normal(size=48)


def vector(text, seed=0):
    """A stand-in for a model, in which a planted subject's words lie together."""
    words = text.lower().replace(".", " ").split() or [""]
    return sum(direction(word, seed) + 2 * direction(SUBJECT_OF.get(word, word), seed) for word in words).tolist()


def embeddings(body, seed=0):
    """A server's script. It answers in reverse, since only an item's index tells its place."""
    data = [{"index": index, "embedding": vector(text, seed)} for index, text in enumerate(body["input"])]
    return 200, {"data": data[::-1], "usage": {"prompt_tokens": 10 * len(data)}}


def check_everything_works(project):
    assert adjusted_mutual_info_score(LABELS, project.documents.topic[:-1]) > 0.95
    assert project.segments.query(f"id == 'r{len(TEXTS)}'").topic.nunique() == 3
    assert project.topics.name.nunique() == 4
    assert project.search("comet orbit").topic[0] == project.assign(["A telescope for the galaxy"]).topic[0]


def test_a_project_on_an_embeddings_server(server, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TOPICFLOW_EMBED_KEY", "dummy-embeddings-key")
    monkeypatch.setenv("TOPICFLOW_LLM_KEY", "dummy-chat-key")
    server.script = lambda body: http_error(503, "loading") if server.seconds_waited < 10 else embeddings(body)
    name = f"{server.settings['endpoint']}#small"
    project = topicflow.run(records([*TEXTS, LONG]), tmp_path / "project", encoder=name, topics=4)
    tokens = 10 * sum(len(body["input"]) for body in server.bodies[6:])
    assert f"{tokens:,} tokens" in str(project.info["notices"])
    check_everything_works(project)
    assert set(server.keys) == {"Bearer dummy-embeddings-key"}
    assert {body["model"] for body in server.bodies} == {"small"}
    assert "Texts were embedded with small." in project.methods

    server.bodies.clear()
    topicflow.run(records([*TEXTS, LONG]), tmp_path / "again", encoder=name, topics=4)
    assert len(server.bodies) == 1, "All but the test of which model it is should come from the cache."
    project.search("Write to ann@example.org about the oven")
    assert "ann@" not in str(server.bodies)

    server.bodies.clear()
    with pytest.raises(ApprovalError, match="TOPICFLOW_EMBED_KEY"):
        topicflow.load(shutil.copytree(project.path, tmp_path / "received")).assign(["A new text"])
    assert server.bodies == []

    server.script = lambda body: embeddings(body, seed=1)
    outcome = cli("search", project.path, "a new question")
    assert outcome.status == 2
    assert "another model" in outcome.err


def test_a_servers_limits_are_found_and_its_faults_named(server):
    def small(body):
        if len(body["input"]) > 5:
            return http_error(422, "batch size is too big")
        is_too_long = max(map(len, body["input"])) > 400
        return http_error(500, "input is too large to process") if is_too_long else embeddings(body)

    server.script = small
    name = server.settings["endpoint"]
    *short, long = SentenceEncoder(name).encode([*TEXTS[:30], "oven " * 200])
    expected = np.array([vector(text) for text in [*TEXTS[:30], "oven"]])
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(short, expected[:-1], atol=1e-5)
    assert long @ expected[-1] > 0.99

    for response, cause in [
        (http_error(404, "no such model"), "#MODEL"),
        (http_error(401, "no"), "TOPICFLOW_EMBED_KEY"),
        ((200, {"data": [{"index": 0, "embedding": [1.0]}]}), "one vector"),
        ((200, {"page": "Welcome"}), "did not answer with embeddings"),
    ]:
        server.script = lambda body, response=response: response
        with pytest.raises(ConfigError, match=cause):
            SentenceEncoder(name).encode(["Hi"])


class Noisy:
    """An encoder object whose vectors vary a little, as between two devices."""

    def encode(self, texts):
        vectors = np.array([vector(text) for text in texts])
        return vectors * np.random.default_rng().normal(1, 0.001, vectors.shape)


def test_a_project_of_an_encoder_object_needs_it_again(tmp_path):
    check_everything_works(topicflow.run(records([*TEXTS, LONG]), tmp_path, encoder=Noisy(), topics=4))
    without = topicflow.load(tmp_path)
    without.edit(rename={0: "Renamed"})
    with pytest.raises(ConfigError, match=r"Noisy.*load\(folder, encoder="):
        without.assign(["A text that is not in the cache"])
    with pytest.raises(ConfigError, match="same vectors"):
        topicflow.load(tmp_path, encoder=lambda texts: [vector(text, 1) for text in texts]).assign(["Nor is this"])
    assert topicflow.load(tmp_path, encoder=Noisy()).refresh(records(corpus(2, seed=3)[0], "later"))["added"] == 8


@pytest.mark.slow
def test_a_segmenter_takes_each_frameworks_embeddings():
    from langchain_core.embeddings import Embeddings
    from llama_index.core.embeddings import MockEmbedding

    class ForLangChain(Embeddings):
        def embed_documents(self, texts):
            return [vector(text) for text in texts]

        def embed_query(self, text):
            return vector(text)

    class ForLlamaIndex(MockEmbedding):
        def _get_text_embedding(self, text):
            return vector(text)

    copied = pickle.loads(pickle.dumps(topicflow.Segmenter(encoder=Noisy(), segments=3)))
    expected = [segment["start"] for segment in copied.segment(LONG)]
    for encoder in ForLangChain(), ForLlamaIndex(embed_dim=48):
        assert [segment["start"] for segment in topicflow.segment(LONG, encoder=encoder, segments=3)] == expected
    with pytest.raises(ConfigError, match="embed_documents"):
        topicflow.Segmenter(encoder=3)


@pytest.mark.large_model
@pytest.mark.slow
def test_llama_cpp_gives_the_models_own_vectors_and_a_whole_project(tmp_path):
    with llama_cpp(ENGLISH_ENCODER, tmp_path, "--embeddings", "--ubatch-size", "128") as address:
        cosines = np.sum(SentenceEncoder(address).encode(TEXTS) * SentenceEncoder().encode(TEXTS), axis=1)
        assert cosines.min() > 0.99
        check_everything_works(topicflow.run(records([*TEXTS, LONG]), encoder=address, topics=4))


@pytest.mark.slow
def test_what_is_segmented_does_not_depend_on_the_window(tmp_path):
    texts = [long_document(["cooking", "football", "astronomy"], size)[0] for size in (3, 40)]
    segments = []
    model = save_encoder(tmp_path / "8192", max_tokens=8192)
    model.max_seq_length = 128
    model.save(str(tmp_path / "128"), create_model_card=False)
    for window in 128, 8192:
        settings = {"embed.backend": "torch", "segment.method": "texttiling"}
        project = topicflow.run(records([*TEXTS, *texts]), encoder=tmp_path / str(window), topics=4, settings=settings)
        segments.append(project.segments.groupby("id").size())
    assert segments[0].max() > 1
    assert segments[0].equals(segments[1])


def test_a_matryoshka_model_is_shortened(tmp_path):
    model = save_encoder(tmp_path)
    whole = SentenceEncoder(str(tmp_path), backend="torch")
    short = SentenceEncoder(str(tmp_path), backend="torch", dimensions=8)
    expected = model.encode(["oven flour"], truncate_dim=8, normalize_embeddings=True)
    np.testing.assert_allclose(short.encode(["oven flour"]), expected, atol=1e-5)
    assert short.identity != whole.identity
    options = {"encoder": tmp_path, "vectors": True, "settings": {"embed.dimensions": 8, "embed.backend": "torch"}}
    assert len(topicflow.segment("Oven and flour.", **options)[0]["vector"]) == 8
    with pytest.raises(ConfigError, match=f"has {WIDTH}"):
        SentenceEncoder(str(tmp_path), dimensions=99).encode(["Hi"])


OWN_CODE = """
from transformers import BertModel

class Negated(BertModel):
    def forward(self, *arguments, **options):
        output = super().forward(*arguments, **options)
        output.last_hidden_state = -output.last_hidden_state
        return output
"""


def test_a_model_with_its_own_code_is_refused_until_it_is_allowed(tmp_path, monkeypatch):
    folder = tmp_path / "model"
    stock = save_encoder(folder).encode(["oven flour"], normalize_embeddings=True)
    (folder / "negated.py").write_text(OWN_CODE)
    config = json.loads((folder / "config.json").read_text()) | {"auto_map": {"AutoModel": "negated.Negated"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ConfigError, match="TOPICFLOW_ALLOW_CODE"):
        SentenceEncoder(str(folder), backend="torch").encode(["oven flour"])
    monkeypatch.setenv("TOPICFLOW_ALLOW_CODE", str(folder))
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    np.testing.assert_allclose(SentenceEncoder(str(folder), backend="torch").encode(["oven flour"]), -stock, atol=1e-5)


def test_an_adapters_folder_names_the_missing_package(tmp_path):
    save_encoder(tmp_path)
    adapter = {"peft_type": "LORA", "base_model_name_or_path": str(tmp_path / "bert")}
    (tmp_path / "adapter_config.json").write_text(json.dumps(adapter))
    with pytest.raises(ConfigError, match=r"(?i)package.*peft"):
        SentenceEncoder(str(tmp_path)).encode(["Hi"])
