"""The request for a drafted reply."""

from collections.abc import Sequence

from topicflow.llm.chat import quoted
from topicflow.llm.protocol import Request

# The latest turns that the language model reads. The number is odd, so that they start and end with the other side.
MAX_TURNS = 5

# A topic word's weight beside its own, in TA-Seq2Seq's sum. Much more makes a reply a list of those words.
BIAS = 3.0

# Room for two sentences.
_REPLY_TOKENS = 48

_INSTRUCTION = "You are one side of a conversation. Write your next message, in one or two short sentences."


def draft_request(turns: Sequence[str], topic_words: Sequence[str], bias: float = BIAS) -> Request:
    """Ask for the turn that follows these, of which the last is the other side's."""
    instruction = _INSTRUCTION
    if topic_words:
        instruction += f" The conversation is about {', '.join(map(quoted, topic_words))}."
    if len(turns) % 2 == 0:
        # The replier spoke first, and many chat templates refuse that.
        turns = turns[1:]
    return Request(instruction, tuple(turns), max_tokens=_REPLY_TOKENS, favoured=tuple(topic_words), bias=bias)
