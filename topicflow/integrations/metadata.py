"""A segment's fields as a vector store's metadata."""

from typing import Any


def segment_metadata(segment: dict[str, Any]) -> dict[str, str]:
    """Return what describes a segment, as strings, since many stores take no lists. Empty fields are left out."""
    metadata = {
        "headings": " > ".join(segment["headings"]),
        "context": segment["context"],
        "title": segment["title"],
        "summary": segment["summary"],
        "keywords": ", ".join(segment["keywords"]),
    }
    return {name: value for name, value in metadata.items() if value}
