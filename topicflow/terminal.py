"""Making users' text safe to show on a terminal or in a log."""

import re

# What a terminal would obey and not show: control codes, and the marks that reorder the rest of a line.
_OBEYED = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"

# The bytes of a file name that were not UTF-8. They cannot be printed, or would come out as raw control codes.
_UNDECODED = r"\ud800-\udfff"

_UNSAFE = re.compile(f"[{_OBEYED}{_UNDECODED}]")
_UNSAFE_IN_A_CELL = re.compile(f"[{_OBEYED}{_UNDECODED}\t\n]")


def escape_controls(message: str) -> str:
    """Spell out a message's control codes as Python would, so that a name that has one can be recognised.

    Tabs and newlines stay.
    """
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), message)


def without_controls(text: str) -> str:
    """Return a text on one line, with a space for each control code."""
    return _UNSAFE_IN_A_CELL.sub(" ", text)
