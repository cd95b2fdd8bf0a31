"""One version of a served project: its report, and the answers to the page's queries for documents."""

from typing import Any

import numpy as np
import pyarrow as pa

from topicflow.exports.tables import Tables
from topicflow.report.reporter import Reporter
from topicflow.report.server.catalogue import Catalogue
from topicflow.report.server.items import list_item, whole_document
from topicflow.report.server.meaning import Meaning, MeaningIndex
from topicflow.report.server.query import Query, Spans
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import Manifest
from topicflow.text.search import parse_terms

# Every document is somewhat near a query, so a search by meaning lists this many of the nearest.
NEAREST = 200

# Next and Previous step through so many of a document's nearest segments.
_NEAREST_IN_DOCUMENT = 5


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
        self._meaning.follow(self.catalogue)
        self._last_search: tuple[str, Meaning] | None = None

    def documents(self, query: Query) -> dict[str, Any]:
        """Return one page of the documents that meet a query, how many do, and how many of those each topic has."""
        catalogue = self.catalogue
        search = query.search.strip()
        # Where the texts are left out, a search may find only an id, or it would tell what they say.
        meaning = self._meaning_of(search) if search and self.with_text and query.mode == "meaning" else None
        hits = self._hits(query, meaning) if search else catalogue.memberships
        rows = np.flatnonzero(catalogue.has(hits) if search else catalogue.filtered(query))
        if meaning:
            # The hits come nearest first.
            rows = hits.rows[np.sort(np.unique(hits.rows, return_index=True)[1])[:NEAREST]]
        if not meaning or query.sort != "typical":
            rows = _in_order(rows, catalogue.order(query))
        hits = hits[np.isin(hits.rows, rows, kind="table")]

        items = []
        for row in rows[query.offset :][: query.limit].tolist():
            own_hits = hits[hits.rows == row] if search else None
            item = self._nearest_item(query, meaning, own_hits) if meaning and own_hits else None
            items.append(item or list_item(catalogue, row, query, own_hits))
        answer = {"total": len(rows), "topicCounts": hits.topic_counts(), "items": items}
        if query.ids:
            has_topic = catalogue.results["topic"].take(rows).is_valid()
            answer["ids"] = catalogue.inputs["id"].take(rows).filter(has_topic).to_pylist()
            if catalogue.by_segment:
                answer["passages"] = self._passages(hits, query.topic)
        return answer

    def document(self, document_id: str) -> dict[str, Any] | None:
        """Return a document in full, or None if this version has none with that id."""
        row = self.catalogue.rows_of([document_id]).get(document_id)
        return None if row is None else whole_document(self.catalogue, row)

    def index_words(self) -> None:
        """Build the indexes that a search by words needs, so that the first one does not wait for them."""
        if self.with_text:
            self.catalogue.with_terms([])

    def _hits(self, query: Query, meaning: Meaning | None) -> Spans:
        """Return what a search finds in the documents that pass the filters. The topic is asked of the hit itself."""
        catalogue = self.catalogue
        if meaning:
            nearest_first = np.argsort(-meaning.similarities, kind="stable")
            hits = catalogue.segments[nearest_first[: np.count_nonzero(meaning.similarities > 0)]]
        else:
            search = query.search.strip()
            hits = catalogue.with_terms(parse_terms(search)) if self.with_text else catalogue.wholes[:0]
            for row in catalogue.rows_of([search]).values():
                hits = hits[hits.rows != row] + catalogue.memberships[catalogue.memberships.rows == row]
        if query.topic is not None and not query.mention:
            hits = hits[hits.topics == query.topic]
            query = query.model_copy(update={"topic": None})
        return hits[catalogue.filtered(query)[hits.rows]]

    def _nearest_item(self, query: Query, meaning: Meaning, hits: Spans) -> dict[str, Any]:
        """Return a line of a search by meaning, with the nearest sentence of each of its nearest segments."""
        sentences = self._meaning.nearest_sentences(self.catalogue, meaning, hits[:_NEAREST_IN_DOCUMENT])
        quoted = hits[:1]
        if self.catalogue.by_mention:
            (start, end), parts, row = sentences[0], self.catalogue.parts, hits.rows[0]
            quoted = parts[(parts.rows == row) & (parts.starts < end) & (parts.ends > start)]
            quoted = quoted or self.catalogue.wholes[row : row + 1]
        return list_item(self.catalogue, int(hits.rows[0]), query, quoted) | {"sentences": sentences}

    def _passages(self, hits: Spans, topic: int | None) -> list[dict[str, Any]]:
        """Return the id, start and end of each passage among some hits that is in a topic, if one is given."""
        hits = hits[hits.is_part & (topic is None or hits.topics == topic)]
        columns = {"id": self.catalogue.inputs["id"].take(hits.rows), "start": hits.starts, "end": hits.ends}
        return pa.table(columns).to_pylist()

    def _meaning_of(self, search: str) -> Meaning:
        """Compare a search with every segment, unless this is another page of the last one."""
        last = self._last_search
        if last is None or last[0] != search:
            last = (search, self._meaning.search(self.catalogue, search))
            self._last_search = last
        return last[1]


def _in_order(rows: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return those of some rows that an order has, in that order."""
    return order[np.isin(order, rows, kind="table")]
