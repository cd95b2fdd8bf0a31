from hypothesis import given
from hypothesis import strategies as st

from topicflow.text.analyzer import has_words
from topicflow.text.cleaning.cleaner import Cleaner
from topicflow.text.cleaning.settings import CleanSettings
from topicflow.text.cleaning.spans import CleanText, Span, without_overlaps

FRAGMENTS = [
    "<p>",
    "</p>",
    "<br>",
    "&amp;",
    "&nbsp;",
    "\n",
    "\r\n",
    " ",
    "> ",
    "Hi,",
    "Thanks,",
    "**",
    "```",
    "word",
    "Ann",
]
FRAGMENTS += ["a@b.co", "0207 946 0123", "https://x.org", "From: ", "-- ", "<!--", "-->", "。", "名前", ":", "."]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)
CLEANER = Cleaner(CleanSettings(), ["word word", "ann"])


def test_overlapping_spans_share_no_character():
    spans = without_overlaps([Span(4, 9, "links"), Span(0, 6, "quotes"), Span(1, 2, "html")])
    assert spans == [Span(0, 6, "quotes"), Span(6, 9, "links")]


def test_a_gap_keeps_its_widest_break_and_none_at_the_ends():
    text = "xx one xx\n\nxx two xx three xx "
    spans = [Span(start, start + 2, "html") for start in range(len(text)) if text.startswith("xx", start)]
    assert CleanText(text, spans).text == "one\n\ntwo three"


@given(TEXTS)
def test_words_are_always_left_and_map_back_to_their_places(text):
    clean = CLEANER.clean_text(text)
    assert has_words(clean.text) == has_words(text)
    letters = [offset for offset, character in enumerate(clean.text) if character.isalnum()]
    assert [text[offset] for offset in clean.stored_offsets(letters)] == [clean.text[offset] for offset in letters]


@given(TEXTS, st.lists(st.integers(0, 100)))
def test_pieces_add_up_to_the_clean_text(text, cuts):
    clean = CLEANER.clean_text(text)
    starts = sorted({0, *(cut for cut in cuts if cut < len(text))})
    assert "".join(clean.pieces(starts)) == clean.text
