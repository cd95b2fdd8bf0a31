"""`segment`: documents in, segments with exact offsets out, with no project and no topic model."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from topicflow.config import Config
from topicflow.describe.segment_keywords import describe_segments
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.protocol import Advance
from topicflow.notices import notify
from topicflow.outputs.speech import speech_in
from topicflow.pipeline.components import choose_encoder, choose_languages
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.rows import in_batches
from topicflow.readers.document import Document
from topicflow.segmenters import cut_all, make_segmenter
from topicflow.segmenters.protocol import Cuts, Limits, Units
from topicflow.segmenters.splitting import split_to_count, split_to_fit
from topicflow.text.analyzer import Analysis, Analyzer
from topicflow.text.sentences import pieces


def segment_documents(
    documents: Sequence[Document], config: Config, limits: Limits, progress: Progress
) -> Iterator[dict[str, Any]]:
    chunker = Chunker(config, limits, [document.text for document in documents])
    missed = 0
    with progress.stage("Segmenting", sum(len(document.text) for document in documents)) as advance:
        for batch in in_batches(documents):
            for result in chunker.segment(batch, advance):
                missed += limits.segments not in (None, len(result["segments"]))
                yield result
    if missed:
        notify(
            f"{missed} document(s) do not have exactly {limits.segments} segments: "
            "they have too few units, or --max-tokens needs more cuts."
        )


class Chunker:
    def __init__(self, config: Config, limits: Limits, texts: Sequence[str]) -> None:
        self.segmenter, self.limits = make_segmenter(config.segment.method, config.segment.weights), limits
        languages = choose_languages(config, texts)
        self.analyzer = Analyzer(languages, spacy_model=config.text.spacy_model)
        self.encoder = choose_encoder(config.embed, languages)

    def segment(self, documents: list[Document], advance: Advance) -> Iterator[dict[str, Any]]:
        analyses = [self.analyzer.analyze(document.text) for document in documents]
        all_units = list(self.units(documents, analyses, advance))
        found = dict(cut_all(self.segmenter, all_units, self.limits))
        for at, (document, analysis, units) in enumerate(zip(documents, analyses, all_units, strict=True)):
            yield self._result(document, analysis, units, self._under_ceiling(units, found[at]))

    def units(self, documents: list[Document], analyses: list[Analysis], advance: Advance) -> Iterator[Units]:
        all_starts = [self._unit_starts(*pair) for pair in zip(documents, analyses, strict=True)]
        all_texts = [pieces(document.text, starts) for document, starts in zip(documents, all_starts, strict=True)]
        vectors = CachedEncoder(self.encoder).encode([text for texts in all_texts for text in texts], advance)
        split = np.split(vectors, np.cumsum([len(texts) for texts in all_texts])[:-1])
        for document, starts, texts, own in zip(documents, all_starts, all_texts, split, strict=True):
            # A given unit that was split for the token ceiling lends its speaker and time to each part.
            given = np.searchsorted(document.unit_starts or starts, starts, side="right") - 1
            speakers = [document.speakers[i] for i in given] if document.speakers else None
            times = [document.start_seconds[i] for i in given] if document.start_seconds else None
            yield Units(texts, own, self.encoder.count_tokens(texts), speakers, times, self.encoder.space)

    def _unit_starts(self, document: Document, analysis: Analysis) -> list[int]:
        text = document.text
        starts = document.unit_starts or analysis.sentence_starts
        if self.limits.max_tokens:
            starts = split_to_fit(text, starts, self.encoder.count_tokens, self.limits.max_tokens)
        if self.limits.segments and not document.unit_starts:
            starts = split_to_count(text, starts, self.limits.segments)
        # An empty unit at the very end starts nothing.
        return [start for start in starts if start < len(text)] or [0]

    def _under_ceiling(self, units: Units, cuts: Cuts) -> Cuts:
        limits = self.limits
        while limits.max_tokens and self.limits.max_tokens and len(units) > 1:
            # With some tokenisers, joined text has more tokens than its parts had.
            joined = ["".join(units.texts[start:end]) for start, end in pairwise([0, *cuts.boundaries, len(units)])]
            excess = int(self.encoder.count_tokens(joined).max()) - self.limits.max_tokens
            if excess <= 0 or limits.max_tokens == 1:
                break
            limits = replace(limits, max_tokens=max(1, limits.max_tokens - excess))
            cuts = self.segmenter.cut(units, limits)
        return cuts

    def _result(self, document: Document, analysis: Analysis, units: Units, cuts: Cuts) -> dict[str, Any]:
        starts = np.cumsum([0, *map(len, units.texts)]).tolist()
        offsets = [starts[cut] for cut in cuts.boundaries]
        spans = list(pairwise([0, *offsets, len(document.text)])) if document.text else []
        words = [analysis.words[slice(*(bisect_left(analysis.offsets, at) for at in span))] for span in spans]
        described = describe_segments(words, self.analyzer.languages)
        confidences = [None, *(round(confidence, 3) for confidence in cuts.confidences)]
        segments = [
            {"start": start, "end": end, "text": document.text[start:end], "confidence": confidence}
            | {"title": title, "keywords": keywords}
            | speech_in(vars(document), start, end)
            for (start, end), confidence, (title, keywords) in zip(spans, confidences, described, strict=False)
        ]
        # A cut inside a given unit has no index, so it shows in `segments` alone.
        index_at = {start: index for index, start in enumerate(document.unit_starts or starts)}
        return {
            "id": document.id,
            "boundaries": [index_at[at] for at in offsets if at in index_at],
            "segments": segments,
        }
