"""`chapters`: a document's segments as titled chapters."""

from typing import Any

from topicflow.commands.segment import as_records, segment
from topicflow.outputs.chapters import as_chapters, check_format, with_format_options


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
