"""Telling the user's files, in a folder or an archive, from those that systems and tools leave beside them."""

import re
from pathlib import PurePath
from typing import TypeVar

from topicflow.notices import notify

AnyPath = TypeVar("AnyPath", bound=PurePath)

_CLUTTER = re.compile(
    r"""
      \.(?!\.$).*                                                      # Hidden files and folders.
    | ~\$.*                                                            # Microsoft Office's lock files.
    | (?i:(eh)?thumbs(_vista)?\.db | desktop\.ini | \$recycle\.bin)    # Windows.
    | System\ Volume\ Information
    | __MACOSX | Icon\r | @eaDir | lost\+found                         # macOS, Synology and Linux.
    | _SUCCESS | _temporary | _(common_|spark_)?metadata | _delta_log  # Spark, Hadoop and Delta Lake.
    | _(started|committed)_\w+ | _change_data | .*_\$folder\$
    """,
    re.VERBOSE | re.DOTALL,
)

# A Slack export lists its channels and people in these. Its messages are in a folder for each channel.
_SLACK_LISTS = {"channels.json", "users.json"}


def is_clutter(name: str) -> bool:
    """Tell whether a file or folder of this name is hidden, or is a system's or a tool's own."""
    return _CLUTTER.fullmatch(name) is not None


def without_slack_lists(where: object, files: list[AnyPath]) -> list[AnyPath]:
    """Return the files without those at the top of a Slack export, which hold no messages."""
    all_files = set(files)
    tops = {file.parent for file in files if file.name in _SLACK_LISTS}
    export_tops = {top for top in tops if all(top / name in all_files for name in _SLACK_LISTS)}
    if export_tops:
        notify(f"{where}: reading a Slack export's messages, and not its lists of channels and people.")
    return [file for file in files if file.parent not in export_tops or file.suffix != ".json"]
