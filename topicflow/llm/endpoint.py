"""Any OpenAI-compatible chat endpoint. Servers differ in what they accept, so each refusal teaches us what to send."""

import math
import os
import re
from typing import Any
from urllib.parse import urlsplit

import openai

from topicflow.llm.protocol import Reply, ReplyError, Request, UnavailableError, as_messages
from topicflow.llm.settings import ChatSettings

_OPTIONAL = {"temperature": 0, "seed": 0, "logprobs": True, "top_logprobs": 20}
_NO_CREDIT = re.compile(r"insufficient_quota")
_TOO_LONG = re.compile(r"exceed_context_size|context.(length|size|window)", re.IGNORECASE)
# Reasoning models spend their cap on thinking before they answer.
_RAISED_CAP = 2048
_ENOUGH_MASS = 0.5
_FAILURES_IN_A_ROW = 8


class EndpointBackend:
    def __init__(self, settings: ChatSettings) -> None:
        self.settings, self.concurrency = settings, settings.concurrency
        self.identity = f"{settings.endpoint} {settings.model}"
        # OpenAI's key goes to OpenAI alone.
        is_openai = (
            str(settings.endpoint).startswith("https://") and urlsplit(settings.endpoint).hostname == "api.openai.com"
        )
        self._key = os.environ.get("TOPICFLOW_LLM_KEY") or (is_openai and os.environ.get("OPENAI_API_KEY")) or ""
        transport = openai.DefaultHttpxClient(
            event_hooks={"response": [_forbid_pointless_retry]}, follow_redirects=False
        )
        self._client = openai.OpenAI(
            base_url=settings.endpoint, api_key=self._key or "none", timeout=settings.timeout, http_client=transport
        )
        self._cap_name = "max_tokens" if settings.cap_name == "auto" else settings.cap_name
        self._refused: set[str] = set()
        self._least_cap = self._failures = 0

    def reply(self, request: Request) -> Reply:
        cap, used = max(request.max_tokens, self._least_cap), [0, 0]
        while True:
            choice, usage = self._complete(request, cap)
            used = [sum(pair) for pair in zip(used, usage, strict=True)]
            text, probabilities = _content(choice), _probabilities(choice, request.options)
            # An answer is one line, so whatever was cut off after that line does not matter.
            if choice.get("finish_reason") != "length" or probabilities or "\n" in text:
                break
            if cap >= _RAISED_CAP or (text and cap > request.max_tokens):
                raise ReplyError("the reply was cut off, even with a higher cap on its length.")
            cap = 4 * cap if text else _RAISED_CAP
            self._least_cap = self._least_cap if text else cap
        if not text or choice.get("finish_reason") == "content_filter":
            raise ReplyError("the reply was empty, refused or filtered.")
        return Reply(text.partition("\n")[0], probabilities, *used)

    def _complete(self, request: Request, cap: int) -> tuple[dict, list[int]]:
        while True:
            optional = {name: value for name, value in _OPTIONAL.items() if request.options or "logprobs" not in name}
            sent: dict[str, Any] = {name: value for name, value in optional.items() if name not in self._refused}
            sent[self._cap_name] = cap
            try:
                messages: Any = as_messages(request)
                raw = self._client.chat.completions.with_raw_response.create(
                    model=str(self.settings.model), messages=messages, **sent
                )
                body = raw.http_response.json()
                usage, self._failures = body.get("usage") or {}, 0
                return dict(body["choices"][0]), [
                    int(usage.get(f"{kind}_tokens") or 0) for kind in ("prompt", "completion")
                ]
            except openai.APIStatusError as error:
                if not (error.status_code in (400, 422) and self._learn(error.response.text, sent)):
                    raise self._failure(error.status_code, error.response.text) from None
            except openai.APITimeoutError:
                raise self._failure(408, "no answer in time. Raise llm.timeout") from None
            except openai.APIConnectionError:
                raise UnavailableError(
                    f"cannot connect to {self.settings.endpoint}. Start the server, or mend llm.endpoint."
                ) from None
            except (ValueError, LookupError, TypeError, AttributeError):
                raise self._failure(200, "that is not a chat completion") from None

    def _learn(self, complaint: str, sent: dict[str, Any]) -> bool:
        """Whether the complaint names a parameter that can be left out or sent under its other name."""
        if _TOO_LONG.search(complaint):
            return False
        named = {name for name in sent.keys() & _OPTIONAL.keys() if name in complaint}
        self._refused |= named | ({"logprobs", "top_logprobs"} if "logprobs" in named else set())
        if "max_tokens" in sent and "max_tokens" in complaint and self.settings.cap_name == "auto":
            self._cap_name = "max_completion_tokens"
            return True
        return bool(named)

    def _failure(self, status: int, body: str) -> Exception:
        # Servers quote a wrong key back, whole or in part.
        detail = "Check TOPICFLOW_LLM_KEY" if status in (401, 403) else body.replace(self._key or "\0", "***")
        message = f"{self.settings.endpoint} answered {status}: {' '.join(detail.split())[:200]}."
        if _TOO_LONG.search(body):
            return ReplyError(f"{message} Lower llm.document_characters.")
        self._failures += 1
        is_final = status in (401, 403, 404) or _NO_CREDIT.search(body) or self._failures >= _FAILURES_IN_A_ROW
        return UnavailableError(message) if is_final else ReplyError(message)


def _forbid_pointless_retry(response: Any) -> None:
    """The client retries every 429 and 500 unless this header says not to."""
    if response.status_code in (429, 500):
        body = response.read().decode(errors="replace")
        if _NO_CREDIT.search(body) or _TOO_LONG.search(body):
            response.headers["x-should-retry"] = "false"


def _content(choice: dict) -> str:
    """Thinking is not the answer, whether it has a field of its own or is marked in the text."""
    message = choice.get("message")
    content = message.get("content") if isinstance(message, dict) else None
    return re.sub(r"<think>.*?(</think>|$)", "", content, flags=re.DOTALL).strip() if isinstance(content, str) else ""


def _probabilities(choice: dict, options: tuple[str, ...]) -> list[float] | None:
    """From the first token's alternatives, if those that point to one option hold most of the probability."""
    masses = [0.0] * len(options)
    try:
        for item in choice["logprobs"]["content"][0]["top_logprobs"]:
            token = item["token"].strip().casefold()
            begun = [at for at, option in enumerate(options) if token and option.casefold().startswith(token)]
            if len(begun) == 1:
                masses[begun[0]] += math.exp(item["logprob"])
            elif begun and math.exp(item["logprob"]) > 0.1:
                return None
    except (LookupError, TypeError, AttributeError):
        return None
    return [mass / sum(masses) for mass in masses] if sum(masses) >= _ENOUGH_MASS else None
