"""Which language model to use, and how much of it."""

from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, field_validator
from pydantic_core import PydanticCustomError

# The default when there is no endpoint: small enough to name topics on a CPU.
LOCAL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

# The default limit on one reply, thinking included: ample for a question that has a one-line answer.
REPLY_TOKENS = 16_384


class ChatSettings(BaseModel):
    """The `llm` settings: the model, where it runs, and its budget.

    No key is ever a setting, since settings are stored with the project.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    model: str | None = None
    endpoint: str | None = None
    max_calls: PositiveInt = 5_000
    max_tokens: PositiveInt | None = None
    concurrency: PositiveInt = 4
    timeout: PositiveFloat = 120
    document_characters: PositiveInt = 1_200
    cap_name: Literal["auto", "max_tokens", "max_completion_tokens"] = "auto"
    reply_tokens: PositiveInt = REPLY_TOKENS
    reasoning_effort: str | None = None

    def for_fingerprint(self) -> dict[str, Any]:
        """Return the settings that a fit depends on. The others limit its cost or speed, and change no reply."""
        return self.model_dump(include={"model", "endpoint", "document_characters", "reasoning_effort"})

    @field_validator("endpoint")
    @classmethod
    def _check_endpoint(cls, address: str | None) -> str | None:
        """Accept only a web address that has no place for a key in it."""
        if not address:
            return None
        parts = urlsplit(address)
        is_web_address = parts.scheme in ("http", "https") and parts.hostname
        may_hold_key = "@" in parts.netloc or parts.query
        if not is_web_address or may_hold_key:
            raise PydanticCustomError(
                "secret",
                "Input should be an address like http://localhost:8080/v1, with no key; put that in TOPICFLOW_LLM_KEY",
            )
        return address
