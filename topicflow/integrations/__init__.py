"""Adapters of `Segmenter` for LangChain and LlamaIndex. Each module needs the extra of its name."""

from typing import Any

# Both frameworks' names for the arguments of `Segmenter`.
_OPTION_NAMES = {"chunk_size": "max_tokens", "chunk_overlap": "overlap", "length_function": "tokenizer"}


def segmenter_options(arguments: dict[str, Any], count_tokens: Any) -> dict[str, Any]:
    """Translate a framework's arguments. With no tokeniser, a `chunk_size` is in the framework's own tokens."""
    options = {_OPTION_NAMES.get(name, name): value for name, value in arguments.items()}
    if "chunk_size" in arguments and options.get("tokenizer") is None:
        options["tokenizer"] = count_tokens
    return {"titles": False} | options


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
