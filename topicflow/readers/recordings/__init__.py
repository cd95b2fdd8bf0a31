"""Sound and video files: decoding them, transcribing their speech and encoding their picture."""

from importlib.util import find_spec

# Multilingual, and several times as fast as the speech itself on two cores. `small` is more exact, and slower.
SPEECH_MODEL = "openai/whisper-base"

# Trained with no labels, so it tells apart any two pictures, and not only the objects of some list.
VISION_MODEL = "facebook/dinov2-small"


def can_decode() -> bool:
    """Tell whether the extra that reads recordings is installed."""
    return find_spec("av") is not None
