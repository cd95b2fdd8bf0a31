"""A segmenter's training data: reading corpora, finding their boundaries, and holding documents out."""

import math
import random
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from topicflow.config import Config
from topicflow.embed.encoder import SentenceEncoder
from topicflow.errors import InputError
from topicflow.hashing import text_key
from topicflow.notices import notify
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.factories import choose_encoder, choose_languages, make_analyzer
from topicflow.readers.document import Document
from topicflow.readers.finding import as_paths
from topicflow.readers.sources import read_documents
from topicflow.segmenters.training.assembly import Labelled, spliced
from topicflow.segmenters.training.labelled import as_one_section, embedded, with_known_boundaries
from topicflow.text.analyzer import Analyzer, has_words

# Fewer documents than this give too little variety, whether they are spliced or picked from a larger corpus.
_MIN_DOCUMENTS = 10

# Even a few documents with boundaries stand for their corpus if they are at least one in this many.
_MAX_DOCUMENTS_PER_LABELLED = 5

# Bounds the time and memory that a large corpus without boundaries takes.
_MAX_SPLICED_DOCUMENTS = 500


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

    training: list[Labelled]
    held_out: list[Labelled]


def read_corpora(data: Any, config: Config) -> tuple[list[Corpus], SentenceEncoder]:
    """Read the corpora and find their boundaries. Return them with the encoder that suits their language."""
    corpora = group_into_corpora(data, config)
    texts = [document.text for corpus in corpora for document in corpus.documents]
    languages = choose_languages(config, texts)
    analyzer = make_analyzer(config, languages)
    corpora = [_with_boundaries(corpus, analyzer) for corpus in corpora]
    return corpora, choose_encoder(config.embed, languages)


def split_corpus(corpus: Corpus, encoder: SentenceEncoder, config: Config, progress: Progress) -> CorpusSplit:
    """Embed a corpus, and hold some documents out. Hashes choose them, so their order does not matter."""
    documents = sorted(corpus.documents, key=lambda document: text_key(document.text))
    n_characters = sum(len(document.text) for document in documents)
    with progress.stage("Embedding", n_characters) as advance:
        examples = embedded(documents, encoder, advance)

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


def _with_boundaries(corpus: Corpus, analyzer: Analyzer) -> Corpus:
    """Keep the documents that have boundaries or headings. If too few do, mark the whole corpus for splicing."""
    documents = [document for document in corpus.documents if has_words(document.text)]
    labelled = with_known_boundaries(documents, analyzer)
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
    sections = [as_one_section(document, analyzer) for document in documents]
    return replace(corpus, documents=sections, labelled=False)


def _splice(documents: list[Labelled], rng: random.Random) -> list[Labelled]:
    """Make documents with known boundaries by joining passages of different ones."""
    count = min(len(documents), _MAX_SPLICED_DOCUMENTS)
    return spliced([document.units for document in documents], count, rng)
