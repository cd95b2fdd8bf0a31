import pytest

from topicflow.describe.phrases.word_classes import tokens
from topicflow.text.analyzer import Analyzer
from topicflow.text.cleaning.markup import html_spans
from topicflow.text.cleaning.spans import without_overlaps


@pytest.mark.parametrize("tag", ['<span class="note">', "&lt;span class=note&gt;", f'<span style="{"note:0;" * 60}">'])
def test_cleaning_words_and_names_all_know_the_same_tags(tag):
    text = f"{tag}late parcel</span>"
    assert [text[span.start : span.end] for span in without_overlaps(html_spans(text))] == [tag, "</span>"]
    assert [word for word in Analyzer(["en"]).analyze(text).words if word] == ["late", "parcel"]
    assert [token for token in tokens(text) if token != ";"] == ["late", "parcel"]


def test_a_long_comparison_is_no_tag():
    text = "speed <a limit " + "and other words " * 30 + "> zero"
    assert "limit" in Analyzer(["en"]).analyze(text).words
