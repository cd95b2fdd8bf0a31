"""Reading the response of an OpenAI-compatible server, in the shapes that servers give it."""

import math
from dataclasses import dataclass
from typing import Any

from topicflow.llm.replies import ends_thinking, is_thinking

# Probabilities are trusted only if the options account for this much of the first token's.
_MIN_OPTION_PROBABILITY = 0.5

# A token likelier than this that starts several options leaves their probabilities unknown.
_MAX_AMBIGUOUS_PROBABILITY = 0.1


@dataclass(frozen=True)
class Completion:
    """One response from a server.

    Attributes:
        content: What the model wrote, with any thinking that the server left in it.
        finish_reason: Why it stopped; "length" if it was cut off.
        has_thought: Whether the response shows that the model thought first.
        logprobs: The server's `logprobs` entry, if any.
        tokens_in: The prompt's tokens.
        tokens_out: The reply's tokens, thinking included.
    """

    content: str
    finish_reason: str | None
    has_thought: bool = False
    logprobs: Any = None
    tokens_in: int = 0
    tokens_out: int = 0

    def option_probabilities(self, options: tuple[str, ...]) -> list[float] | None:
        """Work out each option's probability from the first token's alternatives. Return None if they do not tell."""
        if self.has_thought:  # The first token is then the thinking's.
            return None
        folded_options = [option.casefold() for option in options]
        probabilities = [0.0] * len(options)
        try:
            for alternative in self.logprobs["content"][0]["top_logprobs"]:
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


def read_completion(body: dict[str, Any]) -> Completion:
    """Read a response's first choice. A body of another shape raises LookupError, TypeError or AttributeError."""
    choice = body["choices"][0]
    message = choice.get("message") or {}
    usage = body.get("usage") or {}
    content = _content_text(message.get("content"))
    signs_of_thought = [
        ends_thinking(content),
        is_thinking(content),
        message.get("reasoning"),
        message.get("reasoning_content"),
        (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"),
    ]
    return Completion(
        content=content,
        finish_reason=choice.get("finish_reason"),
        has_thought=any(signs_of_thought),
        logprobs=choice.get("logprobs"),
        tokens_in=int(usage.get("prompt_tokens") or 0),
        tokens_out=int(usage.get("completion_tokens") or 0),
    )


def _content_text(content: Any) -> str:
    """Return a message's text. Mistral's reasoning models give a list of chunks, of which some are thinking."""
    if isinstance(content, list):
        return "".join(chunk["text"] for chunk in content if chunk.get("type") == "text")
    return content if isinstance(content, str) else ""
