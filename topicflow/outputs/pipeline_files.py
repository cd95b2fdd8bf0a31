"""Writing settings as a TOML pipeline."""

from pathlib import Path

import tomli_w

from topicflow.config import Config
from topicflow.errors import ConfigError
from topicflow.files import atomic

# Opens every pipeline that topicflow writes, so that it can tell its files from the user's.
_HEADER = "# Written by topicflow."


def check_writable(path: Path) -> None:
    """Raise a `ConfigError` if writing to `path` would replace something that topicflow did not write."""
    if not path.exists():
        return
    written_by_topicflow = path.is_file() and path.read_bytes().startswith(_HEADER.encode())
    if not written_by_topicflow:
        raise ConfigError(f"{path} exists, and topicflow did not write it. Give -o another name.")


def write_pipeline(config: Config, path: Path, comment: str) -> None:
    """Write the settings that differ from the defaults as TOML, with `comment` in the first line."""
    settings = config.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    with atomic(path) as scratch:
        scratch.write_text(f"{_HEADER} {comment}\n\n{tomli_w.dumps(settings)}", encoding="utf-8")
