"""Adapters of `Segmenter` for LangChain and LlamaIndex. Each module needs the extra of its name."""

from typing import Any


def segment_metadata(segment: dict[str, Any]) -> dict[str, str]:
    """Return a segment's non-empty fields as vector store metadata: strings, since many stores take no lists."""
    metadata = {
        "headings": " > ".join(segment["headings"]),
        "context": segment["context"],
        "title": segment["title"],
        "summary": segment["summary"],
        "keywords": ", ".join(segment["keywords"]),
    }
    return {name: value for name, value in metadata.items() if value}
