"""Reading the JSON that Whisper and its relatives (WhisperX, whisper.cpp) write."""

from typing import Any

from topicflow.readers.document import InputSettings
from topicflow.readers.transcripts import Turn

# The fields of a segment, as speech recognisers write them. A list of objects with any other is a table.
_SEGMENT_FIELDS = {
    "id", "text", "start", "end", "duration", "timestamp", "speaker", "words", "chars", "tokens", "seek",
    "temperature", "avg_logprob", "compression_ratio", "no_speech_prob", "confidence", "score", "language",
}  # fmt: skip


def whisper_turns(value: Any, settings: InputSettings) -> list[Turn] | None:
    """Return a turn for each segment of a parsed Whisper transcript, or None if the value is some other JSON."""
    segments: Any = None
    if isinstance(value, dict):
        segments = value.get("segments")
        if _all_have_field(value.get("transcription"), "offsets", dict):
            segments = [_from_whisper_cpp(item) for item in value["transcription"]]
        elif not settings.has_first_rules and _all_have_field(value.get("chunks"), "timestamp", list):
            # A diarised transcript has its chunks a second time, with their speakers.
            has_speakers = _all_have_field(value.get("speakers"), "timestamp", list)
            segments = [_with_start_and_end(chunk) for chunk in value["speakers" if has_speakers else "chunks"]]
    elif not settings.has_first_rules and not settings.text and _is_list_of_segments(value):
        segments = [_with_start_and_end(item) for item in value]

    field_types = {"text": str, "start": int | float, "end": int | float}
    if not all(_all_have_field(segments, name, kind) for name, kind in field_types.items()):
        return None

    turns = []
    for segment in segments:
        speaker = segment.get("speaker")
        speaker_name = None if speaker is None else str(speaker)
        turns.append(Turn(segment["text"], speaker_name, segment["start"], segment["end"]))
    return turns


def _is_list_of_segments(value: Any) -> bool:
    """Tell a bare list of segments from a table's rows: they have no other fields, and their times run forward."""
    if not _all_have_field(value, "text", str) or not all(item.keys() <= _SEGMENT_FIELDS for item in value):
        return False
    segments = [_with_start_and_end(item) for item in value]
    if not _all_have_field(segments, "start", int | float):
        return False
    starts = [segment["start"] for segment in segments]
    return starts == sorted(starts) and (len(starts) == 1 or starts[0] < starts[-1])


def _with_start_and_end(item: dict[str, Any]) -> dict[str, Any]:
    """Return a segment in Whisper's own layout, from Hugging Face's `timestamp` pair or from a `duration`."""
    match item:
        case {"timestamp": [start, end]}:
            # The last chunk has no end if the recording stops in mid-word.
            return item | {"start": start, "end": start if end is None else end}
        case {"start": int() | float() as start, "duration": int() | float() as duration}:
            return {"end": round(start + duration, 3)} | item
    return item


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
