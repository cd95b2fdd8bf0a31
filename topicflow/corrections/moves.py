"""How a moved text is recognised."""

from topicflow.hashing import text_key


def move_key(text: str) -> bytes:
    """Hash a text with its white space made uniform. A move is stored under this, so no record holds the text."""
    return text_key(" ".join(text.split()))
