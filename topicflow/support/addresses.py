"""`Address`: a database or an object store where a path may stand. It prints, and is stored, without its secrets."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, unquote_plus

from topicflow.errors import InputError, TopicflowError
from topicflow.support.messages import redact

# A scheme of one letter would be a drive. A `?` that no `name=` follows is a glob's.
_URL = re.compile(
    r"(?P<scheme>[a-zA-Z][\w+-]{1,40})://(?:(?P<user>[^/:?]*)(?::(?P<password>[^/]*?))?@(?![^/?]*@))?"
    r"(?P<host>[^/]*?)(?P<path>/.*?)?(?:\?(?P<query>[\w.-]+=.*))?"
)

_HOST = re.compile(r"(\[[0-9a-fA-F:.]+\]|[^:@]*)(:\d*)?")

# With these, a user's name is itself a token or half of a key.
_SCHEMES_WITH_SECRET_USERS = ("http", "https", "s3", "s3a")

# A driver's message can go on to quote a whole statement.
_MAX_CAUSE_CHARACTERS = 300

# PostgreSQL points with a caret into the statement, which is not as the user typed it, and means nothing on one line.
_STATEMENT_EXCERPT = re.compile(r"\nLINE \d+: .*\n *\^")

# A shorter secret would match parts of ordinary words.
_MIN_SECRET_CHARACTERS = 4


# Before Python 3.12, only the platform's concrete Path class can be subclassed.
class Address(type(Path())):  # type: ignore[misc]
    """A URL in the place of a path, with a path's `name` and `suffix`. Make one with `as_path`.

    Attributes:
        scheme: Such as "s3" or "postgresql+psycopg".
        url: The address as it was given, which is only for connecting.
        public: The same without its secrets, which is what `str` gives.
        secrets: What was left out.
    """

    scheme = url = public = ""
    secrets: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.public or super().__str__()

    def __reduce__(self) -> tuple[Any, ...]:
        """Keep the attributes in a copy, as for a cluster's worker. A path's own copy has only its parts."""
        return type(self), self.parts, vars(self)

    def absolute(self) -> Self:
        """Return the address, which no working directory changes."""
        return self

    def expanduser(self) -> Self:
        """Return the address, which has no home folder."""
        return self

    @property
    def is_database(self) -> bool:
        """Whether it is for SQLAlchemy, as any scheme is that fsspec does not know."""
        import fsspec

        return self.scheme not in fsspec.available_protocols()

    @contextmanager
    def reporting(self, failure: str, remedy: str) -> Iterator[None]:
        """Turn the block's errors into InputError, without secrets. Each driver has exceptions of its own."""
        try:
            yield
        except TopicflowError:
            raise
        except Exception as error:
            cause = str(getattr(error, "orig", None) or error) or type(error).__name__
            for secret in self.secrets:
                if len(secret) >= _MIN_SECRET_CHARACTERS:
                    cause = cause.replace(secret, "***")
            cause = " ".join(redact(_STATEMENT_EXCERPT.sub("", cause)).split())[:_MAX_CAUSE_CHARACTERS]
            raise InputError(f"{self}: {failure} ({cause}). {remedy}") from None


def is_url(text: str) -> bool:
    """Tell whether a string has the form `scheme://...`."""
    return _URL.fullmatch(text) is not None


def as_path(given: Any) -> Path:
    """Return an `Address` for a URL, and a `Path` for any other string or path."""
    if isinstance(given, Address):
        return given
    match = _URL.fullmatch(given) if isinstance(given, str) else None
    if not match:
        return Path(given)
    scheme, host, path = match["scheme"].lower(), match["host"], match["path"] or ""
    is_sqlite = scheme.partition("+")[0] == "sqlite"
    if is_sqlite and path[1:]:
        path = f"/{os.path.abspath(os.path.expanduser(path[1:]))}"  # noqa: PTH100, PTH111 (a string is wanted)

    address = Address(f"{scheme}:/{host}{path}")
    address.scheme, address.url = scheme, given
    if not _HOST.fullmatch(host) or "::" in path or ("@" in path and not is_sqlite and address.is_database):
        raise InputError(
            "The address cannot be understood. Write it as scheme://user@host:port/path, and put any password in the "
            "environment, or write its special characters as in %2F."
        )

    secrets = [match["password"] or ""]
    user = match["user"]
    if scheme in _SCHEMES_WITH_SECRET_USERS:
        secrets.append(user or "")
        user = None
    options = match["query"].split("&") if match["query"] else []
    hidden = [option for option in options if _holds_secret(option)]
    secrets += [option.partition("=")[2] for option in hidden]
    # The other options of a signed link are part of its signature.
    kept = [] if hidden and not address.is_database else [option for option in options if option not in hidden]

    address.secrets = tuple(form for secret in secrets if secret for form in (secret, unquote(secret)))
    address.public = f"{scheme}://{f'{user}@' if user else ''}{host}{path}{'?' if kept else ''}{'&'.join(kept)}"
    return address


def is_database(path: Path) -> bool:
    """Tell whether a path is a database's address."""
    return isinstance(path, Address) and path.is_database


def _holds_secret(option: str) -> bool:
    text = f"?{unquote_plus(option)}"
    name = text.partition("=")[0]
    return redact(text) != text or redact(f"{name}=x") != f"{name}=x"
