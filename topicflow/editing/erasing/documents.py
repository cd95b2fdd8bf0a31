"""Sort the rows of a project's versions into erased and remaining, and erase the former from the user-level cache.

The cache may hold their vectors, transcripts and frames, and replies of language models that quote them.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicflow.editing.erasing.wording import ErasedWording, words_of
from topicflow.embed.cache import erase_vectors
from topicflow.models.tracking.exemplars import move_key
from topicflow.pipeline.corpus import STUDENT_TOKENS, Corpus, clean_texts, flat_values
from topicflow.pipeline.passages import clauses_of
from topicflow.pipeline.topic_tables import read_added_topics
from topicflow.readers.recordings import transcript_cache
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard
from topicflow.support.files import cache_folder, text_key
from topicflow.text.sentences import pieces


class Documents:
    """The rows of some versions, newest first, divided by whether their id is to be erased."""

    def __init__(self, folder: ProjectFolder, manifests: Sequence[Manifest], ids: set[str]) -> None:
        self.folder = folder
        self.ids = ids
        self.id_array = pa.array(sorted(ids), pa.string())
        self._manifests = manifests
        self._positions: dict[str, list[int]] = {}

    def erased_positions(self, shard: Shard) -> list[int]:
        """Return the rows of a shard that are to be erased, replaced and pruned ones included."""
        if shard.rows not in self._positions:
            is_erased = pc.is_in(self.folder.read_table(shard.rows, ["id"])["id"], self.id_array)
            self._positions[shard.rows] = pc.indices_nonzero(is_erased).to_pylist()
        return self._positions[shard.rows]

    def erased_tables(self) -> Iterator[pa.Table]:
        """Yield the erased rows, replaced texts included, with each way that they have been cleaned and cut."""
        for shard, _ in self._shards(self._manifests):
            if positions := self.erased_positions(shard):
                yield Corpus(self.folder, [shard], []).read(shard).take(positions)

    def remaining_tables(self, model: str) -> Iterator[pa.Table]:
        """Yield the remaining rows of the versions that have this model, with their words and vectors."""
        for shard, rows in self._shards([manifest for manifest in self._manifests if manifest.model == model]):
            if rows:
                yield Corpus(self.folder, [shard], []).read(shard).take(rows)

    def remaining_tokens(self, student: str) -> np.ndarray:
        """Return the distinct tokens of the remaining rows of the versions that have this student."""
        tokens = np.zeros(0, np.int32)
        for shard, rows in self._shards([it for it in self._manifests if it.resolved.student == student]):
            if rows:
                table = self.folder.read_table(shard.stages["embed"], [STUDENT_TOKENS]).take(rows)
                tokens = np.union1d(tokens, flat_values(table, STUDENT_TOKENS))
        return tokens

    def erased_wordings(self) -> Iterator[str]:
        """Yield each erased text, followed by the words that models read of it."""
        for shard, _ in self._shards(self._manifests):
            yield from self._wordings(shard, self.erased_positions(shard))

    def remaining_wordings(self) -> Iterator[str]:
        """Yield each remaining text, followed by the words that models read of it."""
        for shard, rows in self._shards(self._manifests):
            yield from self._wordings(shard, rows)

    def emptied_clusters(self, model: str) -> set[int]:
        """Return the clusters of a model whose topic had erased rows, and has no other in any version.

        One that was split is left out, since its centroids also number its parts' subtopics.
        """
        emptied: set[int] = set()
        in_use: set[int] = set()
        for manifest in (manifest for manifest in self._manifests if manifest.model == model):
            for shard in manifest.shards:
                erased = self.erased_positions(shard)
                results = self.folder.read_table(shard.stages["assign"], ["topic", "segments"])
                remaining = np.setdiff1d(shard.live_rows(), erased).astype(np.int64)
                emptied |= _clusters_of(results.take(np.array(erased, np.int64)), manifest)
                in_use |= _clusters_of(results.take(remaining), manifest)
            for added in read_added_topics(self.folder, manifest.tables):
                in_use.update(added.parents)
        return emptied - in_use

    @cached_property
    def remaining_groups(self) -> set[str]:
        """The groups of `--from-column` that still have a row, without case."""
        groups: set[str] = set()
        for shard, rows in self._shards([it for it in self._manifests if it.config["model"].get("from_column")]):
            table = self.folder.read_table(shard.rows)
            if rows and "group" in table.column_names:
                groups.update(group.casefold() for group in table["group"].take(rows).drop_null().to_pylist())
        return groups

    @cached_property
    def duplicates(self) -> dict[str, str]:
        """For each erased id whose only text is also that of a document of the newest version, that one's id."""
        keys_by_id: dict[str, set[bytes]] = defaultdict(set)
        for shard, _ in self._shards(self._manifests):
            if positions := self.erased_positions(shard):
                for row in self.folder.read_table(shard.rows, ["id", "text"]).take(positions).to_pylist():
                    keys_by_id[row["id"]].add(move_key(row["text"]))
        key_of_id = {erased_id: min(keys) for erased_id, keys in keys_by_id.items() if len(keys) == 1}
        wanted = set(key_of_id.values())

        id_of_key: dict[bytes, str] = {}
        for table in Corpus(self.folder, self._manifests[0].shards, []).live_inputs(["id", "text"]):
            for row_id, text in zip(*table.to_pydict().values(), strict=True):
                if row_id not in self.ids and (key := move_key(text)) in wanted:
                    id_of_key[key] = min(row_id, id_of_key.get(key, row_id))
        return {erased_id: id_of_key[key] for erased_id, key in key_of_id.items() if key in id_of_key}

    def _shards(self, manifests: Sequence[Manifest]) -> Iterator[tuple[Shard, list[int]]]:
        """Yield each shard once for each way that it was prepared, with its remaining rows in any of the versions."""
        shards: dict[tuple[str, ...], Shard] = {}
        gone: dict[tuple[str, ...], set[int]] = {}
        for shard in (shard for manifest in manifests for shard in manifest.shards):
            files = (shard.rows, *(name for stage, name in shard.stages.items() if stage != "assign"))
            shards.setdefault(files, shard)
            gone[files] = gone.get(files, set(shard.dropped)).intersection(shard.dropped)
        for files, shard in shards.items():
            yield shard, sorted(set(range(shard.size)).difference(gone[files], self.erased_positions(shard)))

    def _wordings(self, shard: Shard, rows: list[int]) -> Iterator[str]:
        """The words come too, since they may be lemmas, and meet across what cleaning has hidden."""
        if rows:
            texts = self.folder.read_table(shard.rows, ["text"])["text"].take(rows)
            words = pc.binary_join(self.folder.read_table(shard.stages["text"], ["words"])["words"].take(rows), " ")
            yield from map(" ".join, zip(texts.to_pylist(), words.to_pylist(), strict=True))


def _clusters_of(results: pa.Table, manifest: Manifest) -> set[int]:
    """Return the clusters of each topic that these assigned rows, or their segments, have."""
    segment_topics = pc.struct_field(pc.list_flatten(results["segments"]), "topic")
    topic_ids = {*pc.unique(results["topic"]).to_pylist(), *pc.unique(segment_topics).to_pylist()}
    return {cluster for topic in manifest.topics if topic.id in topic_ids for cluster in topic.clusters}


def quoting_replies(wording: ErasedWording) -> list[Path]:
    """List the cached replies of language models that hold the erased documents' own wording."""
    return [path for path in cache_folder("replies").glob("*.json") if wording.is_in(_reply_text(path))]


def erase_from_cache(documents: Documents, wording: ErasedWording) -> None:
    """Delete what the cache holds of the erased documents and their own terms, for every encoder and model."""
    for path in quoting_replies(wording):
        path.unlink(missing_ok=True)
    keys = {text_key(text.strip()) for text in wording.found}
    for table in documents.erased_tables():
        keys.update(text_key(piece.strip()) for piece in _pieces(table))
        _erase_transcripts(table["text"].to_pylist())
        if "frames" in table.column_names:
            _erase_frames(set(table["frames"].drop_null().to_pylist()))
    erase_vectors(documents.ids, keys)


def _pieces(table: pa.Table) -> Iterator[str]:
    """Yield the rows' texts as any command may have embedded them: whole or cut, as given or cleaned."""
    cuts = zip(table["sentence_starts"].to_pylist(), table["unit_starts"].to_pylist(), strict=True)
    for text, (sentence_starts, unit_starts) in zip(clean_texts(table), cuts, strict=True):
        for starts in filter(None, ([0], sentence_starts, unit_starts)):
            yield from pieces(text.stored, starts)
            yield from text.pieces(starts)
    if "clause_starts" in table.column_names:
        yield from clauses_of(table).texts


def _erase_transcripts(texts: list[str]) -> None:
    """Delete each transcribed window whose words are part of one of these texts, and any that cannot be read."""
    paths = transcript_cache.cached_files()
    letters = "\n".join("".join(words_of(text)) for text in texts) if paths else ""
    for path in paths:
        heard = transcript_cache.read(path)
        heard_letters = "".join(words_of(heard.text)) if heard else ""
        if heard is None or (heard_letters and heard_letters in letters):
            path.unlink(missing_ok=True)


def _erase_frames(frames: set[bytes]) -> None:
    sizes = set(map(len, frames))
    for path in cache_folder("frames").glob("*.bin"):
        if path.stat().st_size in sizes and path.read_bytes() in frames:
            path.unlink(missing_ok=True)


def _reply_text(path: Path) -> str:
    stored = path.read_text(encoding="utf-8", errors="replace")
    try:
        return str(json.loads(stored)["text"])
    except (ValueError, KeyError, TypeError):
        return stored
