"""The back end for any OpenAI-compatible chat endpoint."""

import math
import os
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import openai

from topicflow.llm.protocol import Reply, ReplyError, Request, UnavailableError, as_messages
from topicflow.llm.settings import ChatSettings

# These make replies repeatable. A server that refuses one is asked without it.
_SAMPLING_PARAMETERS = {"temperature": 0, "seed": 0}

# These ask for the probabilities of a choice's options. 20 alternatives is the most that OpenAI's API gives.
_LOGPROB_PARAMETERS = {"logprobs": True, "top_logprobs": 20}

# How a server says that the account has no credit left.
_NO_CREDIT = re.compile(r"insufficient_quota")

# The ways in which servers say that a prompt is too long.
_PROMPT_TOO_LONG = re.compile(r"exceed_context_size|context.(length|size|window)", re.IGNORECASE)

# Reasoning models spend tokens on thinking before they answer, so they need a cap this high.
_REASONING_CAP = 2048

# A reply that is cut off is asked for once more, with this many times the room.
_CAP_GROWTH = 4

# Probabilities are trusted only if the options account for this much of the first token's.
_MIN_OPTION_PROBABILITY = 0.5

# A token likelier than this that starts several options leaves their probabilities unknown.
_MAX_AMBIGUOUS_PROBABILITY = 0.1

# After this many failures in a row, the server is taken to be down.
_MAX_FAILURES_IN_A_ROW = 8

# Enough of a server's complaint to show the cause, without a whole error page.
_MAX_DETAIL_CHARACTERS = 200


@dataclass(frozen=True)
class _Completion:
    """One response from the server: the first entry of its `choices`, and the tokens that it counted."""

    choice: dict
    tokens_in: int
    tokens_out: int


class EndpointBackend:
    """Sends requests to an OpenAI-compatible server.

    Servers differ in what they accept, so a parameter that this one refuses is left out or renamed from then on.
    The "cap" is the limit on a reply's tokens.
    """

    def __init__(self, settings: ChatSettings) -> None:
        self.settings = settings
        self.concurrency = settings.concurrency
        self.identity = f"{settings.endpoint} {settings.model}"
        self._key = _api_key(str(settings.endpoint))
        transport = openai.DefaultHttpxClient(
            event_hooks={"response": [_forbid_pointless_retry]}, follow_redirects=False
        )
        self._client = openai.OpenAI(
            base_url=settings.endpoint, api_key=self._key or "none", timeout=settings.timeout, http_client=transport
        )
        self._cap_name = "max_tokens" if settings.cap_name == "auto" else settings.cap_name
        self._refused_parameters: set[str] = set()
        self._min_cap = 0
        self._failures_in_a_row = 0

    def reply(self, request: Request) -> Reply:
        """Get a one-line reply, asking again with a higher cap if it was cut off."""
        cap = max(request.max_tokens, self._min_cap)
        tokens_in = 0
        tokens_out = 0
        while True:
            completion = self._complete(request, cap)
            tokens_in += completion.tokens_in
            tokens_out += completion.tokens_out
            text = _answer_text(completion.choice)
            probabilities = _option_probabilities(completion.choice, request.options)
            finish_reason = completion.choice.get("finish_reason")
            # An answer is one line, so whatever was cut off after that line does not matter.
            if finish_reason != "length" or probabilities or "\n" in text:
                break
            cap = self._raise_cap(cap, request, has_text=bool(text))
        if not text or finish_reason == "content_filter":
            raise ReplyError("the reply was empty, refused or filtered.")
        first_line = text.partition("\n")[0]
        return Reply(first_line, probabilities, tokens_in, tokens_out)

    def _raise_cap(self, cap: int, request: Request, *, has_text: bool) -> int:
        """Return the cap to try after a reply was cut off, or give up if a higher one has been tried."""
        already_raised = cap > request.max_tokens
        if cap >= _REASONING_CAP or (has_text and already_raised):
            raise ReplyError("the reply was cut off, even with a higher cap on its length.")
        if has_text:
            return _CAP_GROWTH * cap
        # The model spent the whole cap on thinking, and will do so on later requests too.
        self._min_cap = _REASONING_CAP
        return _REASONING_CAP

    def _complete(self, request: Request, cap: int) -> _Completion:
        """Get one completion, adapting to any parameters that the server refuses."""
        while True:
            parameters = self._parameters(request, cap)
            try:
                return self._post(request, parameters)
            except openai.APIStatusError as error:
                is_bad_request = error.status_code in (400, 422)
                if is_bad_request and self._adapt_parameters(error.response.text, parameters):
                    continue
                raise self._record_failure(error.status_code, error.response.text) from None
            except openai.APITimeoutError:
                raise self._record_failure(408, "no answer in time. Raise llm.timeout") from None
            except openai.APIConnectionError:
                raise UnavailableError(
                    f"cannot connect to {self.settings.endpoint}. Start the server, or mend llm.endpoint."
                ) from None
            except (ValueError, LookupError, TypeError, AttributeError):
                raise self._record_failure(200, "that is not a chat completion") from None

    def _parameters(self, request: Request, cap: int) -> dict[str, Any]:
        """Return the parameters to send with a request, without those that the server has refused."""
        wanted: dict[str, Any] = dict(_SAMPLING_PARAMETERS)
        if request.options:
            wanted.update(_LOGPROB_PARAMETERS)
        parameters = {name: value for name, value in wanted.items() if name not in self._refused_parameters}
        parameters[self._cap_name] = cap
        return parameters

    def _post(self, request: Request, parameters: dict[str, Any]) -> _Completion:
        """Send one request, and read the server's response."""
        messages: Any = as_messages(request)
        response = self._client.chat.completions.with_raw_response.create(
            model=str(self.settings.model), messages=messages, **parameters
        )
        body = response.http_response.json()
        usage = body.get("usage") or {}
        self._failures_in_a_row = 0
        return _Completion(
            choice=dict(body["choices"][0]),
            tokens_in=int(usage.get("prompt_tokens") or 0),
            tokens_out=int(usage.get("completion_tokens") or 0),
        )

    def _adapt_parameters(self, complaint: str, sent: dict[str, Any]) -> bool:
        """Drop or rename the parameters that a complaint names. Return whether there were any."""
        if _PROMPT_TOO_LONG.search(complaint):
            return False
        optional = [*_SAMPLING_PARAMETERS, *_LOGPROB_PARAMETERS]
        refused = {name for name in optional if name in sent and name in complaint}
        self._refused_parameters.update(refused)
        if "logprobs" in refused:
            self._refused_parameters.update(_LOGPROB_PARAMETERS)
        if "max_tokens" in sent and "max_tokens" in complaint and self.settings.cap_name == "auto":
            self._cap_name = "max_completion_tokens"
            return True
        return bool(refused)

    def _record_failure(self, status: int, body: str) -> Exception:
        """Count a failed call, and return its error: `UnavailableError` if no later call can succeed."""
        message = f"{self.settings.endpoint} answered {status}: {self._detail_without_key(status, body)}."
        if _PROMPT_TOO_LONG.search(body):
            return ReplyError(f"{message} Lower llm.document_characters.")
        self._failures_in_a_row += 1
        wrong_key_or_model = status in (401, 403, 404)
        if wrong_key_or_model or _NO_CREDIT.search(body) or self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW:
            return UnavailableError(message)
        return ReplyError(message)

    def _detail_without_key(self, status: int, body: str) -> str:
        """Shorten a server's complaint to one line that cannot show the key."""
        # Servers quote a wrong key back, whole or in part.
        if status in (401, 403):
            return "Check TOPICFLOW_LLM_KEY"
        # With no key, only NUL characters are masked.
        masked = body.replace(self._key or "\0", "***")
        return " ".join(masked.split())[:_MAX_DETAIL_CHARACTERS]


def _api_key(endpoint: str) -> str:
    """Return the key for an endpoint, or an empty string. OpenAI's key goes to OpenAI alone."""
    key = os.environ.get("TOPICFLOW_LLM_KEY")
    if key:
        return key
    if endpoint.startswith("https://") and urlsplit(endpoint).hostname == "api.openai.com":
        return os.environ.get("OPENAI_API_KEY", "")
    return ""


def _forbid_pointless_retry(response: Any) -> None:
    """Mark a response that a retry cannot mend, since the client otherwise retries every 429 and 500."""
    if response.status_code in (429, 500):
        body = response.read().decode(errors="replace")
        if _NO_CREDIT.search(body) or _PROMPT_TOO_LONG.search(body):
            response.headers["x-should-retry"] = "false"


def _answer_text(choice: dict) -> str:
    """Return a completion's text without the model's thinking, or an empty string if it has none."""
    message = choice.get("message")
    if not isinstance(message, dict):
        return ""
    content = message.get("content")
    if not isinstance(content, str):
        return ""
    return re.sub(r"<think>.*?(</think>|$)", "", content, flags=re.DOTALL).strip()


def _option_probabilities(choice: dict, options: tuple[str, ...]) -> list[float] | None:
    """Work out each option's probability from the first token's alternatives. Return None if they do not tell."""
    folded_options = [option.casefold() for option in options]
    probabilities = [0.0] * len(options)
    try:
        for alternative in choice["logprobs"]["content"][0]["top_logprobs"]:
            token = alternative["token"].strip().casefold()
            matches = [position for position, option in enumerate(folded_options) if option.startswith(token)]
            if not token or not matches:
                continue
            probability = math.exp(alternative["logprob"])
            if len(matches) == 1:
                probabilities[matches[0]] += probability
            elif probability > _MAX_AMBIGUOUS_PROBABILITY:
                return None
    except (LookupError, TypeError, AttributeError):
        return None
    total = sum(probabilities)
    if total >= _MIN_OPTION_PROBABILITY:
        return [probability / total for probability in probabilities]
    return None
