"""The vector cache encodes each text once, and recovers from damage."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from planted import corpus
from tiny_models import save_encoder

from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder

TEXTS = ["Hi", "The CAFÉ charged me twice.", *corpus(2)[0]]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    save_encoder(folder)
    return SentenceEncoder(str(folder), device="cpu", backend="torch")


def overwrite_the_file(path):
    path.write_bytes(b"rubbish" * 1000)


def zero_one_vector(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE vectors SET vector = zeroblob(length(vector)) WHERE rowid = 1")


def test_each_text_is_encoded_once(encoder, no_cached_vectors, encoded):
    first = CachedEncoder(encoder).encode(TEXTS + TEXTS)
    second = CachedEncoder(encoder).encode(TEXTS)
    np.testing.assert_array_equal(second, first[: len(TEXTS)])
    assert sorted(encoded) == sorted(TEXTS)


@pytest.mark.parametrize("damage", [zero_one_vector, overwrite_the_file])
def test_a_damaged_cache_is_repaired(encoder, no_cached_vectors, caplog, damage):
    cached = CachedEncoder(encoder)
    expected = cached.encode(TEXTS)
    damage(cached.path)
    np.testing.assert_allclose(cached.encode(TEXTS), expected, atol=1e-3)
    assert "damaged" in caplog.text
