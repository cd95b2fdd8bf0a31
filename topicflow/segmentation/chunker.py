"""The flow of `segment`: split documents into units, embed them, cut by topic, fit the sizes, and add titles."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from topicflow.embed.protocol import Advance
from topicflow.errors import ConfigError
from topicflow.pipeline.corpus import with_stored_offsets
from topicflow.pipeline.factories import choose_languages
from topicflow.readers.document import Document
from topicflow.readers.labels import listed_paragraphs
from topicflow.readers.spool import Spool
from topicflow.readers.transcripts import speech_in
from topicflow.segmentation.chunking.context import with_context
from topicflow.segmentation.chunking.cutting import Cutter
from topicflow.segmentation.chunking.plan import Chunk, Plan
from topicflow.segmentation.chunking.sizes import Sizes
from topicflow.segmentation.methods import cut_all
from topicflow.segmentation.methods.protocol import Cuts, Limits, Units
from topicflow.segmentation.methods.sizing import SPOKEN_WORDS_PER_MINUTE, cut_document, has_times
from topicflow.segmentation.resources import Resources
from topicflow.support.files import text_key
from topicflow.support.notices import notify
from topicflow.support.progress import Progress
from topicflow.text import language
from topicflow.text.analyzer import Analysis
from topicflow.text.cleaning import learning
from topicflow.text.cleaning.cleaner import KINDS_OF_NO_CONTENT, Cleaner
from topicflow.text.cleaning.masking import mask_personal
from topicflow.text.cleaning.spans import CleanText

# Warnings that a request could not be met. Each follows "N document(s)".
_WRONG_COUNT = "do not have exactly {segments} segments: they have too few units, or --max-tokens needs more cuts."
_CUT_IN_SENTENCE = "have fewer sentences or blocks than the segments asked for, so some cuts fall inside one."
_TOO_SHORT = "have a segment under the least size: they are short, or --max-tokens or --segments needs the cut."
_NO_TIMES = f"have no times, so a minute counts as {SPOKEN_WORDS_PER_MINUTE} words."

# Enough of a hash to keep apart the recordings of one name in different folders.
_HASH_CHARACTERS = 6


def segment_documents(
    documents: Iterable[Document], resources: Resources, progress: Progress, prefixes: Mapping[str, str] | None = None
) -> Iterator[dict[str, Any]]:
    """Read the documents, and return an iterator that cuts them a batch at a time."""
    if resources.config.clean.mask:
        documents = (replace(document, text=mask_personal(document.text)) for document in documents)
    return _results(Spool(documents), resources, progress, prefixes)


def _results(
    documents: Spool, resources: Resources, progress: Progress, prefixes: Mapping[str, str] | None
) -> Iterator[dict[str, Any]]:
    """Yield each document's result in order, and then report where the request could not be met."""
    with resources.lock:
        chunker = Chunker(resources, (document.text for document in documents), prefixes)
    with progress.stage("Segmenting", documents.n_characters) as advance:
        for batch in documents.batches():
            yield from chunker.segment(batch, advance)
    chunker.report()


@dataclass(frozen=True)
class _Parsed:
    """A document's text without its hidden spans, its words and its units."""

    text: CleanText
    analysis: Analysis
    plan: Plan


class Chunker:
    """Cuts the documents of one call, with the tools that suit the language of their `texts`.

    `prefixes` has, by a document's id, the text that its chunks must leave room for under the ceiling.
    """

    def __init__(self, resources: Resources, texts: Iterable[str], prefixes: Mapping[str, str] | None = None) -> None:
        config = resources.config
        self._resources = resources
        self._request = resources.request
        self._prefixes = prefixes or {}
        self._cleaner = Cleaner(config.clean, only=KINDS_OF_NO_CONTENT)
        sample = _sample(texts, learning.SAMPLE_SIZE if config.segment.clean else language.SAMPLE_SIZE)
        if config.segment.clean:
            learned = learning.learn_boilerplate(sample, Cleaner(config.clean), config.clean.keep)
            self._cleaner = Cleaner(config.clean, [line.key for line in learned])
            sample = [self._cleaner.clean_text(text).text for text in sample[: language.SAMPLE_SIZE]]
        self._tools = resources.tools_for(choose_languages(config, sample))
        self._sizes = self._chunk_sizes()
        self._warnings: Counter[str] = Counter()
        # The methods find topics alone. The ceiling is applied to what they find.
        self.limits = Limits(
            segments=self._request.segments,
            min_units=config.segment.min_sentences,
            granularity=config.segment.granularity,
            words=self._request.words,
            minutes=self._request.minutes,
            levels=self._request.levels,
        )

    def segment(self, documents: list[Document], advance: Advance) -> list[dict[str, Any]]:
        """Return the `id`, `boundaries` and `segments` of each document of a batch."""
        with self._resources.lock:
            parsed = [self._parse(document) for document in documents]
        all_units = self._embed(parsed, advance)
        with self._resources.lock:
            topic_cuts = dict(cut_all(self._resources.method, all_units, self.limits))
            results = []
            for position, (each, units) in enumerate(zip(parsed, all_units, strict=True)):
                cuts = self._fit(each.plan, units, topic_cuts[position])
                results.append(_document_result(each.plan, each.plan.chunks(cuts)))
            if self._tools.titler:
                texts = [each.text for each in parsed]
                self._tools.titler.add_titles(results, texts, [each.analysis for each in parsed], all_units)
        if self._request.key_frames:
            for document, result in zip(documents, results, strict=True):
                _add_key_frames(document, result["segments"], self._request.key_frames)
        if self._request.vectors:
            self._add_vectors([segment for result in results for segment in result["segments"]])
        return results

    def units_of(self, document: Document) -> Units:
        """Split one document into units and embed them, without cutting it."""
        (units,) = self._embed([self._parse(document)], lambda characters: None)
        return units

    def report(self) -> None:
        """Warn of requests that could not be met, and report any use of a language model."""
        if self._tools.titler:
            self._tools.titler.report()
        for warning, n_documents in self._warnings.items():
            notify(f"{n_documents} document(s) {warning.format(segments=self._request.segments)}")

    def _chunk_sizes(self) -> Sizes:
        request = self._request
        special = self._tools.counter.special
        max_tokens = None if request.max_tokens is None else int(request.max_tokens) - special
        if max_tokens is not None and max_tokens < 1:
            raise ConfigError(f"max_tokens is {request.max_tokens}, and {special} special tokens count too. Give more.")
        return Sizes(
            max_tokens=max_tokens,
            min_tokens=request.min_tokens or 0,
            min_seconds=request.min_seconds or 0,
            min_units=self._resources.config.segment.min_sentences,
            overlap=request.overlap or 0,
        )

    def _sizes_after(self, prefix: str) -> Sizes:
        """Return the sizes that are left for a chunk and its context, once a prefix has had its tokens."""
        if not prefix or self._sizes.max_tokens is None:
            return self._sizes
        n_tokens = self._tools.counter.count_one(prefix)
        room = self._sizes.max_tokens - n_tokens
        if room < max(1, self._sizes.min_tokens):
            raise ConfigError(
                f"max_tokens is {self._request.max_tokens}, and {n_tokens} are taken by what is embedded with each "
                f"chunk, which starts {prefix[:40]!r}. Give more, or embed less metadata."
            )
        return replace(self._sizes, max_tokens=room, overlap=min(self._sizes.overlap, room // 2))

    def _parse(self, document: Document) -> _Parsed:
        """Find a document's sentences, words and units."""
        spans = self._cleaner.clean(document.text, has_turns=bool(document.unit_starts)).spans
        text = CleanText(document.text, spans)
        analysis = with_stored_offsets(self._tools.analyzer.analyze(text.text), text)
        plan = Plan(
            document,
            analysis.sentence_starts,
            self._sizes_after(self._prefixes.get(document.id, "")),
            self._tools.counter,
            count=self._request.segments,
            structure=self._request.structure,
        )
        return _Parsed(text, analysis, plan)

    def _embed(self, parsed: list[_Parsed], advance: Advance) -> list[Units]:
        """Return each document as embedded units. The whole batch goes through the encoder in one call."""
        encoder = self._tools.encoder
        all_vectors = encoder.encode([text for each in parsed for text in each.text.pieces(each.plan.starts)], advance)
        document_ends = np.cumsum([len(each.plan.starts) for each in parsed])
        all_units = []
        for each, vectors in zip(parsed, np.split(all_vectors, document_ends[:-1]), strict=True):
            plan = each.plan
            document = plan.document
            texts = plan.texts()
            units = Units(
                texts=texts,
                vectors=vectors,
                tokens=encoder.model.count_tokens(texts),
                speakers=plan.of_units(document.speakers),
                start_seconds=plan.of_units(document.start_seconds),
                encoder=encoder.model.space,
                paragraph_starts=listed_paragraphs(document.id, document.meta, document.unit_starts, plan.starts),
                frames=document.picture.frames if document.picture else None,
            )
            all_units.append(units)
        return all_units

    def _fit(self, plan: Plan, units: Units, topic_cuts: Cuts) -> Cuts:
        """Fit a document's topic cuts to its structure and the sizes, and note what could not be done."""
        request = self._request
        cutter = plan.cutter(units)
        count = request.segments
        if request.words or request.minutes:
            count = _count_outer_segments(topic_cuts)
        cuts = cutter.cut(topic_cuts, count, request.levels)
        if not request.segments:
            cuts = self._with_fewest_segments(cutter, cuts)

        if request.segments and _count_outer_segments(cuts) != request.segments:
            self._warnings[_WRONG_COUNT] += 1
        if plan.cuts_sentences:
            self._warnings[_CUT_IN_SENTENCE] += 1
        if cutter.has_short_chunk(cuts):
            self._warnings[_TOO_SHORT] += 1
        asks_for_time = request.minutes or request.min_seconds not in (None, 0, "auto")
        if asks_for_time and not has_times(units.start_seconds):
            self._warnings[_NO_TIMES] += 1
        return cuts

    def _with_fewest_segments(self, cutter: Cutter, cuts: Cuts) -> Cuts:
        """Cut again into `min_segments` if there are fewer, unless that would leave one too short."""
        fewest = self._request.min_segments or 1
        if len(cuts.boundaries) + 1 >= fewest or len(cutter.units) < fewest * self._sizes.min_units:
            return cuts
        limits = replace(self.limits, segments=fewest, words=None, minutes=None)
        more_cuts = cutter.cut(cut_document(self._resources.method, cutter.units, limits), fewest, limits.levels)
        return cuts if cutter.has_short_chunk(more_cuts) else more_cuts

    def _add_vectors(self, segments: list[dict[str, Any]]) -> None:
        """Give each segment the vector of its context and text."""
        with self._resources.lock:
            encoder = self._resources.vector_encoder()
        vectors = encoder.encode([with_context(segment["context"], segment["text"]) for segment in segments])
        for segment, vector in zip(segments, vectors, strict=True):
            segment["vector"] = vector.tolist()


def _count_outer_segments(cuts: Cuts) -> int:
    return 1 + (len(cuts.boundaries) if cuts.levels is None else cuts.levels.count(1))


def _sample(texts: Iterable[str], count: int) -> list[str]:
    """Sample distinct texts by hash, so that their order does not matter. At most twice `count` are held at a time."""
    by_hash = {}
    for text in texts:
        by_hash[text_key(text)] = text
        if len(by_hash) >= 2 * count:
            by_hash = dict(heapq.nsmallest(count, by_hash.items()))
    return [text for _, text in heapq.nsmallest(count, by_hash.items())]


def _document_result(plan: Plan, chunks: list[Chunk]) -> dict[str, Any]:
    """Return a document's `id`, its `boundaries` as indices of units, and its `segments`, which are yet untitled."""
    document = plan.document
    # A cut inside a given unit has no index, so it shows in `segments` alone.
    unit_at_offset = {start: index for index, start in enumerate(document.unit_starts or plan.starts)}
    return {
        "id": document.id,
        "boundaries": [unit_at_offset[chunk.start] for chunk in chunks[1:] if chunk.start in unit_at_offset],
        "segments": [_segment_record(document, chunk) for chunk in chunks],
    }


def _segment_record(document: Document, chunk: Chunk) -> dict[str, Any]:
    segment = {
        "start": chunk.start,
        "end": chunk.end,
        "text": document.text[chunk.start : chunk.end],
        "confidence": None if chunk.confidence is None else round(chunk.confidence, 3),
        "title": "",
        "summary": "",
        "keywords": [],
        "headings": chunk.headings,
        "context": chunk.context,
    }
    if chunk.level is not None:
        segment["level"] = chunk.level
    return segment | speech_in(vars(document), chunk.start, chunk.end)


def _add_key_frames(document: Document, segments: list[dict[str, Any]], folder: Path) -> None:
    """Write a JPEG for each segment into `folder`, and give the segment its path as `key_frame`, or None."""
    for number, segment in enumerate(segments, 1):
        segment["key_frame"] = None
        start = segment.get("start_seconds")
        if document.picture is None or start is None:
            continue
        name = f"{document.picture.path.stem}-{text_key(document.id).hex()[:_HASH_CHARACTERS]}-{number}.jpg"
        if document.picture.save_key_frame(start, segment.get("end_seconds") or start, folder / name):
            segment["key_frame"] = (folder / name).as_posix()
