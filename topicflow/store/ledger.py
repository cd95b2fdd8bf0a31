"""The ledger of approvals: in the user's config folder, a JSON Lines file for each project or model file.

A *place* is a project, a saved model, a tagger or a ranker, and a `Reference` is a server, a path, a package or a model
that it names. `approvals.py` lists a project's references.

A place's file is named by its *stamp*, which whoever sent the place cannot choose. A tagger, a ranker or a saved model
never changes, so its stamp is a hash of its content, which a copy shares. A project changes, so its stamp identifies
the folder itself: a rename keeps it, and a copy or an archive does not.
"""

import ctypes
import json
import os
import secrets
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from platformdirs import user_config_dir

from topicflow.embed.hub import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, full_name
from topicflow.embed.outside import is_endpoint, is_outside
from topicflow.support.files import file_checksum, fingerprint
from topicflow.support.notices import notify

# Approves for one process: `all`, or values with one on each line.
_VARIABLE = "TOPICFLOW_APPROVE"

# The files list the user's paths and servers, which are nobody else's business.
_OWNER_ONLY = 0o600

# Each kind of reference, and what its use does.
_EFFECTS = {
    "endpoint": "would be sent your text and TOPICFLOW_LLM_KEY",
    "encoder": "would be sent your text and TOPICFLOW_EMBED_KEY",
    "cluster": "would be connected to, and could run code here",
    "source": "would be read into the project",
    "table": "would be read from the database",
    "query": "would be run on the database",
    "package": "would be imported",
    "model": "would be loaded",
}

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


@dataclass(frozen=True)
class Reference:
    """One thing that needs approval. `kind` is one of those in `_EFFECTS`."""

    kind: str
    value: str

    def describe(self) -> str:
        """Say what it is and what its use does. The value is quoted, so that it cannot pass for more of the message."""
        return f"{self.kind} {self.value!r} {_EFFECTS[self.kind]}"


def of_loadable(kind: str, name: str | None, *defaults: str) -> list[Reference]:
    """Return the reference for a name that is loaded, unless it is one of topicflow's own `defaults`.

    A folder wins over a name, as it does in the loaders.
    """
    if not name:
        return []
    if is_network_path(name):
        return [Reference(kind, name)]
    if os.path.isdir(name):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return [Reference(kind, str(Path(name).resolve()))]
    return [] if name in defaults else [Reference(kind, name)]


def of_encoder(name: str) -> list[Reference]:
    """Return the encoder of this name, folder or address. An object needs no approval, since the user hands it in."""
    if is_outside(name):
        return [Reference("encoder", name)] if is_endpoint(name) else []
    name = name if is_network_path(name) else full_name(name)
    return of_loadable("model", name, ENGLISH_ENCODER, MULTILINGUAL_ENCODER)


def is_network_path(path: str) -> bool:
    """Tell whether a path names a server. On Windows, even looking at one signs in to that server."""
    return path.replace("\\", "/").startswith("//")


# The approvals that last only as long as this process, by the path that their file would have.
_unwritten: defaultdict[Path, set[Reference]] = defaultdict(set)


def folder() -> Path:
    """Return the folder of approvals. `TOPICFLOW_CONFIG` moves it."""
    config_folder = os.environ.get("TOPICFLOW_CONFIG") or user_config_dir("topicflow")
    return Path(config_folder).expanduser() / "approvals"


def grant(references: Iterable[Reference], place: Path) -> None:
    """Approve what the user has given for `place`: in this process and, if the config folder allows, in later ones."""
    references = list(references)
    try:
        add(references, place)
    except OSError as error:
        add_for_this_process(references, place)
        notify(
            f"{folder()}: cannot record what you gave ({error.strerror}), so a later command will ask for "
            "approval. Set TOPICFLOW_CONFIG to a writable folder."
        )


def add(references: Iterable[Reference], place: Path) -> None:
    """Approve references for `place`, or raise OSError."""
    references = list(dict.fromkeys(references))
    if not references:
        return
    # A salt changes the stamp, so it is added only while no approval would be lost by that.
    if not _read(_file_of(place)):
        _add_salt(place)
    file = _file_of(place)
    approved = _read(file)
    # The path is only for a user who looks through the files.
    lines = [json.dumps(asdict(new) | {"for": str(place.absolute())}) for new in references if new not in approved]
    if lines:
        _append(file, lines)


def add_for_this_process(references: Iterable[Reference], place: Path) -> None:
    """Approve references for `place` until the process ends."""
    _unwritten[_file_of(place)].update(references)


def withdraw(place: Path) -> None:
    """Drop the approvals of a project that is about to be deleted."""
    with suppress(OSError):
        file = _file_of(place)
        _unwritten.pop(file, None)
        file.unlink()


def unapproved(references: Iterable[Reference], place: Path) -> list[Reference]:
    """Return, each once, those of the references that are approved neither for `place` nor by the variable."""
    values_from_variable = os.environ.get(_VARIABLE, "").splitlines()
    candidates = [reference for reference in dict.fromkeys(references) if reference.value not in values_from_variable]
    if not candidates or values_from_variable == ["all"]:
        return []
    approved = _read(_file_of(place))
    return [reference for reference in candidates if reference not in approved]


def waiting_message(references: Iterable[Reference], place: Path) -> str:
    """Name each reference that waits, with what its use would do, and give the command that approves them."""
    lines = [f"{place} names what you have not given or approved for it, so it is not used:"]
    lines.extend(f"  {reference.describe()}" for reference in references)
    lines.append(
        "If it is your own (copied or restored), or you trust these, run this once: "
        f"topicflow approve {shlex.quote(str(place))} --all"
    )
    return "\n".join(lines)


def is_saved_model(place: Path) -> bool:
    """Tell whether a folder is a saved model. A project stays a project, whatever else has been put in it."""
    return not (place / SALT).parent.exists() and all((place / name).is_file() for name in _SAVED_MODEL_FILES)


def _file_of(place: Path) -> Path:
    return folder() / f"{_stamp_of(place)}.jsonl"


def _read(file: Path) -> set[Reference]:
    """Return all that a file approves. A line or a file that cannot be read approves nothing."""
    approved = set(_unwritten.get(file, ()))
    try:
        lines = file.read_bytes().splitlines()
    except OSError:
        return approved
    for line in lines:
        with suppress(ValueError, TypeError, KeyError):
            entry = json.loads(line)
            approved.add(Reference(entry["kind"], entry["value"]))
    return approved


def _append(file: Path, lines: list[str]) -> None:
    """Add lines in one appending write, so that processes need no lock to keep each other's."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(_OWNER_ONLY)
    # An editor or a full disk may have left the last line open.
    start = "" if file.read_bytes()[-1:] in (b"", b"\n") else "\n"
    with file.open("ab") as opened:
        opened.write((start + "\n".join(lines) + "\n").encode())


def _stamp_of(place: Path) -> str:
    """Return the stamp of a project, a saved model, a tagger or a ranker."""
    if place.is_file():
        return fingerprint("file", file_checksum(place))
    if is_saved_model(place):
        return fingerprint("model", [file_checksum(place / name) for name in _SAVED_MODEL_FILES])
    salt = place.resolve() / SALT
    salt_hash = file_checksum(salt) if salt.is_file() and not salt.is_symlink() else None
    return fingerprint("project", salt_hash, _folder_identity(salt.parent))


def _add_salt(place: Path) -> None:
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
