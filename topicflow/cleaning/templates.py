"""A text's template: its words, without the numbers that differ between copies of one notice."""

import re

# A run of letters and digits. Marks count as letters, since Indic and Thai scripts write their vowels with them.
_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|(?:[^\W_\u3040-\u30ff\u3400-\u9fff]|[\u0300-\u036f\u0900-\u0e7f])++")
_DIGIT = re.compile(r"\d")
# Turns letters to lower case, and all but letters and digits to spaces.
_ASCII_WORDS = bytes(ord(chr(code).lower() if code < 128 and chr(code).isalnum() else " ") for code in range(256))


def template_words(text: str) -> list[str]:
    """Return a text's words in lower case, without any that has a digit. A Chinese or Japanese character is a word."""
    if text.isascii():
        # Several times quicker than the pattern.
        words = text.encode().translate(_ASCII_WORDS).decode().split()
    else:
        words = _TOKEN.findall(text.casefold())
    if _DIGIT.search(text):
        return [word for word in words if word.isalpha() or not _DIGIT.search(word)]
    return words


def template(text: str) -> str:
    """Return what is the same in all the texts that differ only in numbers, case and punctuation."""
    return " ".join(template_words(text))
