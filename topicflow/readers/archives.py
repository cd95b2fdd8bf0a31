"""Reading the members of a zip file as files of their own."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from topicflow.errors import InputError
from topicflow.notices import notify
from topicflow.readers.compression import format_suffix, is_compressed, open_seekable
from topicflow.readers.formats import SUFFIXES
from topicflow.readers.limits import check_archive_size
from topicflow.readers.spooling import temporary_copy

# Members that are not the user's files: hidden ones, macOS's resource forks, Office's lock files, and folders.
_IGNORED_MEMBER = re.compile(r"(^|/)(\.|__MACOSX|~\$)|/$")


def zip_members(path: Path) -> Iterator[tuple[Path, str]]:
    """Yield a temporary copy of each readable member, and the member's name. A copy lasts until the next is made.

    No member's name is ever used as a path, so none can be written outside the temporary folder.
    """
    try:
        with open_seekable(path) as file:
            check_archive_size(path, file)
            with zipfile.ZipFile(file) as archive:
                for name in _readable_names(path, archive):
                    with (
                        archive.open(name) as member,
                        temporary_copy(member, _full_suffix(Path(name)), label=f"{path}/{name}") as copy,
                    ):
                        yield copy, name
    except (zipfile.BadZipFile, RuntimeError) as error:  # An encrypted member raises RuntimeError.
        raise InputError(f"{path}: not a readable zip file ({error}). Unpack it, and give the folder.") from None


def _readable_names(path: Path, archive: zipfile.ZipFile) -> list[str]:
    """Return the sorted names of the members that have a reader, and announce how many have none."""
    readable_suffixes = set(SUFFIXES) - {".zip"}
    names = [name for name in sorted(archive.namelist()) if not _IGNORED_MEMBER.search(name)]
    readable = [name for name in names if format_suffix(Path(name)) in readable_suffixes]
    if len(readable) < len(names):
        notify(f"{path}: passed over {len(names) - len(readable)} file(s) in other formats.")
    return readable


def _full_suffix(name: Path) -> str:
    """Return the suffixes of a file's format and its compression, if any: `.csv.gz` for `a.b.CSV.gz`."""
    compression_suffix = name.suffix.lower() if is_compressed(name) else ""
    return format_suffix(name) + compression_suffix
