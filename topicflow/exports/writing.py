"""Output files: choose a format from a file's name, and write tables and TOML pipelines.

A file gets the format that its name promises, or is refused. A user's text stays text: it never becomes a
spreadsheet's formula or Markdown's markup.
"""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
import tomli_w

from topicflow.config import Config, build_config
from topicflow.errors import ConfigError, suggest
from topicflow.exports import excel
from topicflow.exports.tables import Rows
from topicflow.support.written import check_output, replacing

_TABLE_FORMATS = ("jsonl", "json", "csv", "tsv", "parquet", "xlsx", "npy")

_BINARY_FORMATS = ("parquet", "xlsx", "npy")

_FORMAT_OF_SUFFIX = {f".{name}": name for name in _TABLE_FORMATS} | {".ndjson": "jsonl"}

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

# The starts of a cell that make a spreadsheet run it, with their full-width forms.
_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")

# A negative number starts like a formula, but is harmless.
_NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?")

# JSON allows these raw, but many readers take them for line ends, and terminals for control codes.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")

# The fields of an item in the `examples` column of the topics table.
_EXAMPLE_KEYS = {"id", "start", "end", "text"}

# Characters that Markdown reads as markup anywhere in a line.
_INLINE_MARKUP = re.compile(r"[\\`*_\[\]<>&|~]")

# What Markdown reads as a heading, a rule or a list item at the start of a line.
_LINE_MARKUP = re.compile(r"^(\d*)([#+=-]|(?<=\d)[.)])", re.MULTILINE)

# Opens every pipeline that topicflow writes, so that it can tell its files from the user's.
_PIPELINE_HEADER = "# Written by topicflow."


def choose_format(wanted: str | None, path: Path | None) -> str:
    """Return the format of a table: the one asked for, or else that of the file's suffix, or else JSON Lines."""
    wanted = wanted and wanted.lower()
    if wanted and wanted not in _TABLE_FORMATS:
        raise ConfigError(f"There is no format {wanted!r}. {suggest(wanted, _TABLE_FORMATS)}")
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
        formats = ", ".join(f".{name}" for name in _TABLE_FORMATS)
        raise ConfigError(f"{path}: a table cannot be written as {suffix}. End the name with one of {formats}.")
    return wanted or implied or "jsonl"


def check_suffix(path: Path, content: str, suffixes: Sequence[str]) -> None:
    """Refuse a name that ends in the suffix of a known format other than `suffixes`. `content` names the output."""
    suffix = path.suffix.lower()
    is_other_format = suffix in _OTHER_FORMATS or suffix in _FORMAT_OF_SUFFIX
    if is_other_format and suffix not in suffixes:
        raise ConfigError(
            f"{path}: {content} cannot be written as {suffix}. End the name with {' or '.join(suffixes)}."
        )


def check_table_file(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Check that a table can be written to `path`, before any slow work."""
    if choose_format(None, path) == "npy":
        raise ConfigError(f"{path}: only a matrix can be written as npy. End the name with .jsonl, .csv or .xlsx.")
    check_output(path, inputs)


def check_weights_file(output: Path) -> None:
    """Refuse an output path that cannot be written, or would replace anything but an earlier file of weights."""
    is_another_kind_of_file = output.exists() and output.suffix != ".safetensors"
    if output.is_dir() or is_another_kind_of_file:
        raise ConfigError(f"{output} exists and is not a file of weights. Give a name that ends in .safetensors.")
    check_suffix(output, "weights", [".safetensors"])
    check_output(output)


def tuned_encoder_folder(output: Path) -> Path:
    """Return the folder for a fine-tuned encoder, which lies beside the segmenter's file of weights."""
    return output.with_name(f"{output.stem}-encoder")


def check_pipeline_file(path: Path) -> None:
    """Raise a `ConfigError` if `path` cannot be written, or holds something that topicflow did not write."""
    check_suffix(path, "a pipeline", [".toml"])
    check_output(path)
    if not path.exists():
        return
    written_by_topicflow = path.is_file() and path.read_bytes().startswith(_PIPELINE_HEADER.encode())
    if not written_by_topicflow:
        raise ConfigError(f"{path} exists, and topicflow did not write it. Give -o another name.")


def write_file(
    table: Rows, path: Path, format_name: str, *, title: str = "Sheet", topic_names: Sequence[str] = ()
) -> None:
    """Write a table to a file, which is replaced in one atomic step. `title` and `topic_names` are for Excel."""
    if format_name == "xlsx":
        write_sheets({title: table}, path, topic_names)
        return
    with replacing(path) as target:
        if format_name == "parquet":
            _write_parquet(table, target)
        else:
            # Appending keeps what a redirected /dev/stdout already holds. Any other target is a new scratch file.
            with target.open("a", encoding="utf-8", newline="") as file:
                write_text_table(table, file, format_name, for_excel=True)


def write_sheets(tables: Mapping[str, Rows], path: Path, topic_names: Sequence[str] = ()) -> None:
    """Write tables as the sheets of one Excel file, in one atomic step. Its drop-downs offer the `topic_names`."""
    sheets = {title: _sheet_columns(table) for title, table in tables.items()}
    with replacing(path) as target:
        excel.write_workbook(sheets, target, topic_names=topic_names)


def write_json_lines(rows: Iterable[dict], file: IO[str]) -> None:
    """Write each row as one line of JSON."""
    for row in rows:
        file.write(_as_json(row) + "\n")


def write_text_table(table: Rows, file: IO[str], format_name: str, *, for_excel: bool) -> None:
    """Write a table as jsonl, json, csv or tsv. `for_excel` is as for `write_csv`."""
    if format_name == "jsonl":
        write_json_lines(table.rows, file)
    elif format_name == "json":
        file.write("[")
        for number, row in enumerate(table.rows):
            file.write((",\n" if number else "\n") + _as_json(row))
        file.write("\n]\n")
    else:
        write_csv(table, file, for_excel=for_excel, delimiter="\t" if format_name == "tsv" else ",")


def write_csv(table: Rows, file: IO[str], *, for_excel: bool = True, delimiter: str = ",") -> None:
    """Write a table as CSV.

    `for_excel` adds the byte-order mark that Excel needs to read UTF-8. A pipe is better off without it.
    """
    if for_excel:
        file.write("\ufeff")
    writer = csv.writer(file, delimiter=delimiter)
    writer.writerow(_escape_formula(name) for name in table.columns)
    for row in table.rows:
        writer.writerow(_escape_formula(_flatten(row.get(name))) for name in table.columns)


def write_pipeline(config: Config, path: Path, comment: str) -> None:
    """Write the preset, and the settings that differ from it, as TOML. `comment` goes in the first line."""
    implied = build_config({"preset": config.preset}).model_dump(mode="json")
    implied["preset"] = Config().preset
    settings = _differences(config.model_dump(mode="json", exclude_none=True), implied)
    with replacing(path) as scratch:
        scratch.write_text(f"{_PIPELINE_HEADER} {comment}\n\n{tomli_w.dumps(settings)}", encoding="utf-8")


def escape_markdown(text: str) -> str:
    """Put a backslash before anything that Markdown would read as markup."""
    # An indented line would become a code block.
    unindented = "\n".join(line.strip() for line in text.strip().splitlines())
    inline_escaped = _INLINE_MARKUP.sub(r"\\\g<0>", unindented)
    return _LINE_MARKUP.sub(r"\1\\\2", inline_escaped)


def _as_json(row: dict) -> str:
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(row, ensure_ascii=False))


def _sheet_columns(table: Rows) -> excel.Columns:
    """Return a table's values as spreadsheet cells, column by column."""
    columns: excel.Columns = {name: [] for name in table.columns}
    for row in table.rows:
        for name, values in columns.items():
            values.append(_flatten(row.get(name)))
    return columns


def _flatten(value: Any) -> Any:
    """Turn a list or an object into one readable cell. Other values pass through."""
    if isinstance(value, list):
        if all(isinstance(item, str) for item in value):
            return ", ".join(value)
        if all(_is_example(item) for item in value):
            return " | ".join(item["text"] for item in value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return value


def _is_example(item: Any) -> bool:
    return isinstance(item, dict) and item.keys() == _EXAMPLE_KEYS


def _escape_formula(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and _FORMULA_START.match(value) and not _NEGATIVE_NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def _write_parquet(table: Rows, path: Path) -> None:
    rows = list(table.rows)
    columns = {}
    for name in table.columns:
        values = [row.get(name) for row in rows]
        columns[name] = _parquet_column(values)
    # Given a path, Arrow deletes it after a failed write, even if it is a device or a pipe.
    with path.open("wb") as file:
        pq.write_table(pa.table(columns), file)


def _parquet_column(values: list) -> pa.Array:
    """Build a typed column, or a column of text where the values have no one Parquet type."""
    try:
        array = pa.array(values)
    except (pa.ArrowException, OverflowError):
        return _text_column(values)
    # Arrow has a type for an empty object, but Parquet does not.
    if "struct<>" in str(array.type):
        return _text_column(values)
    return array


def _text_column(values: list) -> pa.Array:
    """Build a column of strings, in which other values are written as JSON."""
    texts = []
    for value in values:
        if value is None or isinstance(value, str):
            texts.append(value)
        else:
            texts.append(json.dumps(value, ensure_ascii=False))
    return pa.array(texts)


def _differences(settings: dict[str, Any], implied: dict[str, Any]) -> dict[str, Any]:
    """Return the settings, at any depth, whose values are not those that would hold without them."""
    differences = {}
    for key, value in settings.items():
        if isinstance(value, dict) and isinstance(implied.get(key), dict):
            if inner := _differences(value, implied[key]):
                differences[key] = inner
        elif value != implied.get(key):
            differences[key] = value
    return differences
