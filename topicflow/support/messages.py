"""Make messages safe to show: redact passwords and keys, and escape terminal control codes.

Every error, notice and traceback goes through `redact` and `escape_controls`.
"""

import os
import re
from pathlib import Path
from typing import Any

_HIDDEN = "***"

# `Path` turns the `//` of an address into `/`, or into `\` on Windows. A single letter would be a drive.
_SCHEME = r"\b[a-z][a-z0-9+]{1,30}:[/\\]{1,2}"

_USER = r"[^\s:/\\]{0,100}"

# The ends of the names that hold a secret in queries, connection strings and mappings, as in `X-Amz-Signature`.
_SECRET_NAME = (
    r"(?:password|passwd|passphrase|pwd|secret|token|signature|credentials?|(?<![a-z])(?:sig|pass|auth)"
    r"|(?:api|access|account|private|secret|subscription)[-_]?key|(?<=[?&])key)"
)

# In each, the group is what comes before the secret. A password may hold `@` or `/`, so it runs to the last `@`.
# Lengths are bounded, since a message may quote a very long value.
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # db://ann:password@host
        rf"({_SCHEME}{_USER}:)\S{{1,500}}(?=@)",
        # The same with spaces in the password, which must not be taken for a port and the rest of a sentence.
        rf"({_SCHEME}{_USER}:)(?![0-9]+\b|\*\*\*@)[^\s@][^\n@]{{0,60}}(?=@)",
        # https://token@host
        r"(\b(?:https?|wss?):[/\\]{1,2})[^\s:/\\]{1,500}(?=@)",
        # ann:password@host, with no scheme
        r"((?<![^\s'\"=(/\\])(?!mailto:)[\w-]{2,100}:)(?![/\\<])\S{1,500}(?=@[\w\[(/])",
        # ?password=..., PWD={...}
        rf"({_SECRET_NAME}=)(?:\{{.{{0,500}}?\}}(?!\}})|'[^'\n]*'|\"[^\"\n]*\"|[^\s&;]*[^\s&;'\":.,)])",
        # {'password': '...'}
        rf"({_SECRET_NAME}['\"]: ['\"])[^'\"\n]+",
        r"(\bBearer )[\w.~+/=-]{8,}",
    )
]

# The keys that topicflow reads. A shorter value is a stand-in such as "none", and would match ordinary words.
_KEY_VARIABLES = ("TOPICFLOW_LLM_KEY", "TOPICFLOW_EMBED_KEY", "OPENAI_API_KEY", "HF_TOKEN")

_MIN_KEY_CHARACTERS = 12

# The settings that name a server or a model, each with the place for its password or key.
_HUB_REMEDY = "Give a folder or a name on the Hugging Face Hub, whose key goes in HF_TOKEN."

NAMING_SETTINGS = {
    "llm.endpoint": "Leave it out, and put it in TOPICFLOW_LLM_KEY.",
    "llm.model": "Leave it out, and put it in TOPICFLOW_LLM_KEY.",
    "cluster.address": "Leave it out, and give it to Ray through Ray's own environment variables.",
    "embed.encoder": "Leave it out, and put it in TOPICFLOW_EMBED_KEY, or for the Hugging Face Hub in HF_TOKEN.",
    "score.cpmi_model": _HUB_REMEDY,
    "input.speech_model": _HUB_REMEDY,
    "input.vision_model": _HUB_REMEDY,
    "text.spacy_model": "Install the pipeline, and give its name.",
    "segment.weights": "Download the file, and give its path.",
}

# What a terminal would obey and not show: control codes, and the marks that reorder the rest of a line.
_OBEYED = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"

# The bytes of a file name that were not UTF-8. They cannot be printed, or would come out as raw control codes.
_UNDECODED = r"\ud800-\udfff"

_UNSAFE = re.compile(f"[{_OBEYED}{_UNDECODED}]")

_UNSAFE_IN_A_CELL = re.compile(f"[{_OBEYED}{_UNDECODED}\t\n]")


def redact(message: str) -> str:
    """Replace each password, key and token in a message by `***`."""
    for variable in _KEY_VARIABLES:
        key = os.environ.get(variable, "").strip()
        if len(key) >= _MIN_KEY_CHARACTERS:
            message = message.replace(key, _HIDDEN)
    for secret in _SECRETS:
        message = secret.sub(rf"\1{_HIDDEN}", message)
    return message


def settings_with_secrets(settings: dict[str, Any]) -> list[str]:
    """Return the keys of the `NAMING_SETTINGS` that hold a secret, in settings that are nested by section."""
    keys = []
    for key in NAMING_SETTINGS:
        section, name = key.split(".")
        value = settings[section].get(name) if isinstance(settings.get(section), dict) else None
        if isinstance(value, str) and redact(value) != value and not os.path.lexists(value):
            keys.append(key)
    return keys


def is_address(path: Path) -> bool:
    """Tell whether a path that was given is really a server's address or a connection string.

    Only the part that does not exist is judged, so a real folder may have any name.
    """
    existing = next((folder for folder in [path, *path.parents] if os.path.lexists(folder)), None)
    rest = str(path.relative_to(existing) if existing else path)
    return bool(re.match(rf"(jdbc:)?{_SCHEME}", rest, re.IGNORECASE)) or redact(rest) != rest


def escape_controls(message: str) -> str:
    """Spell out a message's control codes as Python would, so that a name that has one can be recognised.

    Tabs and newlines stay.
    """
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), message)


def without_controls(text: str) -> str:
    """Return a text on one line, with a space for each control code."""
    return _UNSAFE_IN_A_CELL.sub(" ", text)
