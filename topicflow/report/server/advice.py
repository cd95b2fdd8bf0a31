"""The library's messages as the page gives them: advice names the page's controls in place of flags and commands."""

import re

# What stands in the page for each flag or command that has a counterpart there.
_IN_THE_PAGE = {
    "--move or --from; see `topicflow review`": "“Move to…”, “Worth checking” or “Edit in Excel”",
    "add --exact": "untick “Also take texts that are like these”",
    "`topicflow export PROJECT documents`": "“Download the workbook”",
    "--move": "“Move to…”",
    "--learn": "“Learn from moves”",
    "--rename": "“Rename”",
    "--merge": "“Merge”",
}

# A flag or a command, or else something in quotation marks, which is the user's own and may look like one.
_QUOTE_OR_COMMAND_LINE = re.compile(r"""(?<!\w)('[^']*'|"[^"]*")|(?P<command>(?<!\S)--[a-z]|`topicflow )""")

_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`-])")


def for_the_page(message: str) -> str:
    """Reword a message's advice. A line's first sentence is the cause, and stays; advice with no counterpart goes."""
    lines = []
    for line in message.split("\n"):
        cause, *advice = _SENTENCE_END.split(line)
        lines.append(" ".join([cause, *filter(_suits_the_page, map(_reworded, advice))]))
    return "\n".join(lines)


def _reworded(sentence: str) -> str:
    for command, control in _IN_THE_PAGE.items():
        sentence = re.sub(rf"(?<!\S){re.escape(command)}(?![\w-])", control, sentence)
    return sentence


def _suits_the_page(sentence: str) -> bool:
    return not any(match["command"] for match in _QUOTE_OR_COMMAND_LINE.finditer(sentence))
