"""Escaping a user's text, so that it stays text in Markdown."""

import re

# Characters that Markdown reads as markup anywhere in a line.
_INLINE_MARKUP = re.compile(r"[\\`*_\[\]<>&|~]")

# What Markdown reads as a heading, a rule or a list item at the start of a line.
_LINE_MARKUP = re.compile(r"^(\d*)([#+=-]|(?<=\d)[.)])", re.MULTILINE)


def escape_markdown(text: str) -> str:
    """Put a backslash before anything that Markdown would read as markup."""
    # An indented line would become a code block.
    unindented = "\n".join(line.strip() for line in text.strip().splitlines())
    inline_escaped = _INLINE_MARKUP.sub(r"\\\g<0>", unindented)
    return _LINE_MARKUP.sub(r"\1\\\2", inline_escaped)
