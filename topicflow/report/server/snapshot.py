"""One version of a served project: its report, and the answers to the page's queries for documents."""

from typing import Any

import numpy as np

from topicflow.exports.tables import Tables
from topicflow.project import Project
from topicflow.report.reporter import Reporter
from topicflow.report.server.catalogue import Catalogue, Query, list_item, listed_mention, whole_document
from topicflow.report.server.meaning import MeaningIndex, Similarities
from topicflow.report.server.words import parse_terms
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.support.arrays import largest

# Every document is somewhat near a query, so a search by meaning lists this many of the nearest.
NEAREST = 200

# As many documents as a person checks at one sitting.
_WORTH_CHECKING = 100


class Snapshot:
    """The documents and the report of one version, which does not expire while this is in use."""

    def __init__(self, folder: ProjectFolder, manifest: Manifest, earlier: "Snapshot | None" = None) -> None:
        self.manifest = manifest
        self.tables = Tables(folder, manifest)
        self.with_text = manifest.config["report"]["text"]
        self.reporter = Reporter(self.tables)
        # A column that makes no groups may hold free text, and so goes when the texts do.
        columns = None if self.with_text else list(self.reporter.data.columns)
        self.catalogue: Catalogue = Catalogue(folder, manifest, columns, earlier.catalogue if earlier else None)
        self._meaning: MeaningIndex = earlier._meaning if earlier else MeaningIndex()
        self._meaning.follow(manifest)
        self._last_search: tuple[str, Similarities] | None = None
        self._reviews: dict[int | None, dict[int, int]] = {}

    def documents(self, query: Query) -> dict[str, Any]:
        """Return one page of the documents that meet a query, how many do, and how many of those each topic has."""
        catalogue = self.catalogue
        search = query.search.strip()
        # Where the texts are left out, a search may find only an id, or it would tell what they say.
        searches_texts = bool(search) and self.with_text
        similarities = self._similarities_to(search) if searches_texts and query.mode == "meaning" else None
        terms = parse_terms(search) if searches_texts and not similarities else []
        mask = catalogue.filtered(query)
        if search and not similarities:
            is_found = catalogue.with_terms(terms) if terms else np.zeros_like(mask)
            is_found[list(catalogue.rows_of([search]).values())] = True
            mask &= is_found
        other_topics = self._worth_checking(query.topic) if query.sort == "review" else {}

        rows = np.flatnonzero(mask)
        if similarities:
            rows = _nearest(rows, similarities.values)
        if query.sort == "review":
            rows = _in_order(rows, np.array(list(other_topics), int))
        elif not similarities or query.sort != "typical":
            rows = _in_order(rows, catalogue.order(query))

        items = []
        for row in rows[query.offset :][: query.limit].tolist():
            start = int(similarities.starts[row]) if similarities else None
            item = list_item(catalogue, row, topic=query.topic, terms=terms, start=start)
            if query.mention:
                item |= listed_mention(catalogue, row, query)
            items.append(item | {"otherTopic": other_topics.get(row)})
        answer = {"total": len(rows), "topicCounts": catalogue.topic_counts(rows), "items": items}
        if query.ids:
            has_topic = catalogue.results["topic"].take(rows).is_valid()
            answer["ids"] = catalogue.inputs["id"].take(rows).filter(has_topic).to_pylist()
        return answer

    def document(self, document_id: str) -> dict[str, Any] | None:
        """Return a document in full, or None if this version has none with that id."""
        row = self.catalogue.rows_of([document_id]).get(document_id)
        return None if row is None else whole_document(self.catalogue, row)

    def index_words(self) -> None:
        """Build the indexes that a search by words needs, so that the first one does not wait for them."""
        if self.with_text:
            for shard in self.catalogue.shards.values():
                shard.word_index()

    def _similarities_to(self, search: str) -> Similarities:
        """Compare a search with every document, unless this is another page of the last one."""
        last = self._last_search
        if last is None or last[0] != search:
            last = (search, self._meaning.search(self.catalogue, search))
            self._last_search = last
        return last[1]

    def _worth_checking(self, topic: int | None) -> dict[int, int]:
        """Return the rows most worth checking, best first, each with its next best topic."""
        if topic not in self._reviews:
            project = Project(self.tables.folder.path, version=self.manifest.version)
            listed = list(project._for_review(_WORTH_CHECKING, topic).rows)
            rows = self.catalogue.rows_of([document["id"] for document in listed])
            self._reviews[topic] = {rows[document["id"]]: document["other_topic"] for document in listed}
        return self._reviews[topic]


def _nearest(rows: np.ndarray, similarities: np.ndarray) -> np.ndarray:
    """Return the nearest of some rows that are near at all, nearest first."""
    rows = rows[similarities[rows] > 0]
    return rows[largest(similarities[rows], NEAREST)]


def _in_order(rows: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return those of some rows that an order has, in that order."""
    return order[np.isin(order, rows, kind="table")]
