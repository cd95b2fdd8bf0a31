"""Receipts: lists of shared files that topicflow wrote, and that perhaps no version lists.

A file gets one as it is written, and again when its version expires. Only files on a receipt are ever deleted.
"""

import json
import re
from pathlib import Path

from topicflow.files import naming_failures
from topicflow.hashing import fingerprint
from topicflow.store.manifest import Checksums
from topicflow.store.paths import is_shared_name, is_through_link, locate, names_in

_FOLDER = ".receipts"
_NAME = re.compile(rf"{re.escape(_FOLDER)}/[0-9a-f]{{32}}\.json")


def write_receipt(root: Path, files: Checksums) -> None:
    """Write a receipt. Each is a file of its own, so that a cluster's workers need no lock."""
    path = locate(root, f"{_FOLDER}/{fingerprint(sorted(files), any(files.values()))}.json")
    path.parent.mkdir(exist_ok=True)
    with naming_failures(path):
        path.write_text(json.dumps(files), encoding="utf-8")


def read_receipts(root: Path) -> dict[str, Checksums]:
    """Return the files on each receipt, by the receipt's own name. One that a crash cut short lists none."""
    receipts = {}
    for name in names_in(root, _FOLDER):
        if _NAME.fullmatch(name) and not is_through_link(root, name):
            receipts[name] = _files_on(root / name)
    return receipts


def _files_on(receipt: Path) -> Checksums:
    try:
        files = json.loads(receipt.read_bytes())
        return {name: checksum for name, checksum in files.items() if is_shared_name(name)}
    except (FileNotFoundError, ValueError, AttributeError):
        return {}
