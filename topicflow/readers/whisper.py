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
    """Return a turn for each segment of a parsed Whisper transcript, or None if the value is some other JSON.

    Most segments must have their text and times. An aligner leaves out some times.
    """
    segments = _segments(value, settings)
    if not isinstance(segments, list) or not segments or not all(isinstance(item, dict) for item in segments):
        return None
    segments = [_with_start_and_end(segment) for segment in segments]
    if sum(map(_is_whole, segments)) < len(segments) / 2:
        return None

    turns = []
    for segment in segments:
        speaker = segment.get("speaker")
        speaker_name = None if speaker is None else str(speaker)
        turns.append(Turn(str(segment.get("text") or ""), speaker_name, segment["start"], segment["end"]))
    return turns


def _segments(value: Any, settings: InputSettings) -> Any:
    """Return the part of a JSON value where a recogniser would have put its segments, if there is one."""
    if not isinstance(value, dict):
        return value if not settings.text and _is_list_of_segments(value) else None
    if _all_have_field(value.get("transcription"), "offsets", dict):
        return [_from_whisper_cpp(item) for item in value["transcription"]]
    # A diarised transcript has Hugging Face's chunks a second time, with their speakers.
    for name in ("speakers", "chunks"):
        if _all_have_field(value.get(name), "timestamp", list):
            return value[name]
    return value.get("segments")


def _is_whole(segment: dict[str, Any]) -> bool:
    has_times = all(isinstance(segment.get(name), int | float) for name in ("start", "end"))
    return has_times and isinstance(segment.get("text"), str)


def _is_list_of_segments(value: Any) -> bool:
    """Tell a bare list of segments from a table's rows: they have no other fields, and their times run forward."""
    if not _all_have_field(value, "text", str) or not all(item.keys() <= _SEGMENT_FIELDS for item in value):
        return False
    segments = [_with_start_and_end(item) for item in value]
    starts = [segment["start"] for segment in segments if segment["start"] is not None]
    return starts == sorted(starts) and (len(starts) < 2 or starts[0] < starts[-1])


def _with_start_and_end(segment: dict[str, Any]) -> dict[str, Any]:
    """Return a segment with a `start` and an `end` that are seconds or None, from a `timestamp` or `duration` too."""
    start = _seconds(segment.get("start"))
    end = _seconds(segment.get("end"))
    duration = _seconds(segment.get("duration"))
    match segment.get("timestamp"):
        case [first, last]:
            start = _seconds(first)
            # The last chunk has no end if the recording stops in mid-word.
            end = start if last is None else _seconds(last)
    if end is None and start is not None and duration is not None:
        end = round(start + duration, 3)
    return segment | {"start": start, "end": end}


def _seconds(value: Any) -> float | None:
    """Return a number, or one that was saved as text, as a float, and None for anything else."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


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
