import pytest

SAID = ["It leaks.", "It leaks.", "Call the plumber."]


def srt(lines):
    return "".join(f"{i + 1}\n00:00:{i:02},000 --> 00:00:{i + 1:02},000\n{line}\n\n" for i, line in enumerate(lines))


@pytest.mark.parametrize("mark", ["<u>{}</u>", '<font color="#00ff00">{}</font>', "{{\\b1}}{}{{\\b0}}"])
@pytest.mark.parametrize("has_pauses", [False, True])
def test_a_sentence_shown_once_for_each_word_is_read_once(read_one, mark, has_pauses):
    lines = []
    for sentence in SAID:
        for word in sentence.split():
            lines.append("[SPEAKER_00]: " + sentence.replace(word, mark.format(word)))
            if has_pauses:
                lines.append("[SPEAKER_00]: " + sentence)
    document = read_one("a.srt", srt(lines))
    assert document.text.splitlines() == SAID
    assert set(document.speakers) == {"SPEAKER_00"}
    assert document.end_seconds[-1] == len(lines)


def test_a_line_that_grows_word_by_word_is_read_once(read_one):
    document = read_one("a.srt", srt(["It", "It leaks.", "Call", "Call the", "Call the plumber."]))
    assert document.text == "It leaks.\nCall the plumber."
    assert document.start_seconds == [0, 2]


def test_the_same_words_from_two_voices_or_said_twice_are_kept(read_one):
    assert read_one("a.vtt", "WEBVTT\n\n" + srt(["<v Ann>Yes.", "<v Bo>Yes."])).speakers == ["Ann", "Bo"]
    assert read_one("a.srt", srt(["No.", "No.", "<i>Go.</i>", "<i>Go.</i>"])).text == "No.\nNo.\nGo.\nGo."


def test_free_form_names_are_speakers_and_a_clause_is_not(read_one):
    names = ["john smith", "Bo Chen | Acme Widgets", "Ann's iPhone (2)", "john smith"]
    lines = [f"{name}: Hello." for name in names]
    document = read_one("a.srt", srt([*lines, "so the plan is this: We wait."]))
    assert document.speakers == [*names, "john smith"]
    assert document.text.endswith("so the plan is this: We wait.")
