"""Documents as the sentences that a tagger reads, made in the same way for training and for tagging."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.protocol import Advance
from topicflow.readers.document import Document
from topicflow.tagging.tagger import Sentences
from topicflow.text.analyzer import Analyzer
from topicflow.text.sentences import pieces
from topicflow.text.stems import stemmer
from topicflow.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class SentenceTable:
    """The sentences of several documents, in order. Each list has one item for each sentence.

    Attributes:
        document_indices: The position of the sentence's document.
        starts: Its character offset in that document.
        texts: Its text, with the space that follows it.
        stems: The stems of its words.
    """

    document_indices: list[int]
    starts: list[int]
    texts: list[str]
    stems: list[list[str]]


def split_into_sentences(documents: Sequence[Document], analyzer: Analyzer) -> SentenceTable:
    """Split documents into sentences, or into their given units, and stem the words."""
    stem = stemmer(analyzer.languages[0])
    table = SentenceTable(document_indices=[], starts=[], texts=[], stems=[])
    for index, document in enumerate(documents):
        analysis = analyzer.analyze(document.text)
        starts = document.unit_starts or analysis.sentence_starts
        stems = [stem(word.lower()) for word in analysis.words]
        first_words = [bisect_left(analysis.offsets, start) for start in starts]
        table.document_indices.extend([index] * len(starts))
        table.starts.extend(starts)
        table.texts.extend(pieces(document.text, starts))
        table.stems.extend(stems[first:end] for first, end in pairwise([*first_words, len(stems)]))
    return table


def sentence_features(
    sentences: SentenceTable, vocabulary: Vocabulary, encoder: SentenceEncoder, advance: Advance
) -> Sentences:
    """Return a tagger's input: term counts (sentences, terms) and embeddings (sentences, dimensions)."""
    vectors = CachedEncoder(encoder).encode(sentences.texts, advance)
    counts = vocabulary.count(sentences.stems)
    return Sentences(np.array(sentences.document_indices), counts, vectors)
