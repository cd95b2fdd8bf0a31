"""What a file's name says of its format. A file gets that format, or is refused."""

from collections.abc import Sequence
from pathlib import Path

from topicflow.errors import ConfigError, suggest

TABLE_FORMATS = ("jsonl", "json", "csv", "tsv", "parquet", "xlsx", "npy")
_BINARY_FORMATS = ("parquet", "xlsx", "npy")

_FORMAT_OF_SUFFIX = {f".{name}": name for name in TABLE_FORMATS} | {".ndjson": "jsonl"}

# The suffixes of formats that a table is never written in. Any other, such as .tmp or .dat, promises nothing.
_OTHER_FORMATS = {
    *(".doc", ".docx", ".odt", ".rtf", ".pdf", ".ppt", ".pptx", ".tex", ".md", ".markdown", ".rst"),
    *(".html", ".htm", ".xml", ".yaml", ".yml", ".toml", ".png", ".svg", ".jpg"),
    *(".xls", ".xlsm", ".xlsb", ".ods", ".sav", ".dta", ".rds", ".rdata", ".mat", ".sql", ".sqlite", ".db"),
    *(".feather", ".arrow", ".avro", ".orc", ".h5", ".npz", ".pkl", ".pickle", ".pt", ".pth", ".onnx"),
    *(".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".7z"),
}

# The suffixes of a text that is plain prose or Markdown.
PROSE_SUFFIXES = (".md", ".markdown", ".txt")


def choose_format(wanted: str | None, path: Path | None) -> str:
    """Return the format of a table: the one asked for, or that of the file's suffix, or with neither JSON Lines."""
    wanted = wanted and wanted.lower()
    if wanted and wanted not in TABLE_FORMATS:
        raise ConfigError(f"There is no format {wanted!r}. {suggest(wanted, TABLE_FORMATS)}")
    if path is None:
        if wanted in _BINARY_FORMATS:
            raise ConfigError(f"{wanted} is a binary format, so it needs a file. Add -o FILE.")
        return wanted or "jsonl"

    suffix = path.suffix.lower()
    implied = _FORMAT_OF_SUFFIX.get(suffix)
    if wanted and implied and wanted != implied:
        raise ConfigError(f"{path}: the name says {implied}, and --format says {wanted}. End the name with .{wanted}.")
    is_text_for_binary = suffix == ".txt" and wanted in _BINARY_FORMATS
    if suffix in _OTHER_FORMATS or is_text_for_binary or (suffix and not (wanted or implied)):
        formats = ", ".join(f".{name}" for name in TABLE_FORMATS)
        raise ConfigError(f"{path}: a table cannot be written as {suffix}. End the name with one of {formats}.")
    return wanted or implied or "jsonl"


def check_suffix(path: Path, content: str, suffixes: Sequence[str]) -> None:
    """Refuse a name whose suffix promises another format than `content` has, which is that of `suffixes`."""
    suffix = path.suffix.lower()
    is_other_format = suffix in _OTHER_FORMATS or suffix in _FORMAT_OF_SUFFIX
    if is_other_format and suffix not in suffixes:
        raise ConfigError(
            f"{path}: {content} cannot be written as {suffix}. End the name with {' or '.join(suffixes)}."
        )
