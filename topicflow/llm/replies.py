"""Finding the answer in what a model wrote, past its thinking and any lead-in."""

import re

# How model families open and close their thinking: Qwen, DeepSeek and most others; Mistral; Kimi; gpt-oss; Gemma.
_THINKING_START = re.compile(
    r"<(?:seed:)?(?:think|thinking|thought)>|\[THINK\]|◁think▷|<\|channel\|>analysis|<\|channel>thought"
)
_THINKING_END = re.compile(
    r"</(?:seed:)?(?:think|thinking|thought)>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>|<channel\|>"
)

# Markup that some models put round the answer.
_WRAPPING = re.compile(r"</?(?:answer|response)>|^```\w*$", re.MULTILINE)

# A line that only announces the answer: one that ends in a colon, or a polite opening.
_LEAD_IN_LINE = re.compile(r".*[:\uff1a][*_ ]*|(?:sure|certainly|of course|okay)[.!]", re.IGNORECASE)

# The same, on the answer's own line.
_LEAD_IN_WORDS = re.compile(
    r"(?:(?:sure|certainly|of course|okay)[,.!] )?here(?:'s|\u2019s| is) [^:]*: ", re.IGNORECASE
)


def answer_line(written: str) -> str:
    """Return the first line of the answer, or an empty string if the model has not come to it."""
    for line in _without_thinking(written).splitlines():
        if answer := _without_lead_in(line):
            return answer
    return ""


def has_whole_answer(written: str) -> bool:
    """Tell whether the answer's first line has ended, so that whatever follows does not matter."""
    whole_lines, _, _ = _without_thinking(written).rpartition("\n")
    return bool(answer_line(whole_lines))


def is_thinking(written: str) -> bool:
    """Tell whether a text ends within the model's thinking."""
    return _THINKING_START.search(_THINKING_END.split(written)[-1]) is not None


def ends_thinking(written: str) -> bool:
    """Tell whether a text holds the end of some thinking."""
    return _THINKING_END.search(written) is not None


def _without_thinking(written: str) -> str:
    """Return what follows the thinking. Its start may be missing, since a chat template can open it in the prompt."""
    after_thinking = _THINKING_END.split(written)[-1]
    return _WRAPPING.sub("", _THINKING_START.split(after_thinking)[0])


def _without_lead_in(line: str) -> str:
    line = line.strip()
    if _LEAD_IN_LINE.fullmatch(line):
        return ""
    lead_in = _LEAD_IN_WORDS.match(line)
    return line[lead_in.end() :] if lead_in else line
