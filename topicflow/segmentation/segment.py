"""The segmentation entry points, which need no project or topic model: `Segmenter`, `segment` and `chapters`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from topicflow.config import ConfigSource, build_config, given, input_overrides
from topicflow.embed.outside import hold
from topicflow.readers.finding import as_paths
from topicflow.segmentation.chapters import as_chapters, check_format, with_format_options
from topicflow.segmentation.request import Request
from topicflow.support.notices import warn
from topicflow.support.progress import Progress

if TYPE_CHECKING:
    import numpy as np


class Segmenter:
    """Splits text where the topic changes. It loads its models once, and threads can share it.

    Args:
        method: The segmentation method; `attention` by default.
        segments: The exact number of segments for each document.
        min_segments: The fewest segments for each document, where the least sizes allow.
        words: The typical length of a segment in words, in place of `segments`.
        minutes: The same in minutes, for a transcript.
        levels: With 2 or 3, segments are divided again, and each has the `level` of the cut before it.
        max_tokens: The most tokens that a segment may have, with its context and the special tokens. It outranks
            every other size.
        min_tokens: The fewest tokens that a segment's text may have.
        min_sentences: The fewest sentences, or given units, that a segment may have.
        min_seconds: The shortest time that a segment may last. With "auto", it follows a transcript's length.
        overlap: Up to this many tokens from the end of the segment before are put in a segment's `context`.
        tokenizer: What counts the tokens, in place of the encoder: a Hugging Face name or folder, `tiktoken:NAME`, a
            tokeniser, or a function from a text to its tokens or their number.
        granularity: How finely to cut. It is 1 by default; 2 cuts more, and 0.5 less.
        structure: Whether headings start segments, and code, table rows and list items stay whole.
        titles: Whether to fill in `title`, `summary` and `keywords`.
        vectors: Whether to give each segment a `vector`, of its context and text.
        key_frames: A folder in which to save a frame of each segment of a video. Its `key_frame` is that file.
        clean: Whether cuts, titles and keywords ignore wrapping and boilerplate. Segments still cover the whole text.
        encoder: A sentence-transformers model or folder, `ADDRESS#MODEL` on a server, or any object that encodes.
        cache: Whether to keep sentence vectors on disk, which pays where the same text comes again.
        config: A TOML file of settings, or a mapping of them.
        settings: Settings by dotted key, as `--set` takes them. They override the other arguments.
        **columns: How to read the input, as for `ingest`: `text`, `id`, `date` and `split`.

    """

    def __init__(
        self,
        *,
        method: str | None = None,
        segments: int | None = None,
        min_segments: int | None = None,
        words: int | None = None,
        minutes: float | None = None,
        levels: int = 1,
        max_tokens: int | None = None,
        min_tokens: int | None = None,
        min_sentences: int | None = None,
        min_seconds: float | Literal["auto"] | None = None,
        overlap: int | None = None,
        tokenizer: Any = None,
        granularity: float | None = None,
        structure: bool = True,
        titles: bool = True,
        vectors: bool = False,
        key_frames: str | os.PathLike | None = None,
        clean: bool | None = None,
        encoder: Any = None,
        cache: bool = False,
        config: ConfigSource = None,
        settings: dict[str, Any] | None = None,
        **columns: Any,
    ) -> None:
        encoder, self._encoder_object = hold(encoder)
        named_settings = {
            "segment.method": method,
            "embed.encoder": encoder,
            "segment.min_sentences": min_sentences,
            "segment.granularity": granularity,
            "segment.clean": clean,
        }
        resolved = build_config(config, given(named_settings), input_overrides(columns, settings))
        request = Request(
            segments=segments,
            min_segments=min_segments,
            words=words,
            minutes=minutes,
            levels=levels,
            max_tokens=max_tokens,
            min_tokens=min_tokens,
            min_seconds=min_seconds,
            overlap=overlap,
            tokenizer=tokenizer,
            structure=structure,
            titles=titles,
            vectors=vectors,
            key_frames=Path(key_frames).expanduser() if key_frames else None,
        )

        # Imported after the checks, so that a mistake is reported without waiting for the libraries.
        from topicflow.segmentation.resources import Resources

        self._resources = Resources(resolved, request, cache=cache)

    def segment(self, data: Any, /) -> list[dict[str, Any]]:
        """Split one text, one record with `units`, paths, a list or a DataFrame.

        A string is always a text here, so give a file as a `Path`.

        Returns:
            For one text or record, its segments, each with `start`, `end` and `text`. Otherwise one result for each
            document, with `id`, `boundaries` and `segments`.

        """
        results = list(self.stream(as_records(data)))
        if isinstance(data, str | dict):
            return results[0]["segments"]
        return results

    def segment_texts(
        self, texts: Sequence[str], /, prefixes: Sequence[str] | None = None
    ) -> list[list[dict[str, Any]]]:
        """Return the segments of each of these texts. None is taken for a path, and an empty one has no segments.

        A text's prefix is what you will embed before each of its segments, such as metadata. `max_tokens` counts it.
        """
        from topicflow.readers.document import Document
        from topicflow.segmentation.chunker import segment_documents

        if isinstance(texts, str):
            raise TypeError("segment_texts takes a list of texts. Give one text to segment.")
        documents = [Document(str(number), text) for number, text in enumerate(texts)]
        prefix_by_id = {str(number): prefix for number, prefix in enumerate(prefixes or [])}
        results = segment_documents(documents, self._resources, Progress(), prefix_by_id)
        return [result["segments"] for result in results]

    def stream(self, data: Any, /, progress: Progress | None = None) -> Iterator[dict[str, Any]]:
        """Read paths, a list or a DataFrame, and return an iterator of each document's result as it is cut."""
        from topicflow.readers.sources import read_documents
        from topicflow.segmentation.chunker import segment_documents

        documents = read_documents(data, self._resources.config.input)
        return segment_documents(documents, self._resources, progress or Progress())

    def embed(self, texts: Sequence[str], /) -> "np.ndarray":
        """Return unit vectors of shape (texts, dimension), in the space of the segments' own. This is for queries."""
        if isinstance(texts, str):
            raise TypeError("embed takes a list of texts.")
        with self._resources.lock:
            encoder = self._resources.vector_encoder()
        return encoder.encode(list(texts))


def segment(
    data: Any,
    /,
    *,
    method: str | None = None,
    segments: int | None = None,
    max_tokens: int | None = None,
    min_sentences: int | None = None,
    granularity: float | None = None,
    encoder: Any = None,
    cache: bool = True,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Split text where the topic changes. To make many calls, keep a `Segmenter`, which loads its models once.

    `data` and the result are those of `Segmenter.segment`. The other arguments are all those of `Segmenter`.
    """
    segmenter = Segmenter(
        method=method,
        segments=segments,
        max_tokens=max_tokens,
        min_sentences=min_sentences,
        granularity=granularity,
        encoder=encoder,
        cache=cache,
        config=config,
        settings=settings,
        **options,
    )
    return segmenter.segment(data)


def chapters(data: Any, /, *, format: str = "markdown", **options: Any) -> str:
    """Split text where the topic changes, and return the segments as titled chapters.

    Args:
        data: What to split, as for `segment`.
        format: `markdown`, `vtt` for WebVTT, or `youtube`. The last two take one transcript with times.
        **options: The keyword arguments of `segment`.
    """
    check_format(format)
    results = segment(as_records(data), **with_format_options(options, format))
    return as_chapters(results, format)


def as_records(data: Any) -> Any:
    """Wrap one text or one record in a list, so that a string is not read as a path. Other input is unchanged."""
    if isinstance(data, str):
        if as_paths([data]):
            warn(f"{data!r} is read as a text. To read the file of that name, give Path({data!r}).")
        return [{"text": data}]
    if isinstance(data, dict):
        return [data]
    return data
