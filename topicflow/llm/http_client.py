"""The HTTP client for an endpoint: which credentials it may send, and when it tries again."""

import os
import re
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import openai

# How a server says that the account has no credit left.
NO_CREDIT = re.compile(r"insufficient_quota")

# The ways in which servers say that a prompt is too long.
PROMPT_TOO_LONG = re.compile(r"exceed_context_size|context.(length|size|window)", re.IGNORECASE)

# The waits before each retry when a server is busy and does not say for how long. Together they outlast a minute,
# which is the period of most rate limits.
_RATE_LIMIT_WAITS_SECONDS = (15, 50)

# What a request needs. The client adds more from `OPENAI_*` variables, which are meant for OpenAI alone.
_PLAIN_HEADERS = re.compile(
    r"host|accept|accept-encoding|connection|content-type|content-length|user-agent|x-stainless-.*"
)


def api_key(endpoint: str) -> str:
    """Return the key for an endpoint, or an empty string. OpenAI's key goes to OpenAI alone."""
    key = os.environ.get("TOPICFLOW_LLM_KEY")
    if key:
        return key
    return os.environ.get("OPENAI_API_KEY", "") if _is_openai(endpoint) else ""


def make_client(endpoint: str, timeout: float) -> openai.OpenAI:
    """Make a client that follows no redirect, and sends the endpoint no credentials but its own key."""
    key = api_key(endpoint) or "none"
    request_hooks = [] if _is_openai(endpoint) else [partial(_keep_plain_headers, key)]
    transport = openai.DefaultHttpxClient(
        event_hooks={"request": request_hooks, "response": [_advise_on_retry]}, follow_redirects=False
    )
    return openai.OpenAI(
        base_url=endpoint,
        api_key=key,
        timeout=timeout,
        max_retries=len(_RATE_LIMIT_WAITS_SECONDS),
        http_client=transport,
    )


def _is_openai(endpoint: str) -> bool:
    return endpoint.startswith("https://") and urlsplit(endpoint).hostname == "api.openai.com"


def _keep_plain_headers(key: str, request: Any) -> None:
    """Remove a request's other headers, and set its key, which one of them may have replaced."""
    for name in list(request.headers):
        if not _PLAIN_HEADERS.fullmatch(name.lower()):
            del request.headers[name]
    request.headers["Authorization"] = f"Bearer {key}"


def _advise_on_retry(response: Any) -> None:
    """Tell the client, through a response's headers, not to retry what cannot be mended, and how long to wait."""
    if response.status_code not in (429, 500):
        return
    body = response.read().decode(errors="replace")
    states_wait = "retry-after" in response.headers or "retry-after-ms" in response.headers
    if NO_CREDIT.search(body) or PROMPT_TOO_LONG.search(body):
        response.headers["x-should-retry"] = "false"
    elif response.status_code == 429 and not states_wait:
        retries_so_far = int(response.request.headers.get("x-stainless-retry-count", 0))
        if retries_so_far < len(_RATE_LIMIT_WAITS_SECONDS):
            response.headers["retry-after"] = str(_RATE_LIMIT_WAITS_SECONDS[retries_so_far])
