"""Writing settings as a TOML pipeline."""

from pathlib import Path
from typing import Any

import tomli_w

from topicflow.config import Config, build_config
from topicflow.errors import ConfigError
from topicflow.outputs.suffixes import check_suffix
from topicflow.written import check_output, replacing

# Opens every pipeline that topicflow writes, so that it can tell its files from the user's.
_HEADER = "# Written by topicflow."


def check_writable(path: Path) -> None:
    """Raise a `ConfigError` if `path` cannot be written, or holds something that topicflow did not write."""
    check_suffix(path, "a pipeline", [".toml"])
    check_output(path)
    if not path.exists():
        return
    written_by_topicflow = path.is_file() and path.read_bytes().startswith(_HEADER.encode())
    if not written_by_topicflow:
        raise ConfigError(f"{path} exists, and topicflow did not write it. Give -o another name.")


def write_pipeline(config: Config, path: Path, comment: str) -> None:
    """Write the preset, and the settings that differ from it, as TOML. `comment` goes in the first line."""
    implied = build_config({"preset": config.preset}).model_dump(mode="json")
    implied["preset"] = Config().preset
    settings = _differences(config.model_dump(mode="json", exclude_none=True), implied)
    with replacing(path) as scratch:
        scratch.write_text(f"{_HEADER} {comment}\n\n{tomli_w.dumps(settings)}", encoding="utf-8")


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
