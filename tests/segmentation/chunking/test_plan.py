"""Chunks from given topic cuts, with words for tokens and no encoder."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicflow.readers.document import Document
from topicflow.segmentation.chunking.context import with_context
from topicflow.segmentation.chunking.plan import Plan
from topicflow.segmentation.chunking.sizes import Sizes, make_counter
from topicflow.segmentation.methods.protocol import Cuts, Units
from topicflow.text.analyzer import Analyzer

ANALYZER = Analyzer()
SENTENCE = "The parcel came late today. "
FENCE = "```\n# Step one. Then two.\n\nsend(batch)\n```\n\n"
HEADER = "| Plan | Price |\n|---|---|"
ROW = "| Small one. Cheap. | 5 |\n"
ITEM = "- Pack it. Then ship it.\n"


def chunked(text, *, topics=(), count=None, tokenizer=str.split, **sizes):
    """Return the text and the record of each chunk. `topics` are the units at which a method would have cut."""
    counter = make_counter(tokenizer)
    plan = Plan(Document("", text), ANALYZER.analyze(text).sentence_starts, Sizes(**sizes), counter, count=count)
    texts = plan.texts()
    units = Units(texts, np.ones((len(texts), 2)), counter.count(texts))
    boundaries = [boundary for boundary in topics if boundary < len(texts)]
    chunks = plan.chunks(plan.cutter(units).cut(Cuts(boundaries, [0.5] * len(boundaries)), count))
    return [text[chunk.start : chunk.end] for chunk in chunks], chunks


def test_a_heading_starts_a_chunk_and_no_topic_cut_spoils_a_block():
    sections = ["\n# Shop\n\n## Sending\n\n" + FENCE, f"## Prices\n\n{HEADER}\n{ROW}{ROW}\n", "# Packing\n" + ITEM]
    texts, chunks = chunked("".join(sections), topics=range(1, 30))
    assert texts == sections
    assert [chunk.headings for chunk in chunks] == [["Shop", "Sending"], ["Shop", "Prices"], ["Packing"]]
    assert [chunk.confidence for chunk in chunks] == [None, 1, 1]


def test_a_split_table_has_its_header_in_each_later_context():
    texts, chunks = chunked(f"# Prices\n\n{HEADER}\n{ROW * 12}", max_tokens=30)
    assert texts[0].startswith(f"# Prices\n\n{HEADER}\n{ROW}")
    assert {chunk.context for chunk in chunks[1:]} == {f"Prices\n{HEADER}"}
    assert all(text.replace(ROW, "") == "" for text in texts[1:])


@pytest.mark.parametrize(("overlap", "repeated"), [(8, f"\n{ROW.strip()}"), (5, "")])
def test_an_overlap_in_a_table_is_whole_rows(overlap, repeated):
    _, chunks = chunked(f"{HEADER}\n{ROW * 12}", max_tokens=40, overlap=overlap)
    assert chunks[-1].context == HEADER + repeated


def test_a_block_that_just_fits_stays_whole_and_loses_its_outer_headings():
    texts, chunks = chunked(f"# Shop\n## Sending\n{SENTENCE}\n\n{FENCE}", max_tokens=9)
    assert (texts[-1], chunks[-1].context) == (FENCE, "Sending")


def test_code_that_does_not_fit_is_cut_between_lines():
    texts, _ = chunked("```\n" + "send(it). Then wait\n" * 20 + "```\n", max_tokens=12)
    assert all(text.endswith("\n") and "send" in text for text in texts)


def test_a_long_section_is_divided_evenly_between_paragraphs():
    paragraph = SENTENCE * 4 + "\n\n"
    assert chunked(paragraph * 5, max_tokens=35)[0] == [paragraph] * 5
    assert chunked(paragraph * 5, max_tokens=100)[0] == [paragraph * 5]


def test_a_least_size_joins_short_sections_and_keeps_the_outer_headings():
    sections = [f"{marks} Part\n{SENTENCE}\n" for marks in ("#", "##", "#", "##", "##")]
    assert chunked("".join(sections), min_tokens=10)[0] == ["".join(sections[:2]), "".join(sections[2:])]
    assert chunked("".join(sections), count=2)[0] == ["".join(sections[:2]), "".join(sections[2:])]


@pytest.mark.parametrize(("overlap", "repeated"), [(12, (SENTENCE * 2).strip()), (3, "came late today.")])
def test_an_overlap_is_whole_sentences_where_they_fit_and_stops_at_a_heading(overlap, repeated):
    _, chunks = chunked(f"# A\n{SENTENCE * 6}\n# B\n{SENTENCE}", topics=[4], overlap=overlap)
    assert [chunk.context for chunk in chunks] == ["A", f"A\n{repeated}", "B"]


@pytest.mark.parametrize("sizes", [{}, {"max_tokens": 4}, {"count": 4}])
def test_no_chunk_is_white_space_alone(sizes):
    blank = " \n" * 1500
    texts, _ = chunked(blank + SENTENCE + blank + SENTENCE + blank, topics=range(1, 99), **sizes)
    assert all(text.strip() for text in texts)


def joined_text_counts_more(text):
    return len(text.split()) + text.count(". T")


@given(
    parts=st.lists(st.sampled_from([SENTENCE, FENCE, ITEM, ROW, f"\n\n{HEADER}\n", "\n## A b\n", "\r\n", "  ", "字"])),
    topics=st.sets(st.integers(1, 20)),
    max_tokens=st.integers(2, 60),
    overlap_share=st.sampled_from([0, 0.2, 0.5, 1.5]),
    count=st.sampled_from([None, 3]),
    tokenizer=st.sampled_from([str.split, len, joined_text_counts_more]),
)
def test_chunks_cover_any_text_within_the_ceiling(parts, topics, max_tokens, overlap_share, count, tokenizer):
    text = "".join(parts)
    sizes = {"max_tokens": max_tokens, "overlap": int(overlap_share * max_tokens), "min_tokens": max_tokens // 3}
    texts, chunks = chunked(text, topics=sorted(topics), count=count, tokenizer=tokenizer, **sizes)
    assert "".join(texts) == text
    assert all(before.start < before.end == after.start for before, after in pairwise(chunks))
    embedded = [with_context(chunk.context, text) for chunk, text in zip(chunks, texts, strict=True)]
    assert (make_counter(tokenizer).count(embedded) <= max_tokens).all()
