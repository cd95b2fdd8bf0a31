"""What a chat back end is asked, and what it answers."""

from dataclasses import dataclass
from typing import Protocol

from topicflow.errors import TopicflowError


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
