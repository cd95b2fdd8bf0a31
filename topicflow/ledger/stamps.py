"""Stamps: telling one project or model file from another, by what its sender cannot choose.

A tagger, a ranker or a saved model never changes, so its stamp is a hash of its content, which a copy shares.
A project changes, so its stamp is of the folder itself: a rename keeps it, and a copy or an archive does not.
"""

import ctypes
import secrets
import sys
from contextlib import suppress
from pathlib import Path

from topicflow.hashing import file_checksum, fingerprint

# Random bytes in a project. Another project that is unpacked over this one replaces them.
SALT = "versions/salt"
_SALT_BYTES = 16

_SAVED_MODEL_FILES = ("model.json", "arrays.safetensors")

# From Linux's fcntl.h and stat.h. A timestamp is 8 bytes of seconds and 4 of nanoseconds.
_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX_BYTES = 256
_STATX_MASK_FIELD = slice(0, 4)
_STATX_BTIME_FIELD = slice(80, 92)


def stamp_of(place: Path) -> str:
    """Return the stamp of a project, a saved model, a tagger or a ranker."""
    if place.is_file():
        return fingerprint("file", file_checksum(place))
    if is_saved_model(place):
        return fingerprint("model", [file_checksum(place / name) for name in _SAVED_MODEL_FILES])
    salt = place.resolve() / SALT
    salt_hash = file_checksum(salt) if salt.is_file() and not salt.is_symlink() else None
    return fingerprint("project", salt_hash, _folder_identity(salt.parent))


def is_saved_model(place: Path) -> bool:
    """Tell whether a folder is a saved model. A project stays a project, whatever else has been put in it."""
    return not (place / SALT).parent.exists() and all((place / name).is_file() for name in _SAVED_MODEL_FILES)


def add_salt(place: Path) -> None:
    """Give a project its salt, if it has none. One that cannot be written to does without."""
    salt = place / SALT
    if not place.is_dir() or is_saved_model(place) or salt.parent.is_symlink():
        return
    with suppress(OSError):
        salt.parent.mkdir(exist_ok=True)
        with salt.open("x", encoding="ascii") as file:
            file.write(secrets.token_hex(_SALT_BYTES))


def _folder_identity(folder: Path) -> object:
    """Return what the file system knows a folder by, or else its path."""
    if not folder.is_dir():
        return str(folder)
    if sys.platform in ("darwin", "win32"):
        # APFS and NTFS never give a deleted folder's number to a new one. Linux's file systems do so at once.
        return folder.lstat().st_ino or str(folder)
    return _birth_time(folder) or str(folder)


def _birth_time(folder: Path) -> str | None:
    """Return when Linux made a folder, which no program can set, and `os.stat` does not give."""
    statx = getattr(ctypes.CDLL(None), "statx", None)
    status = ctypes.create_string_buffer(_STATX_BYTES)
    if statx is None or statx(_AT_FDCWD, bytes(folder), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, status) != 0:
        return None
    filled_fields = int.from_bytes(status.raw[_STATX_MASK_FIELD], sys.byteorder)
    birth = status.raw[_STATX_BTIME_FIELD]
    return birth.hex() if filled_fields & _STATX_BTIME and any(birth) else None
