from hypothesis import given
from hypothesis import strategies as st

from topicflow.readers.document import InputSettings
from topicflow.readers.sources import read_documents

# Phrases that could be mistaken for a cue's number, a tag or the end of a sentence.
PHRASES = st.sampled_from(["so", "Well.", "2025", "is it?", "a < b", "Dr. No"])
CUE_TEXTS = st.lists(PHRASES, min_size=1, max_size=3).map(" ".join)


def as_webvtt(cue_texts):
    content = "WEBVTT\n\n"
    for second, text in enumerate(cue_texts):
        content += f"00:{second:02}.000 --> 00:{second + 1:02}.000\n{text}\n\n"
    return content


def as_srt(cue_texts):
    content = ""
    for second, text in enumerate(cue_texts):
        content += f"{second}\n00:00:{second:02},000 --> 00:00:{second:02},900\n{text}\n\n"
    return content


def test_rolling_repeats_are_removed(read_one):
    document = read_one("a.vtt", as_webvtt(["one", "one\ntwo", "two\nthree"]))
    assert document.text == "one two three"


def test_spoken_repeats_are_kept(read_one):
    document = read_one("a.vtt", as_webvtt(["No.", "No.", "No."]))
    assert document.text == "No.\nNo.\nNo."


@given(st.lists(CUE_TEXTS, min_size=1, max_size=8))
def test_no_word_is_lost_or_added(tmp_path_factory, cue_texts):
    path = tmp_path_factory.getbasetemp() / "words.srt"
    path.write_bytes(as_srt(cue_texts).encode())
    (document,) = read_documents(path, InputSettings())
    assert document.text.split() == " ".join(cue_texts).split()
