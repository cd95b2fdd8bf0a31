"""Which variant of the encoder a project gets, and keeps."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from planted import corpus, records

import topicflow
from topicflow.config import build_config
from topicflow.embed.hub import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from topicflow.pipeline import auto_settings
from topicflow.store.folder import ProjectFolder


def stored_variant(project):
    return ProjectFolder(project.path).current().encoder_variant


@pytest.mark.parametrize(
    ("settings", "devices", "encoder", "earlier", "expected"),
    [
        ({}, ["cpu"], ENGLISH_ENCODER, None, "int8"),
        ({}, ["cuda:0"], ENGLISH_ENCODER, None, "full"),
        ({}, ["cpu"], MULTILINGUAL_ENCODER, None, "full"),
        ({"embed.device": "cpu"}, ["cuda:0"], ENGLISH_ENCODER, None, "int8"),
        ({"embed.backend": "torch"}, ["cpu"], ENGLISH_ENCODER, None, "full"),
        ({"embed.variant": "full"}, ["cpu"], ENGLISH_ENCODER, "int8", "full"),
        ({"embed.variant": "static"}, ["cpu"], ENGLISH_ENCODER, None, "static"),
        ({}, ["cpu"], ENGLISH_ENCODER, "full", "full"),
        ({}, ["cuda:0"], ENGLISH_ENCODER, "int8", "int8"),
        ({"embed.device": "cuda"}, ["cuda:0"], ENGLISH_ENCODER, "int8", "int8"),
        ({}, ["cpu"], ENGLISH_ENCODER, "static", "int8"),
    ],
)
def test_the_choice(monkeypatch, settings, devices, encoder, earlier, expected):
    monkeypatch.setattr(auto_settings, "choose_devices", lambda wanted: devices)
    previous = SimpleNamespace(encoder_variant=earlier) if earlier else None
    assert auto_settings.choose_variant(build_config(settings), encoder, previous) == expected


@pytest.mark.parametrize(("gpus", "expected"), [(0, "int8"), (2, "full")])
def test_a_cluster_with_gpus_gets_the_full_encoder(monkeypatch, gpus, expected):
    cluster = SimpleNamespace(cluster_resources=lambda: {"CPU": 64, "GPU": gpus})
    monkeypatch.setattr(auto_settings, "connected", lambda address: nullcontext(cluster))
    config = build_config({"cluster.address": "auto"})
    assert auto_settings.choose_variant(config, ENGLISH_ENCODER, None) == expected


@pytest.mark.download
def test_another_run_keeps_the_variant_and_embeds_no_text_again(tmp_path, no_cached_vectors, encoded):
    texts = corpus(8)[0]
    topicflow.run(records(texts), tmp_path / "project", settings={"embed.variant": "full"})
    encoded.clear()
    project = topicflow.run(records(texts), tmp_path / "project", topics=3)
    assert stored_variant(project) == "full"
    assert not set(encoded) & set(texts)
