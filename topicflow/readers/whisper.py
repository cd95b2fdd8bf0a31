"""Reading the JSON that Whisper and its relatives (WhisperX, whisper.cpp) write."""

from typing import Any

from topicflow.readers.transcripts import Turn


def whisper_turns(value: Any) -> list[Turn] | None:
    """Return a turn for each segment of a parsed Whisper transcript, or None if the value is some other JSON."""
    if not isinstance(value, dict):
        return None
    segments: Any = value.get("segments")
    if _all_have_field(value.get("transcription"), "offsets", dict):
        segments = [_from_whisper_cpp(item) for item in value["transcription"]]

    field_types = {"text": str, "start": int | float, "end": int | float}
    if not all(_all_have_field(segments, name, kind) for name, kind in field_types.items()):
        return None

    turns = []
    for segment in segments:
        speaker = segment.get("speaker")
        speaker_name = None if speaker is None else str(speaker)
        turns.append(Turn(segment["text"], speaker_name, segment["start"], segment["end"]))
    return turns


def _from_whisper_cpp(item: dict[str, Any]) -> dict[str, Any]:
    """Return a whisper.cpp segment, whose times are `offsets` in milliseconds, in Whisper's own layout."""
    start = _milliseconds_to_seconds(item["offsets"].get("from"))
    end = _milliseconds_to_seconds(item["offsets"].get("to"))
    return item | {"start": start, "end": end}


def _milliseconds_to_seconds(milliseconds: Any) -> float | None:
    return milliseconds / 1000 if type(milliseconds) is int else None


def _all_have_field(items: Any, name: str, kind: Any) -> bool:
    """Tell whether `items` is a non-empty list of objects, in each of which the field `name` has the type `kind`."""
    if not isinstance(items, list) or not items:
        return False
    return all(isinstance(item, dict) and isinstance(item.get(name), kind) for item in items)
