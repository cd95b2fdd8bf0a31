"""Writing settings as a TOML pipeline."""

from pathlib import Path

import tomli_w

from topicflow.config import Config
from topicflow.errors import ConfigError
from topicflow.files import atomic

_MARK = "# Written by topicflow."


def check_writable(path: Path) -> None:
    """A file that the user wrote is never replaced."""
    if path.exists() and not (path.is_file() and path.read_bytes().startswith(_MARK.encode())):
        raise ConfigError(f"{path} exists, and topicflow did not write it. Give -o another name.")


def write_pipeline(config: Config, path: Path, comment: str) -> None:
    """Only what differs from the defaults."""
    settings = config.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    with atomic(path) as scratch:
        scratch.write_text(f"{_MARK} {comment}\n\n{tomli_w.dumps(settings)}", encoding="utf-8")
