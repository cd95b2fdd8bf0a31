"""Sound and video files: decode them, transcribe their speech and encode their picture.

`reader.read_recording` is the entry point. Only `decoding` imports PyAV, which comes with the `media` extra.
"""

# Multilingual, and several times as fast as the speech itself on two cores. `small` is more exact, and slower.
SPEECH_MODEL = "openai/whisper-base"

# Trained with no labels, so it tells apart any two pictures, and not only the objects of some list.
VISION_MODEL = "facebook/dinov2-small"
