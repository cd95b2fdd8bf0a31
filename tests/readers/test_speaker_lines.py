def test_speaker_lines_are_a_transcript(read_one):
    document = read_one("a.txt", "[00:05] Ann: Hello.\n[00:09] Bo: Hi,\nall.\n[01:00] Ann: Go.\n[01:02] Bo: Yes.")
    assert document.text == "Hello.\nHi, all.\nGo.\nYes."
    assert document.speakers == ["Ann", "Bo", "Ann", "Bo"]
    assert document.start_seconds == [5, 9, 60, 62]


def test_a_form_is_not_a_transcript(read_one):
    form = "From: Ann\nTo: Bo\nSubject: Rent\nNote: due"
    assert read_one("a.txt", form).text == form
