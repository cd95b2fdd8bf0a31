"""A segmenter's training data: reading corpora, labelling and embedding them, and holding documents out.

True boundaries come from the records' `boundaries`; or else from Markdown headings, which are then taken out; or else
from splicing passages of different documents.
"""

import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from topicflow.config import Config
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.protocol import Advance, TokenAwareEncoder
from topicflow.errors import InputError
from topicflow.pipeline.factories import choose_encoder, choose_languages, make_analyzer
from topicflow.readers.document import Document
from topicflow.readers.finding import as_paths
from topicflow.readers.labels import listed_paragraphs, true_boundaries
from topicflow.readers.sources import read_documents
from topicflow.segmentation.methods.protocol import Units
from topicflow.segmentation.training.assembly import LabelledDocument, splice_documents
from topicflow.support.files import text_key
from topicflow.support.notices import notify
from topicflow.support.progress import Progress
from topicflow.text.analyzer import Analyzer, has_words
from topicflow.text.sentences import pieces

# Fewer documents than this give too little variety, whether they are spliced or picked from a larger corpus.
_MIN_DOCUMENTS = 10

# Even a few documents with boundaries stand for their corpus if they are at least one in this many.
_MAX_DOCUMENTS_PER_LABELLED = 5

# Bounds the time and memory that a large corpus without boundaries takes.
_MAX_SPLICED_DOCUMENTS = 500

# A heading's line. The number of `#` marks is its level.
_HEADING = re.compile(r"^(#{1,6}) .*$", re.MULTILINE)

# A block of code, in which `#` starts a comment and not a heading.
_CODE_FENCE = re.compile(r"^(```|~~~).*?^\1", re.MULTILINE | re.DOTALL)

# Stands in for each main heading until the text is split. Prose has no use for this character.
_SECTION_MARK = "\0"

# A shorter section has too little text to show a topic of its own.
_MIN_SECTION_SENTENCES = 3

# A sentence with fewer letters is likely a caption or a menu entry. They are counted in UTF-8 bytes, since a
# Chinese character says more than a Latin letter.
_MIN_LETTER_BYTES = 25

# A sentence with a smaller share of letters is likely code or a table.
_MIN_SHARE_OF_LETTERS = 0.6

# What a sentence of prose ends with.
_FINAL_PUNCTUATION = tuple(".!?:。！？")

# What may come after that.
_CLOSING_MARKS = "\"')”」"


@dataclass(frozen=True)
class Corpus:
    """The documents of one input, which are weighted and scored together.

    Attributes:
        name: What the scores and messages call it.
        documents: Its documents.
        repeats: How often it was listed, which is its weight in training.
        labelled: Whether its boundaries are known. If not, examples are made by splicing its documents.
    """

    name: str
    documents: list[Document]
    repeats: int
    labelled: bool = True


class CorpusSplit(NamedTuple):
    """A corpus's embedded documents: those to train on, and those held out for scoring."""

    training: list[LabelledDocument]
    held_out: list[LabelledDocument]


def read_corpora(data: Any, config: Config) -> tuple[list[Corpus], SentenceEncoder]:
    """Read the corpora and find their boundaries. Return them with the encoder that suits their language."""
    corpora = group_into_corpora(data, config)
    texts = [document.text for corpus in corpora for document in corpus.documents]
    languages = choose_languages(config, texts)
    analyzer = make_analyzer(config, languages)
    corpora = [_with_boundaries(corpus, analyzer) for corpus in corpora]
    return corpora, choose_encoder(config.embed, languages)


def group_into_corpora(data: Any, config: Config) -> list[Corpus]:
    """Read each folder or file of records as a corpus. Files of one document each make one corpus together."""
    repeats_by_path = Counter(as_paths(data) or [])
    if not repeats_by_path:
        return [Corpus("input", list(read_documents(data, config.input)), repeats=1)]

    corpora = []
    single_documents = []
    for path, repeats in repeats_by_path.items():
        documents = list(read_documents(path, config.input))
        if len(documents) > 1:
            name = path.name.split(".")[0]
            corpora.append(Corpus(name, documents, repeats))
        else:
            single_documents.extend(documents)
    if single_documents:
        corpora.append(Corpus("files", single_documents, repeats=1))
    return corpora


def split_corpus(corpus: Corpus, encoder: SentenceEncoder, config: Config, progress: Progress) -> CorpusSplit:
    """Embed a corpus, and hold some documents out. Hashes choose them, so their order does not matter."""
    documents = sorted(corpus.documents, key=lambda document: text_key(document.text))
    n_characters = sum(len(document.text) for document in documents)
    with progress.stage("Embedding", n_characters) as advance:
        examples = embed_labelled(documents, encoder, advance)

    n_held_out = min(len(examples) - 1, math.ceil(config.train.holdout * len(examples)))
    training = examples[n_held_out:]
    held_out = examples[:n_held_out]
    if not corpus.labelled:
        rng = random.Random(config.seed)
        training = _splice(training, rng)
        held_out = _splice(held_out, rng)
    if not any(document.boundaries for document in training):
        raise InputError(f"{corpus.name}: no document to train on has a boundary. Add some that do.")
    return CorpusSplit(training, held_out)


def _splice(documents: list[LabelledDocument], rng: random.Random) -> list[LabelledDocument]:
    """Make documents with known boundaries by joining passages of different ones."""
    count = min(len(documents), _MAX_SPLICED_DOCUMENTS)
    return splice_documents([document.units for document in documents], count, rng)


def embed_labelled(
    documents: Sequence[Document], encoder: TokenAwareEncoder, advance: Advance
) -> list[LabelledDocument]:
    """Embed the units of documents whose boundaries are known, and return them ready for training or scoring."""
    # Bad labels are refused before the slow work.
    boundaries = [true_boundaries(document) for document in documents]
    texts = [pieces(document.text, document.unit_starts or [0]) for document in documents]
    all_texts = [text for document_texts in texts for text in document_texts]
    document_starts = np.cumsum([len(document_texts) for document_texts in texts])[:-1]
    vectors = np.split(CachedEncoder(encoder).encode(all_texts, advance), document_starts)
    tokens = np.split(encoder.count_tokens(all_texts), document_starts)

    labelled = []
    for index, document in enumerate(documents):
        units = Units(
            texts=texts[index],
            vectors=vectors[index],
            tokens=tokens[index],
            speakers=document.speakers,
            start_seconds=document.start_seconds,
            encoder=encoder.space,
            paragraph_starts=paragraphs_of(document),
        )
        labelled.append(LabelledDocument(units, boundaries[index], labels=_section_labels(document)))
    return labelled


def paragraphs_of(document: Document) -> list[int] | None:
    """Return the indices of the units that begin a paragraph, if the record lists them."""
    return listed_paragraphs(document.id, document.meta, document.unit_starts, document.unit_starts or [])


def _section_labels(document: Document) -> list[str] | None:
    """Return the record's `segment_labels` as strings, if it has a list of them."""
    labels = document.meta.get("segment_labels")
    if not isinstance(labels, list):
        return None
    return [str(label or "") for label in labels]


def _with_boundaries(corpus: Corpus, analyzer: Analyzer) -> Corpus:
    """Keep the documents that have boundaries or headings. If too few do, mark the whole corpus for splicing."""
    documents = [document for document in corpus.documents if has_words(document.text)]
    labelled = _with_known_boundaries(documents, analyzer)
    are_many = len(labelled) >= _MIN_DOCUMENTS
    are_typical = _MAX_DOCUMENTS_PER_LABELLED * len(labelled) >= len(documents)
    if labelled and (are_many or are_typical):
        n_unused = len(documents) - len(labelled)
        if n_unused > 0:
            notify(f"{corpus.name}: {n_unused} document(s) lack two headed sections, and are not used.")
        return replace(corpus, documents=labelled)

    if len(documents) < _MIN_DOCUMENTS:
        raise InputError(
            f"{corpus.name}: there are no boundaries or headings, and only {len(documents)} document(s). Give records "
            f"with `units` and `boundaries`, documents with headings, or at least {_MIN_DOCUMENTS} documents."
        )
    notify(f"{corpus.name} has no boundaries or headings: training and scoring on passages of its documents, spliced.")
    sections = [_as_one_section(document, analyzer) for document in documents]
    return replace(corpus, documents=sections, labelled=False)


def _with_known_boundaries(documents: Sequence[Document], analyzer: Analyzer) -> list[Document]:
    """Return the documents that can be trained on, each with `boundaries` in its metadata.

    If any record is labelled, those are the records as given. Otherwise they are the documents that headings divide.
    """
    if any("boundaries" in document.meta for document in documents):
        return list(documents)
    labelled = [_label_by_headings(document, analyzer) for document in documents]
    return [document for document in labelled if document is not None]


def _as_one_section(document: Document, analyzer: Analyzer) -> Document:
    """Split a document into units, and label it as having no boundary."""
    starts = document.unit_starts or analyzer.analyze(document.text).sentence_starts
    return replace(document, unit_starts=starts, meta={"boundaries": []})


def _label_by_headings(document: Document, analyzer: Analyzer) -> Document | None:
    """Rewrite a document as its sentences, with boundaries where its headings were. None if it has under 2 sections."""
    sections = sections_by_heading(document.text, analyzer)
    if len(sections) < 2:
        return None
    sentences = [sentence for section in sections for sentence in section]
    line_lengths = [len(sentence) + 1 for sentence in sentences]
    starts = list(accumulate(line_lengths[:-1], initial=0))
    boundaries = list(accumulate(len(section) for section in sections[:-1]))
    return replace(document, text="\n".join(sentences), unit_starts=starts, meta={"boundaries": boundaries})


def sections_by_heading(text: str, analyzer: Analyzer) -> list[list[str]]:
    """Split Markdown at its main headings, and return each section's sentences of prose.

    A section that is too short to have a topic of its own joins the next.
    """
    sections: list[list[str]] = []
    for body in _split_at_main_headings(_CODE_FENCE.sub("", text)):
        sentences = _prose_sentences(body, analyzer)
        if sections and len(sections[-1]) < _MIN_SECTION_SENTENCES:
            sections[-1].extend(sentences)
        else:
            sections.append(sentences)
    return [section for section in sections if len(section) >= _MIN_SECTION_SENTENCES]


def _split_at_main_headings(text: str) -> list[str]:
    """Return the stretches of text between the main headings, with headings of every level removed."""
    levels = sorted(len(marks) for marks in _HEADING.findall(text))
    # The main level is that of the second heading in rank, since the first may be the title.
    main_level = levels[1] if len(levels) > 1 else 0

    def mark_or_remove(heading: re.Match[str]) -> str:
        return _SECTION_MARK if len(heading[1]) <= main_level else ""

    marked = _HEADING.sub(mark_or_remove, text.replace(_SECTION_MARK, ""))
    return marked.split(_SECTION_MARK)


def _prose_sentences(text: str, analyzer: Analyzer) -> list[str]:
    """Return the text's sentences of prose, each on one line."""
    sentences = pieces(text, analyzer.analyze(text).sentence_starts)
    return [" ".join(sentence.split()) for sentence in sentences if _is_prose(sentence)]


def _is_prose(sentence: str) -> bool:
    """Tell a real sentence from a menu entry, a caption or a line of code."""
    if not sentence.rstrip().rstrip(_CLOSING_MARKS).endswith(_FINAL_PUNCTUATION):
        return False
    letter_bytes = sum(len(character.encode()) for character in sentence if character.isalpha())
    return letter_bytes >= max(_MIN_LETTER_BYTES, _MIN_SHARE_OF_LETTERS * len(sentence.strip()))
