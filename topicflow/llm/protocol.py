"""The `llm` settings, and the `Backend` protocol with its requests, replies and errors."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, field_validator
from pydantic_core import PydanticCustomError

from topicflow.errors import TopicflowError
from topicflow.support.endpoints import is_plain_address

# The default when there is no endpoint: small enough to name topics on a CPU.
LOCAL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

# The default limit on one reply, thinking included: ample for a question that has a one-line answer.
REPLY_TOKENS = 16_384


class ChatSettings(BaseModel):
    """The `llm` settings: the model, where it runs, and its budget.

    No key is ever a setting, since settings are stored with the project.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    model: str | None = None
    endpoint: str | None = None
    max_calls: PositiveInt = 5_000
    max_tokens: PositiveInt | None = None
    concurrency: PositiveInt = 4
    timeout: PositiveFloat = 120
    document_characters: PositiveInt = 1_200
    cap_name: Literal["auto", "max_tokens", "max_completion_tokens"] = "auto"
    reply_tokens: PositiveInt = REPLY_TOKENS
    reasoning_effort: str | None = None

    def for_fingerprint(self) -> dict[str, Any]:
        """Return the settings that a fit depends on. The others limit its cost or speed, and change no reply."""
        return self.model_dump(include={"model", "endpoint", "document_characters", "reasoning_effort"})

    @field_validator("endpoint")
    @classmethod
    def _check_endpoint(cls, address: str | None) -> str | None:
        """Accept only a web address that has no place for a key in it."""
        if not address:
            return None
        if not is_plain_address(address):
            raise PydanticCustomError(
                "secret",
                "Input should be an address like http://localhost:8080/v1, with no key; put that in TOPICFLOW_LLM_KEY",
            )
        return address


@dataclass(frozen=True)
class Request:
    """One question for a language model.

    `turns` alternate between the user and the model, and end with the user. `options`, if there are any, are the
    allowed answers. `max_tokens` limits the reply's length. A local model favours the words in `favoured`, with the
    strength `bias`.
    """

    instruction: str
    turns: tuple[str, ...]
    options: tuple[str, ...] = ()
    max_tokens: int = 32
    favoured: tuple[str, ...] = ()
    bias: float = 0


@dataclass(frozen=True)
class Reply:
    """A language model's answer to one request. `probabilities` has one entry per option, if the back end can tell."""

    text: str
    probabilities: list[float] | None = None
    tokens_in: int = 0
    tokens_out: int = 0


class ReplyError(TopicflowError):
    """One request failed, having used `tokens`. Others may not."""

    def __init__(self, message: str, tokens: int = 0) -> None:
        super().__init__(message)
        self.tokens = tokens


class RefusalError(ReplyError):
    """The model or a provider's filter will not answer this request, however often it is made."""


class UnavailableError(TopicflowError):
    """No further request can succeed: the key, the credit, the model or the server is missing."""


class Backend(Protocol):
    """A language model that answers requests, on this machine or on a server."""

    @property
    def identity(self) -> str:
        """The model's name in the reply cache."""

    @property
    def concurrency(self) -> int:
        """How many requests may run at once."""

    def reply(self, request: Request) -> Reply:
        """Answer one request, or raise `ReplyError` or `UnavailableError`."""


def as_messages(request: Request, *, system_turn: bool = True) -> list[dict[str, str]]:
    """Write a request as chat messages. Without a `system_turn`, the instruction opens the user's first message."""
    messages = []
    for position, turn in enumerate(request.turns):
        role = "user" if position % 2 == 0 else "assistant"
        messages.append({"role": role, "content": turn})
    if system_turn:
        return [{"role": "system", "content": request.instruction}, *messages]
    messages[0]["content"] = f"{request.instruction}\n\n{request.turns[0]}"
    return messages
