"""Tags, addresses and placeholders, which are not words of a text."""

import re

_MARKUP = re.compile(
    r"</?[a-zA-Z][\w:-]*(?:\s[^<>]{0,300})?/?>"  # An HTML or XML tag.
    r"|&#?\w{1,8};"  # An HTML entity.
    r"|\{\{?[@\w ]{1,40}\}\}?"  # A template's placeholder.
    r"|(?:https?://|www\.)\S+"  # A web address.
    r"|(?<![\w.+-])[\w.+-]{0,64}@[\w.-]+"  # An e-mail address, or a user's handle.
)
# Every kind of markup has one of these, and looking for them is many times quicker.
_SIGNS_OF_MARKUP = ("<", "&", "{", "://", "www.", "@")


def blank_out_markup(text: str) -> str:
    """Replace each piece of markup by a bar, which reads as a break, padded with spaces to keep every offset true."""
    if not any(sign in text for sign in _SIGNS_OF_MARKUP):
        return text
    return _MARKUP.sub(lambda match: "|".center(len(match[0])), text)
