"""`Eraser`: rewrite a version's shards, tables, model and student without some documents.

Stored files never change, so each is written again under a new *edition*, a suffix of its name.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from topicflow.editing.erasing.documents import Documents
from topicflow.editing.erasing.model import erased_centroids, erased_texts, erased_wording, pin_followers
from topicflow.editing.erasing.tables import BOILERPLATE, MOVE_LOG, TableEraser
from topicflow.editing.erasing.wording import ErasedWording
from topicflow.editing.naming import named_by_user
from topicflow.embed.student import TokenTable
from topicflow.models.common.persistence import read_model, write_model
from topicflow.pipeline.rows import count_characters
from topicflow.pipeline.topic_tables import EXEMPLARS
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest, Shard
from topicflow.store.paths import edition_of, next_edition, with_edition
from topicflow.support.files import fingerprint
from topicflow.text.word_lists import listed_stop_words


class Eraser:
    """Makes copies of versions, given newest first, that lack some documents. A shared file is written once.

    Attributes:
        documents: The erased and the remaining documents.
        wording: What only the erased ones said.
        user_names: The topics' names that are the user's own words, and stay.
        replaced: The files and folders that have been written again.
    """

    def __init__(self, folder: ProjectFolder, manifests: Sequence[Manifest], ids: set[str], *, for_good: bool) -> None:
        """Unless it is `for_good`, an emptied topic keeps its centroids, since pruned rows may come back."""
        self.documents = Documents(folder, manifests, ids)
        self.wording = ErasedWording(set().union(*map(listed_stop_words, manifests[0].resolved.languages)))
        self.replaced: set[str] = set()
        self._folder = folder
        self._manifests = manifests
        self._for_good = for_good
        self._editions: dict[str, str] = {}

        groups = {topic.guide for it in manifests if it.config["model"].get("from_column") for topic in it.topics}
        lost_groups = {name for name in groups if name and name.casefold() not in self.documents.remaining_groups}
        self.user_names = {it.topics[number].name for it in manifests for number in named_by_user(folder, it)}
        self.user_names -= lost_groups
        self._tables = TableEraser(self.documents, self.wording, self.user_names, lost_groups)
        self._identity = [sorted(ids), sorted(self.user_names), sorted(lost_groups), self.documents.duplicates]

    def search(self) -> None:
        """Find out which of the versions' wording is the erased documents' own. This comes before any `version`."""
        for kind, name in {table for manifest in self._manifests for table in _tables_of(manifest)}:
            self._tables.without_wording(kind, self._folder.read_table(name))
        for name in {manifest.model for manifest in self._manifests}:
            erased_wording(read_model(self._folder.verified(name)).learned, self._tables)
        for manifest in self._manifests:
            self._erase_headings(manifest.model_copy())
        self.wording.search(self.documents.erased_wordings(), self.documents.remaining_wordings())
        self._identity = [fingerprint(self._identity, self.wording.identity())]

    def version(self, manifest: Manifest) -> Manifest:
        """Return a copy of a manifest that names files without the documents. Its counts are still the old ones."""
        erased = manifest.model_copy(deep=True)
        erased.shards = [shard for shard in map(self._shard, erased.shards) if shard.size > len(shard.dropped)]
        erased.model = self._model(manifest.model)
        erased.tables = {kind: self._table(kind, name) for kind, name in manifest.tables.items()}
        erased.moves = {number: self._table(MOVE_LOG, name) for number, name in manifest.moves.items()}
        if manifest.resolved.boilerplate:
            erased.resolved.boilerplate = self._table(BOILERPLATE, manifest.resolved.boilerplate)
        if manifest.resolved.student:
            erased.resolved.student = self._student(manifest.resolved.student)
        self._erase_headings(erased)
        if erased.shards and erased.tables.get(EXEMPLARS) != manifest.tables.get(EXEMPLARS):
            pin_followers(self._folder, erased)
        return erased

    def message(self, text: str) -> str:
        """Return a notice without the erased ids and wording that it quotes."""
        return self._tables.message(text)

    def _erase_headings(self, manifest: Manifest) -> None:
        """Erase from the text that a manifest itself holds, in place."""
        descriptions = self._folder.read_table(manifest.tables["descriptions"], ["level", "id", "keywords"])
        keywords = {row["id"]: row["keywords"] for row in descriptions.to_pylist() if row["level"] == "topic"}
        manifest.topics = [self._tables.topic(topic, keywords.get(topic.id) or []) for topic in manifest.topics]
        manifest.notices = list(map(self._tables.message, manifest.notices))

    def _shard(self, shard: Shard) -> Shard:
        """Return a shard without the documents' rows, in a new edition of each of its files."""
        positions = self.documents.erased_positions(shard)
        if not positions:
            return shard
        kept = np.delete(np.arange(shard.size), positions)
        edition = next_edition(edition_of(shard.rows), positions)
        for name in (shard.rows, *shard.stages.values()):
            if not self._folder.has(with_edition(name, edition)):
                self._folder.write_table(with_edition(name, edition), self._folder.read_table(name).take(kept))
            self.replaced.add(name)

        rows = with_edition(shard.rows, edition)
        return shard.model_copy(
            update={
                "rows": rows,
                "size": len(kept),
                "characters": count_characters(self._folder.read_table(rows, ["text"])),
                "dropped": np.flatnonzero(np.isin(kept, shard.dropped)).tolist(),
                "joins": kept.searchsorted(shard.joins).tolist(),
                "stages": {stage: with_edition(name, edition) for stage, name in shard.stages.items()},
            }
        )

    def _table(self, kind: str, name: str) -> str:
        """Return the name of a table without the documents, which is its own if it had nothing of them."""
        if not self._is_done(name):
            table = self._folder.read_table(name)
            erased = self._tables.without_wording(kind, self._tables.without_rows(kind, table))
            self._editions[name] = name
            if erased is not table and not erased.equals(table):
                self._editions[name] = self._next_name(name)
                if not self._folder.has(self._editions[name]):
                    self._folder.write_table(self._editions[name], erased)
        return self._editions[name]

    def _model(self, name: str) -> str:
        """Return the name of a model without the documents, likewise."""
        if not self._is_done(name):
            saved = read_model(self._folder.verified(name))
            changed = erased_wording(saved.learned, self._tables)
            changed |= erased_texts(saved.learned, self.documents.remaining_tables(name))
            if self._for_good:
                changed |= erased_centroids(saved.learned, self.documents, name)
            self._editions[name] = self._next_name(name) if changed else name
            if not self._folder.has(self._editions[name]):
                with self._folder.storing(self._editions[name]) as scratch:
                    write_model(scratch, replace(saved, learned=saved.learned | changed))
        return self._editions[name]

    def _student(self, name: str) -> str:
        """Return the name of a student's table without the tokens that no remaining text has, likewise."""
        if not self._is_done(name):
            table = TokenTable.load(self._folder.verified(name))
            erased = table.keeping(self.documents.remaining_tokens(name))
            self._editions[name] = self._next_name(name) if len(erased.tokens) < len(table.tokens) else name
            if not self._folder.has(self._editions[name]):
                with self._folder.storing(self._editions[name]) as scratch:
                    erased.save(scratch)
        return self._editions[name]

    def _is_done(self, name: str) -> bool:
        """Publishing sweeps up the new files that only earlier versions will use, so those are written again."""
        return name in self._editions and self._folder.has(self._editions[name])

    def _next_name(self, name: str) -> str:
        self.replaced.add(name)
        return with_edition(name, next_edition(edition_of(name), self._identity))


def _tables_of(manifest: Manifest) -> Iterator[tuple[str, str]]:
    """Yield the kind and name of each table that may hold wording."""
    yield from manifest.tables.items()
    if manifest.resolved.boilerplate:
        yield BOILERPLATE, manifest.resolved.boilerplate
