"""The back end for any OpenAI-compatible chat endpoint.

It leaves out the parameters that a server refuses, gives a reasoning model room to think, and tells a refused text
from a refused key.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from topicflow.llm.chat import answer_line, ends_thinking, has_whole_answer, is_thinking
from topicflow.llm.protocol import ChatSettings, RefusalError, Reply, ReplyError, Request, UnavailableError, as_messages
from topicflow.support.endpoints import BUSY_STATUSES, TEXT_TOO_LONG, BrokenOffError, Endpoint, is_out_of_credit

# These make replies repeatable. A server that refuses one is asked without it.
_SAMPLING_PARAMETERS = {"temperature": 0, "seed": 0}

# These ask for the probabilities of a choice's options. 20 alternatives is the most that OpenAI's API gives.
_LOGPROB_PARAMETERS = {"logprobs": True, "top_logprobs": 20}

# The statuses with which servers refuse a parameter or a text. OpenAI's reasoning models refuse `logprobs` with 403.
_REFUSALS = (400, 403, 422, 451)

# A question that no filter stops. Providers word their refusals in too many ways to be known by the message.
_HARMLESS_QUESTION = 'Is "blue" a colour?'

# The library validates nothing, so a response of another shape raises one of these when it is read.
_OTHER_SHAPE_ERRORS = (ValueError, LookupError, TypeError, AttributeError)

# How servers refuse to give probabilities, or to take a system message.
_LOGPROBS_REFUSED = re.compile(r"log.?prob", re.IGNORECASE)
_SYSTEM_TURN_REFUSED = re.compile(
    r"system (role|message|prompt)|'system'|(system|developer) instruction", re.IGNORECASE
)

# How a server says, as an error, that thinking used up the cap; and that the cap is more than the model can write.
_CAP_REACHED = re.compile(r"max_(completion_|output_)?tokens\b[^.]* reached", re.IGNORECASE)
_CAP_TOO_HIGH = re.compile(
    r"max_(completion_)?tokens\b.*(too large|at most|less than|valid range|exceed)", re.IGNORECASE
)

# Reasoning models spend tokens on thinking before they answer, so a raised cap starts this high.
_REASONING_CAP = 2048

# A reply that is still cut off is asked for with this many times the room, up to `llm.reply_tokens`.
_CAP_GROWTH = 4

# The finish reasons of a reply that the server gave up on, at OpenRouter, vLLM and DeepSeek.
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")

# After this many failures in a row, the server is taken to be down.
_MAX_FAILURES_IN_A_ROW = 8

# Probabilities are trusted only if the options account for this much of the first token's.
_MIN_OPTION_PROBABILITY = 0.5

# A token likelier than this that starts several options leaves their probabilities unknown.
_MAX_AMBIGUOUS_PROBABILITY = 0.1


@dataclass(frozen=True)
class _Completion:
    """One response from a server.

    Attributes:
        content: What the model wrote, with any thinking that the server left in it.
        finish_reason: Why it stopped; "length" if it was cut off.
        has_thought: Whether the response shows that the model thought first.
        probabilities: Those of the request's options, if the response tells them.
        tokens_in: The prompt's tokens.
        tokens_out: The reply's tokens, thinking included.
    """

    content: str
    finish_reason: str | None
    has_thought: bool = False
    probabilities: list[float] | None = None
    tokens_in: int = 0
    tokens_out: int = 0


class _CapTooHighError(Exception):
    """The server has no room for a reply as long as the cap allows."""


class EndpointBackend:
    """Sends requests to an OpenAI-compatible server.

    Servers differ in what they accept, so a parameter that this one refuses is left out or renamed from then on.
    The "cap" is the limit on a reply's tokens.
    """

    def __init__(self, settings: ChatSettings) -> None:
        self.settings = settings
        self.concurrency = settings.concurrency
        self.identity = f"{settings.endpoint} {settings.model}"
        if settings.reasoning_effort:
            self.identity += f" {settings.reasoning_effort}"
        self._endpoint = Endpoint(str(settings.endpoint), "TOPICFLOW_LLM_KEY", settings.timeout)
        self._cap_name = "max_tokens" if settings.cap_name == "auto" else settings.cap_name
        self._refused_parameters: set[str] = set()
        self._takes_system_turn = True
        # The cap that this model's thinking has needed. It is 0 while the model has shown none.
        self._thinking_cap = 0
        # Whether a whole reply has shown that the model's text starts with its answer.
        self._answers_at_once = False
        self._failures_in_a_row = 0

    def reply(self, request: Request) -> Reply:
        """Get a one-line reply, asking again with a higher cap for as long as it is cut off."""
        completions = self._completions_until_answer(request)
        last = completions[-1]
        tokens_in = sum(completion.tokens_in for completion in completions)
        tokens_out = sum(completion.tokens_out for completion in completions)
        text = answer_line(last.content)
        if not self._is_usable(last, request):
            problem = (
                "the reply was cut off, even with a higher cap. Raise llm.reply_tokens, or set llm.reasoning_effort."
            )
            raise ReplyError(problem, tokens_in + tokens_out)
        if not text or last.finish_reason == "content_filter":
            raise RefusalError("the reply was empty, refused or filtered.", tokens_in + tokens_out)
        return Reply(text, last.probabilities, tokens_in, tokens_out)

    def _completions_until_answer(self, request: Request) -> list[_Completion]:
        """Ask with ever higher caps, until a completion is usable or the cap can go no higher. Return them all."""
        completions: list[_Completion] = []
        cap = max(request.max_tokens, self._thinking_cap)
        highest_cap = max(request.max_tokens, self.settings.reply_tokens)
        cut_off_at = 0
        while cap > cut_off_at:
            try:
                completion = self._complete(request, cap)
            except _CapTooHighError:
                highest_cap = max(request.max_tokens, cap // 2)
                cap = highest_cap
                continue
            completions.append(completion)
            self._learn_from(completion, request, cap)
            runs_on = self._answers_at_once and cap >= _REASONING_CAP and bool(answer_line(completion.content))
            if runs_on or self._is_usable(completion, request):
                break
            cut_off_at = cap
            cap = min(max(_CAP_GROWTH * cap, _REASONING_CAP), highest_cap)
        return completions

    def _learn_from(self, completion: _Completion, request: Request, cap: int) -> None:
        """Note whether the model thinks, and so how much room later requests need."""
        is_cut_off = completion.finish_reason == "length"
        answer = answer_line(completion.content)
        if completion.has_thought or (is_cut_off and not answer):
            self._thinking_cap = max(self._thinking_cap, cap, min(_REASONING_CAP, self.settings.reply_tokens))
            return
        # Small models may write on without end. Thinking, unlike their answer, does not start with a short line.
        starts_with_short_line = completion.content.lstrip().startswith(f"{answer}\n") and (
            len(answer.split()) <= request.max_tokens // 2
        )
        if not is_cut_off or (cap >= _REASONING_CAP and starts_with_short_line and not self._thinking_cap):
            self._answers_at_once = True

    def _is_usable(self, completion: _Completion, request: Request) -> bool:
        """Tell whether a completion is whole, or was cut off only after its answer."""
        if completion.finish_reason != "length":
            return True
        if probabilities := completion.probabilities:
            likeliest = request.options[probabilities.index(max(probabilities))]
            if re.match(rf"{re.escape(likeliest)}\W", completion.content.lstrip(), re.IGNORECASE):
                return True
        # Thinking that the chat template opened has no mark until it ends, so a first line may be part of it.
        is_past_thinking = self._answers_at_once or ends_thinking(completion.content)
        return is_past_thinking and has_whole_answer(completion.content)

    def _complete(self, request: Request, cap: int) -> _Completion:
        """Get one completion, adapting to whatever the server refuses."""
        while True:
            parameters = self._parameters(request, cap)
            try:
                completion = self._send(parameters, request.options)
            except openai.APIStatusError as error:
                complaint = error.response.text
                if cap > request.max_tokens and (_CAP_TOO_HIGH.search(complaint) or TEXT_TOO_LONG.search(complaint)):
                    raise _CapTooHighError from None
                if error.status_code == 400 and _CAP_REACHED.search(complaint):
                    return _Completion("", "length", tokens_out=cap)
                if error.status_code in _REFUSALS and self._adapt(complaint, parameters):
                    continue
                if error.status_code in _REFUSALS and self._refuses_only_the_text(complaint, request, cap):
                    raise RefusalError(f"{self.settings.endpoint} refused a text, with {error.status_code}.") from None
                raise self._record_failure(error.status_code, complaint) from None
            except BrokenOffError:
                raise self._record_failure(200, "the model failed in the middle of its reply") from None
            except openai.APITimeoutError:
                raise self._record_failure(408, "no answer in time. Raise llm.timeout") from None
            except openai.APIConnectionError:
                raise UnavailableError(
                    f"cannot connect to {self.settings.endpoint}. Start the server, or mend llm.endpoint."
                ) from None
            except _OTHER_SHAPE_ERRORS:
                raise self._record_failure(200, "that is not a chat completion") from None
            self._failures_in_a_row = 0
            return completion

    def _send(self, parameters: dict[str, Any], options: tuple[str, ...]) -> _Completion:
        create = self._endpoint.client.chat.completions.create
        model = str(self.settings.model)
        return self._endpoint.call(lambda: _read_completion(create(model=model, **parameters), options))

    def _refuses_only_the_text(self, complaint: str, request: Request, cap: int) -> bool:
        """Tell whether the server takes the same request with a harmless question in it."""
        if TEXT_TOO_LONG.search(complaint):
            return False
        harmless = replace(request, instruction="Answer in one word.", turns=(_HARMLESS_QUESTION,))
        try:
            self._send(self._parameters(harmless, cap), ())
        except (openai.APIError, BrokenOffError, *_OTHER_SHAPE_ERRORS):
            return False
        return True

    def _parameters(self, request: Request, cap: int) -> dict[str, Any]:
        """Return the body of a request, without the parameters that the server has refused."""
        wanted: dict[str, Any] = dict(_SAMPLING_PARAMETERS)
        if self._thinking_cap:
            # Greedy decoding makes reasoning models repeat themselves without end.
            del wanted["temperature"]
        if request.options:
            wanted.update(_LOGPROB_PARAMETERS)
        parameters = {name: value for name, value in wanted.items() if name not in self._refused_parameters}
        if self.settings.reasoning_effort:
            parameters["reasoning_effort"] = self.settings.reasoning_effort
        parameters[self._cap_name] = cap
        parameters["messages"] = as_messages(request, system_turn=self._takes_system_turn)
        return parameters

    def _adapt(self, complaint: str, sent: dict[str, Any]) -> bool:
        """Drop or rename the parameter that a server's error names. Return whether the next request will differ."""
        if TEXT_TOO_LONG.search(complaint):
            return False
        refused = {name for name in _SAMPLING_PARAMETERS if name in complaint.casefold()}
        if _LOGPROBS_REFUSED.search(complaint):
            refused.update(_LOGPROB_PARAMETERS)
        if refused & sent.keys():
            self._refused_parameters.update(refused)
            return True
        if "max_tokens" in sent and "max_tokens" in complaint and self.settings.cap_name == "auto":
            self._cap_name = "max_completion_tokens"
            return True
        if sent["messages"][0]["role"] == "system" and _SYSTEM_TURN_REFUSED.search(complaint):
            self._takes_system_turn = False
            return True
        return False

    def _record_failure(self, status: int, body: str) -> Exception:
        """Count a failed call, and return its error: `UnavailableError` if no later call can succeed."""
        message = self._endpoint.describe(status, body, str(self.settings.model))
        if TEXT_TOO_LONG.search(body):
            return ReplyError(f"{message} Lower llm.document_characters.")
        self._failures_in_a_row += 1
        is_down = status in BUSY_STATUSES or self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW
        wrong_key_or_model = status in (401, 403, 404)
        if is_down or wrong_key_or_model or is_out_of_credit(status, body):
            return UnavailableError(message)
        return ReplyError(message)


def _read_completion(response: ChatCompletion, options: tuple[str, ...]) -> _Completion:
    """Read the first choice."""
    choice = response.choices[0]
    if str(choice.finish_reason) in _BROKEN_OFF:
        raise BrokenOffError
    content = getattr(choice.message, "content", None) or ""
    if isinstance(content, list):  # Mistral's reasoning models give chunks, of which some are thinking.
        content = "".join(chunk["text"] for chunk in content if chunk.get("type") == "text")
    usage = response.usage or openai.types.CompletionUsage.construct()
    has_thought = bool(
        ends_thinking(content)
        or is_thinking(content)
        or getattr(choice.message, "reasoning", None)
        or getattr(choice.message, "reasoning_content", None)
        or getattr(usage.completion_tokens_details, "reasoning_tokens", None)
    )
    # After thinking, the first token is the thinking's.
    probabilities = None if has_thought else _option_probabilities(choice.logprobs, options)
    tokens_in = int(usage.prompt_tokens or 0)
    tokens_out = int(usage.completion_tokens or 0)
    return _Completion(content, choice.finish_reason, has_thought, probabilities, tokens_in, tokens_out)


def _option_probabilities(logprobs: Any, options: tuple[str, ...]) -> list[float] | None:
    """Work out each option's probability from the first token's alternatives. Return None if they do not tell."""
    try:
        alternatives = [
            (top.token.strip().casefold(), math.exp(top.logprob)) for top in logprobs.content[0].top_logprobs
        ]
    except (LookupError, TypeError, AttributeError):
        return None
    probabilities = [0.0] * len(options)
    for token, probability in alternatives:
        matches = [index for index, option in enumerate(options) if token and option.casefold().startswith(token)]
        if len(matches) == 1:
            probabilities[matches[0]] += probability
        elif matches and probability > _MAX_AMBIGUOUS_PROBABILITY:
            return None
    total = sum(probabilities)
    if total < _MIN_OPTION_PROBABILITY:
        return None
    return [probability / total for probability in probabilities]
