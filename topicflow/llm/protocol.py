"""What a chat back end is asked, and what it answers."""

from dataclasses import dataclass
from typing import Protocol

from topicflow.errors import TopicflowError


@dataclass(frozen=True)
class Request:
    """`turns` alternate between the user and the model, and end with the user. `options` are the allowed answers."""

    instruction: str
    turns: tuple[str, ...]
    options: tuple[str, ...] = ()
    max_tokens: int = 32


@dataclass(frozen=True)
class Reply:
    """`probabilities` has one entry per option, where the back end can tell."""

    text: str
    probabilities: list[float] | None = None
    tokens_in: int = 0
    tokens_out: int = 0


class ReplyError(TopicflowError):
    """One request failed. Others may not."""


class UnavailableError(TopicflowError):
    """No further request can succeed: the key, the credit, the model or the server is missing."""


class Backend(Protocol):
    @property
    def identity(self) -> str:
        """Names the model in the reply cache."""

    @property
    def concurrency(self) -> int: ...

    def reply(self, request: Request) -> Reply: ...


def as_messages(request: Request) -> list[dict[str, str]]:
    turns = [{"role": "assistant" if at % 2 else "user", "content": turn} for at, turn in enumerate(request.turns)]
    return [{"role": "system", "content": request.instruction}, *turns]
