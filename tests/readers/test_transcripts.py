import json

import pytest

TEAMS_VTT = """WEBVTT

NOTE a
remark

id-1
0:0:1.0 --> 0:0:3.0
<v Ann Lee>Sales &amp; costs</v>

00:03.000 --> 00:05.000 align:start
<v Ann Lee><i>rose.</i> Why?

id-3
01:00.000 --> 01:02.500
<v Bo>Rent.
"""

# The first cue lacks its blank line, and the second has one too many.
ZOOM_SRT = """1
00:00:01,000 --> 00:00:03,000
Ann Lee: Sales & costs
2
00:00:03.000 --> 00:00:05,000
Ann Lee: rose.

Why?

3
00:01:00,000 --> 00:01:02,500
>> Bo: Rent.
"""

WHISPER_OUTPUT = {
    "text": "All of it",
    "segments": [
        {"start": 1, "end": 3, "text": " Sales & costs", "speaker": "Ann Lee"},
        {"start": 3, "end": 5, "text": " rose. Why?", "speaker": "Ann Lee"},
        {"start": 60, "end": 62.5, "text": " Rent.", "speaker": "Bo"},
    ],
}

SAVED_AS = {"teams.vtt": TEAMS_VTT, "zoom.srt": ZOOM_SRT, "whisper.json": json.dumps(WHISPER_OUTPUT)}


@pytest.mark.parametrize("name", SAVED_AS)
def test_cues_become_sentences_with_speakers_and_times(read_one, name):
    document = read_one(name, SAVED_AS[name])
    assert document.id == name
    assert document.text == "Sales & costs rose.\nWhy?\nRent."
    assert document.speakers == ["Ann Lee", "Ann Lee", "Bo"]
    assert document.start_seconds == [1, 3, 60]
    assert document.end_seconds == [5, 5, 62.5]


@pytest.mark.download
@pytest.mark.slow
def test_times_and_speakers_reach_a_projects_segments(project, save):
    project.refresh(save("zoom.srt", ZOOM_SRT))
    segment = project.segments.iloc[-1]
    assert segment.speakers == ["Ann Lee", "Bo"]
    assert segment.start_seconds == 1
    assert segment.end_seconds == 62.5


def test_an_abbreviation_ends_no_sentence_within_a_cue_or_between_two(read_one):
    cues = ["See Fig. 3 of the U.S. Senate paper by Prof.", "Lee. It is 5.", "Take plan B.", "Really."]
    srt = "".join(f"00:00:0{second},000 --> 00:00:0{second},900\n{text}\n\n" for second, text in enumerate(cues))
    assert read_one("a.srt", srt).text.splitlines() == [
        "See Fig. 3 of the U.S. Senate paper by Prof. Lee.",
        "It is 5.",
        "Take plan B.",
        "Really.",
    ]
