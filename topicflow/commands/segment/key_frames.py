"""Saving a frame of a recording for each of its segments."""

from pathlib import Path
from typing import Any

from topicflow.hashing import text_key
from topicflow.readers.document import Document

# Enough of a hash to keep apart the recordings of one name in different folders.
_HASH_CHARACTERS = 6


def add_key_frames(document: Document, segments: list[dict[str, Any]], folder: Path) -> None:
    """Write a JPEG for each segment into `folder`, and give the segment its path as `key_frame`, or None."""
    for number, segment in enumerate(segments, 1):
        segment["key_frame"] = None
        start = segment.get("start_seconds")
        if document.picture is None or start is None:
            continue
        name = f"{document.picture.path.stem}-{text_key(document.id).hex()[:_HASH_CHARACTERS]}-{number}.jpg"
        if document.picture.save_key_frame(start, segment.get("end_seconds") or start, folder / name):
            segment["key_frame"] = (folder / name).as_posix()
