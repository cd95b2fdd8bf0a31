"""Cutting documents: split each into units, embed the units, and let a segmenter choose the boundaries."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from topicflow.cleaning import learning
from topicflow.cleaning.cleaner import Cleaner
from topicflow.cleaning.personal import mask_personal
from topicflow.cleaning.settings import CleanSettings
from topicflow.cleaning.spans import CleanText
from topicflow.commands.segment.results import document_result
from topicflow.commands.segment.titling import Titler
from topicflow.config import Config
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.protocol import Advance
from topicflow.hashing import text_key
from topicflow.notices import notify
from topicflow.pipeline.components import choose_encoder, choose_languages, make_analyzer
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.hidden import with_stored_offsets
from topicflow.pipeline.rows import in_batches
from topicflow.readers.document import Document
from topicflow.readers.labels import listed_paragraphs
from topicflow.segmenters import cut_all, make_segmenter
from topicflow.segmenters.protocol import Cuts, Limits, Units
from topicflow.segmenters.sizing import SPOKEN_WORDS_PER_MINUTE, cut_document, has_times
from topicflow.segmenters.splitting import split_to_count, split_to_fit
from topicflow.text import language
from topicflow.text.analyzer import Analysis
from topicflow.text.sentences import pieces


def segment_documents(
    documents: Sequence[Document], config: Config, limits: Limits, progress: Progress
) -> Iterator[dict[str, Any]]:
    """Yield each document's result in order, and then report how many missed the requested number of segments."""
    if config.clean.mask:
        documents = [replace(document, text=mask_personal(document.text)) for document in documents]
    chunker = Chunker(config, limits, [document.text for document in documents])
    n_characters = sum(len(document.text) for document in documents)
    n_missed = 0
    with progress.stage("Segmenting", n_characters) as advance:
        for batch in in_batches(documents):
            for result in chunker.segment(batch, advance):
                outer_segments = [segment for segment in result["segments"] if segment.get("level", 1) == 1]
                if limits.segments is not None and len(outer_segments) != limits.segments:
                    n_missed += 1
                yield result
    chunker.titler.report()
    n_untimed = sum(not has_times(document.start_seconds) for document in documents) if limits.minutes else 0
    if n_untimed:
        notify(f"{n_untimed} document(s) have no times, so a minute counts as {SPOKEN_WORDS_PER_MINUTE} words.")
    if n_missed:
        notify(
            f"{n_missed} document(s) do not have exactly {limits.segments} segments: "
            "they have too few units, or --max-tokens needs more cuts."
        )


def _cleaner_for(config: Config, texts: Sequence[str]) -> Cleaner:
    """Return a cleaner with these texts' boilerplate, or one that hides nothing if cleaning was not asked for."""
    if not config.segment.clean:
        return Cleaner(CleanSettings(enabled=False))
    learned = learning.learn_boilerplate(_sample(texts, learning.SAMPLE_SIZE), Cleaner(config.clean), config.clean.keep)
    return Cleaner(config.clean, [line.key for line in learned])


def _clean_sample(cleaner: Cleaner, texts: Sequence[str]) -> list[str]:
    return [cleaner.clean_text(text).text for text in _sample(texts, language.SAMPLE_SIZE)]


def _sample(texts: Sequence[str], count: int) -> list[str]:
    return heapq.nsmallest(count, set(texts), key=text_key)


class Chunker:
    """Cuts documents into segments, with an analyser and an encoder that suit the language of `texts`."""

    def __init__(self, config: Config, limits: Limits, texts: Sequence[str]) -> None:
        self.segmenter = make_segmenter(config.segment.method, config.segment.weights)
        self.limits = limits
        self.cleaner = _cleaner_for(config, texts)
        languages = choose_languages(config, _clean_sample(self.cleaner, texts) if config.segment.clean else texts)
        self.analyzer = make_analyzer(config, languages)
        self.encoder = choose_encoder(config.embed, languages)
        self.titler = Titler(config, languages, CachedEncoder(self.encoder))

    def segment(self, documents: list[Document], advance: Advance) -> Iterator[dict[str, Any]]:
        """Yield the `id`, `boundaries` and `segments` of each document of a batch."""
        texts = [self.clean_text(document) for document in documents]
        analyses = [self.analyze(text) for text in texts]
        units_by_document = list(self.embed_units(documents, texts, analyses, advance))
        cuts_by_position = dict(cut_all(self.segmenter, units_by_document, self.limits))
        results = []
        for position, document in enumerate(documents):
            units = units_by_document[position]
            cuts = self._enforce_token_ceiling(units, cuts_by_position[position])
            results.append(document_result(document, analyses[position], units, cuts, self.analyzer.languages))
        self.titler.add_titles(results, texts, analyses, units_by_document)
        yield from results

    def clean_text(self, document: Document) -> CleanText:
        """Return a document's text without its hidden spans, of which it has none unless cleaning was asked for."""
        return CleanText(document.text, self.cleaner.clean(document.text, has_turns=bool(document.unit_starts)).spans)

    def analyze(self, text: CleanText) -> Analysis:
        """Find the sentences and words of a clean text, at their places in the whole one."""
        return with_stored_offsets(self.analyzer.analyze(text.text), text)

    def embed_units(
        self, documents: list[Document], clean_texts: list[CleanText], analyses: list[Analysis], advance: Advance
    ) -> Iterator[Units]:
        """Yield each document as embedded units. The whole batch goes through the encoder in one call."""
        starts_by_document = []
        texts_by_document = []
        all_texts = []
        for document, clean_text, analysis in zip(documents, clean_texts, analyses, strict=True):
            starts = self._unit_starts(document, analysis)
            starts_by_document.append(starts)
            texts_by_document.append(pieces(document.text, starts))
            all_texts += clean_text.pieces(starts)

        all_vectors = CachedEncoder(self.encoder).encode(all_texts, advance)
        document_ends = np.cumsum([len(texts) for texts in texts_by_document])
        vectors_by_document = np.split(all_vectors, document_ends[:-1])

        for document, starts, texts, vectors in zip(
            documents, starts_by_document, texts_by_document, vectors_by_document, strict=True
        ):
            yield self._as_units(document, starts, texts, vectors)

    def _unit_starts(self, document: Document, analysis: Analysis) -> list[int]:
        """Return where each unit starts: the given units or the sentences, split further if the limits need it."""
        text = document.text
        starts = document.unit_starts or analysis.sentence_starts
        if self.limits.max_tokens:
            starts = split_to_fit(text, starts, self.encoder.count_tokens, self.limits.max_tokens)
        if self.limits.segments and not document.unit_starts:
            starts = split_to_count(text, starts, self.limits.segments)
        # An empty unit at the very end starts nothing.
        starts = [start for start in starts if start < len(text)]
        return starts or [0]

    def _as_units(self, document: Document, starts: list[int], texts: list[str], vectors: np.ndarray) -> Units:
        """Add token counts, speakers and times to a document's unit texts and their vectors (units, dimensions)."""
        # A given unit that was split for the token ceiling lends its speaker and time to each part.
        given_units = np.searchsorted(document.unit_starts or starts, starts, side="right") - 1
        speakers = None
        if document.speakers:
            speakers = [document.speakers[unit] for unit in given_units]
        start_seconds = None
        if document.start_seconds:
            start_seconds = [document.start_seconds[unit] for unit in given_units]
        paragraph_starts = listed_paragraphs(document.id, document.meta, document.unit_starts, starts)
        tokens = self.encoder.count_tokens(texts)
        return Units(texts, vectors, tokens, speakers, start_seconds, self.encoder.space, paragraph_starts)

    def _enforce_token_ceiling(self, units: Units, cuts: Cuts) -> Cuts:
        """Cut again under a lower ceiling until every segment, counted as one text, is within `max_tokens`.

        The segmenter adds up its units' tokens, but with some tokenisers joined text has more than its parts had.
        """
        max_tokens = self.limits.max_tokens
        if not max_tokens or len(units) < 2:
            return cuts
        ceiling = max_tokens
        while True:
            excess = self._tokens_in_longest_segment(units, cuts) - max_tokens
            if excess <= 0 or ceiling == 1:
                return cuts
            ceiling = max(1, ceiling - excess)
            cuts = cut_document(self.segmenter, units, replace(self.limits, max_tokens=ceiling))

    def _tokens_in_longest_segment(self, units: Units, cuts: Cuts) -> int:
        edges = [0, *cuts.boundaries, len(units)]
        segment_texts = ["".join(units.texts[start:end]) for start, end in pairwise(edges)]
        return int(self.encoder.count_tokens(segment_texts).max())
