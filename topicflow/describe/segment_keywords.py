"""Keywords and a title for each segment of one document, from that document alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from topicflow.describe.keywords import heaviest_keywords
from topicflow.describe.names import heading
from topicflow.describe.terms import Terms
from topicflow.text.stop_words import stop_words
from topicflow.text.vocabulary import build_vocabulary

# A segment is short, and has few terms that are its own.
_N_KEYWORDS = 5
# A title is as long as the longest topic name.
_N_TITLE_TERMS = 3
# Added to every noun score, so that other words can still be keywords.
_NOUN_SMOOTHING = 0.3


class SegmentDescription(NamedTuple):
    """A segment's title and keywords. Both are empty if it has no content word."""

    title: str
    keywords: list[str]


def describe_segments(segments: Sequence[Sequence[str]], languages: list[str]) -> list[SegmentDescription]:
    """Give each segment, a list of words, the keywords that it uses more than the rest of the document does."""
    ignored = stop_words(languages)
    vocabulary = build_vocabulary(segments, ignored, min_documents=1)
    terms = Terms(vocabulary, languages[0])
    counts = vocabulary.count(segments)
    document_counts = np.maximum(np.asarray(counts.sum(axis=0)).ravel(), 1)
    # The vocabulary has stop words if the document has nothing else.
    is_stop_word = [term in ignored for term in vocabulary.terms]
    suitability = np.where(is_stop_word, 0, _NOUN_SMOOTHING + terms.noun_scores)

    descriptions = []
    for row in counts:
        segment_counts = row.toarray().ravel()
        weights = np.log1p(segment_counts) * segment_counts / document_counts * suitability
        if not weights.any():
            descriptions.append(SegmentDescription("", []))
            continue
        keywords = [terms.label(term) for term in heaviest_keywords(weights, segment_counts, terms, _N_KEYWORDS)]
        descriptions.append(SegmentDescription(heading(keywords[:_N_TITLE_TERMS], languages[0]), keywords))
    return descriptions
