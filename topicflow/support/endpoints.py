"""A connection to an OpenAI-compatible server, for chat or embeddings.

The `openai` library sends, parses, and retries twice as the server asks. This adds what it lacks for other people's
servers: it keeps OpenAI's credentials from them, takes Azure's addresses, and waits out a short outage.
"""

import os
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

T = TypeVar("T")

# The waits between rounds of tries. Together they outlast a restart, and the minute that most rate limits last.
OUTAGE_WAITS_SECONDS = (5, 10, 20, 55)

# The statuses by which a server says that it is busy or down, whatever it was asked.
BUSY_STATUSES = (429, 502, 503, 504, 529)

# How servers say that a text is too long. Some give it the status of a fault of their own.
TEXT_TOO_LONG = re.compile(r"exceed_context_size|context.(length|size|window)|too large to process", re.IGNORECASE)

# The one option that an address may have. Azure needs it, and it is no secret.
_AZURE_VERSION = "api-version"

# Providers show the address of one operation, and the library wants the part before it.
_OPERATION = re.compile(r"/(chat/completions|embeddings)/?$")

# What a request needs. The client adds more from `OPENAI_*` variables, which are meant for OpenAI alone.
_PLAIN_HEADERS = re.compile(
    r"host|accept|accept-encoding|connection|content-type|content-length|user-agent|x-stainless-.*"
)

# Enough of a server's complaint to show the cause, without a whole error page.
_MAX_DETAIL_CHARACTERS = 200


class BrokenOffError(Exception):
    """The server reported success, and then failed in the middle of its answer."""


def is_plain_address(address: str) -> bool:
    """Tell whether this is a web address that has no place for a key in it."""
    parts = urlsplit(address)
    has_only_a_version = re.fullmatch(rf"({_AZURE_VERSION}=[\w.-]{{1,30}})?", parts.query) is not None
    may_hold_key = "@" in parts.netloc or parts.fragment or not has_only_a_version
    return parts.scheme in ("http", "https") and bool(parts.hostname) and not may_hold_key


def is_out_of_credit(status: int, body: str) -> bool:
    """Tell whether an error means that the account has no credit left. OpenAI gives it a rate limit's status."""
    return status == 402 or "insufficient_quota" in body


class Endpoint:
    """A server's `client`, which follows no redirect and sends no credentials but the key in `key_variable`."""

    def __init__(self, address: str, key_variable: str, timeout: float) -> None:
        import openai

        self.address = address
        self._key_variable = key_variable
        base, _, query = address.partition("?")
        is_openai = address.startswith("https://") and urlsplit(address).hostname == "api.openai.com"
        self._key = os.environ.get(key_variable) or (os.environ.get("OPENAI_API_KEY", "") if is_openai else "")
        self._has_answered = False
        hooks = {"request": [] if is_openai else [self._keep_plain_headers], "response": [self._note_response]}
        self.client = openai.OpenAI(
            base_url=_OPERATION.sub("", base),
            default_query=dict(parse_qsl(query)),
            api_key=self._key or "none",
            timeout=timeout,
            http_client=openai.DefaultHttpxClient(event_hooks=hooks, follow_redirects=False),
        )

    def call(self, send: Callable[[], T]) -> T:
        """Return what `send` gets from the client, waiting out a short outage. Other errors are raised as they come."""
        for wait in OUTAGE_WAITS_SECONDS:
            try:
                return send()
            except Exception as error:
                if not self._may_pass(error):
                    raise
            time.sleep(wait)
        return send()

    def describe(self, status: int, body: str, model: str) -> str:
        """Word a server's complaint as one sentence that cannot show the key."""
        # Servers quote a wrong key back, whole or in part.
        if status in (401, 403):
            detail = f"Check {self._key_variable}, and that it may use {model}"
        elif is_out_of_credit(status, body):
            detail = "the account has no credit left"
        else:
            without_key = body.replace(self._key, "***") if self._key else body
            detail = " ".join(without_key.split())[:_MAX_DETAIL_CHARACTERS]
        return f"{self.address} answered {status}: {detail}."

    def _may_pass(self, error: Exception) -> bool:
        """Tell whether waiting could mend an error. A server that never answered has more likely a wrong address."""
        import openai

        if isinstance(error, openai.APIStatusError):
            is_servers_fault = error.status_code == 429 or error.status_code >= 500
            return is_servers_fault and not _is_lasting(error.status_code, error.response.text)
        if isinstance(error, openai.APIConnectionError):
            return self._has_answered and not isinstance(error, openai.APITimeoutError)
        return isinstance(error, BrokenOffError)

    def _keep_plain_headers(self, request: Any) -> None:
        """Remove a request's other headers, and set its key, which one of them may have replaced."""
        for name in list(request.headers):
            if not _PLAIN_HEADERS.fullmatch(name.lower()):
                del request.headers[name]
        request.headers["Authorization"] = f"Bearer {self._key or 'none'}"
        if self._key and _AZURE_VERSION in request.url.params:
            request.headers["api-key"] = self._key

    def _note_response(self, response: Any) -> None:
        """Note that the server is there, and tell the library not to retry an error that will last."""
        self._has_answered = True
        if response.is_error and _is_lasting(response.status_code, response.read().decode(errors="replace")):
            response.headers["x-should-retry"] = "false"


def _is_lasting(status: int, body: str) -> bool:
    return is_out_of_credit(status, body) or TEXT_TOO_LONG.search(body) is not None
