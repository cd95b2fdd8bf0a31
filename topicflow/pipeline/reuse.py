"""Keeping what a project already has: vectors for rows that are written again, and disk for rows that are gone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from topicflow.pipeline.columns import arrays_of
from topicflow.pipeline.components import Components
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.hidden import clean_texts
from topicflow.pipeline.rows import write_shard
from topicflow.store.manifest import Manifest, Shard


def compact(corpus: Corpus, previous: Manifest, components: Components) -> Corpus:
    """Write each shard that is mostly dropped rows again without them, and see that no text is embedded twice.

    The vectors of rows that have left their shard go into the user's cache, which may have lost them.
    """
    corpus = replace(corpus, shards=[_compacted(corpus, shard) for shard in corpus.shards])
    if cache := components.cached_encoder:
        still_live = {shard.rows: set(shard.live_rows()) for shard in corpus.shards}
        for shard in previous.shards:
            departed = sorted(set(shard.live_rows()) - still_live.get(shard.rows, set()))
            if departed:
                cache.remember(_embedded_pieces(corpus.read(shard).take(departed)))
    return corpus


def _compacted(corpus: Corpus, shard: Shard) -> Shard:
    """Return the shard itself, or a new one of its live rows if they are fewer than half."""
    if 2 * len(shard.dropped) <= shard.size:
        return shard
    live_rows = corpus.folder.read_table(shard.rows).take(shard.live_rows())
    return write_shard(corpus.folder, live_rows, since_fit=shard.since_fit)


def _embedded_pieces(table: pa.Table) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each text or sentence that went through the encoder, with its vector."""
    texts = clean_texts(table)
    for text, starts, vectors in zip(texts, arrays_of(table, "piece_starts"), arrays_of(table, "vectors"), strict=True):
        if len(starts):
            yield from zip(text.pieces(starts), vectors.reshape(len(starts), -1), strict=True)
