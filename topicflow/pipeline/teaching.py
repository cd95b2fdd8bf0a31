"""A project's student: whether it gets one, teaching it on a sample of the corpus, and opening it again."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from topicflow.config import Config
from topicflow.embed.cache import PHRASES, CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.protocol import SHORT_TEXT_TOKENS
from topicflow.embed.student import Student, TokenTable, bags_of_tokens, row_sums, teach
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.factories import make_analyzer, make_cleaner
from topicflow.pipeline.sampling import sample_texts
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import ResolvedSettings
from topicflow.store.paths import with_edition
from topicflow.support.files import fingerprint, text_key
from topicflow.support.progress import Progress
from topicflow.text.analyzer import has_words
from topicflow.text.sentences import pieces

# Part of the table's name. Raise it when the same sample would give another table.
_VERSION = 1

# The tokens that the transformer reads to teach. Half as many cost about 0.03 of the cosine with its vectors.
TAUGHT_TOKENS = 120_000

# Teaching costs a third more than that reading, so a student saves time from this many times as much text.
_BREAK_EVEN = 1.5

# The sample is drawn from at least this many documents, so that it has every large subject,
_FEWEST_DOCUMENTS = 400
# and from enough of them to hold this many characters for each taught token, which is about twice what it takes.
_CHARACTERS_PER_TAUGHT_TOKEN = 8

# No more texts than this can fit the budget, since the shortest have about four tokens.
_MOST_TEXTS = TAUGHT_TOKENS // 4
# A run-on sentence is cut to this many characters, so that it cannot use the budget up.
_LONGEST_TEXT = 2_000

# The start of a text tells how many tokens it has for its length.
_MEASURED_CHARACTERS = 4_000


def saves_time(teacher: SentenceEncoder, sample: Sequence[str], n_texts: int) -> bool:
    """Tell from a sample of a corpus's `n_texts` whether its long ones are more to read than teaching takes."""
    starts = [text[:_MEASURED_CHARACTERS] for text in sample]
    times_as_long = np.array([len(text) / max(len(start), 1) for text, start in zip(sample, starts, strict=True)])
    tokens = row_sums(bags_of_tokens(teacher, starts)) * times_as_long
    return tokens[tokens > SHORT_TEXT_TOKENS].sum() * n_texts > _BREAK_EVEN * TAUGHT_TOKENS * len(sample)


def store_student(
    corpus: Corpus, config: Config, resolved: ResolvedSettings, teacher: SentenceEncoder, progress: Progress
) -> str | None:
    """Teach a student on a sample, unless that has been done. Return its table's name, or None if no text has words."""
    whole, sentences = _candidates(corpus, config, resolved, teacher)
    if config.embed.student == "all":
        texts = _within_budget(teacher, [*whole, *sentences])
    else:
        # The transformer reads the short texts in any case, so they teach for nothing.
        texts = [*_within_budget(teacher, sentences), *_within_budget(teacher, whole)]
    if not texts:
        return None
    name = f"models/student-{fingerprint(_VERSION, teacher.identity, texts)}.safetensors"
    if not corpus.folder.has(name):
        # On a machine's first run, this comes first so as to share one loading of the model with its export.
        _ = teacher.input_embeddings
        with progress.stage("Teaching a student", sum(map(len, texts))) as advance:
            vectors = CachedEncoder(teacher, PHRASES).encode(texts, advance)
            table = teach(teacher, bags_of_tokens(teacher, texts), vectors)
        with corpus.folder.storing(name) as scratch:
            table.save(scratch)
    return name


def project_student(
    folder: ProjectFolder, config: Config, resolved: ResolvedSettings, teacher: SentenceEncoder | None
) -> Student | None:
    """Return the student that a project was fitted with, if it has one."""
    if not (teacher and resolved.student):
        return None
    reads_all = config.embed.student == "all"
    # Erasing gives the table a new edition, and changes no remaining text's vector.
    identity = fingerprint(with_edition(resolved.student, ""), reads_all)
    return Student(teacher, TokenTable.load(folder.verified(resolved.student)), identity, reads_all)


def _candidates(
    corpus: Corpus, config: Config, resolved: ResolvedSettings, teacher: SentenceEncoder
) -> tuple[list[str], list[str]]:
    """Return the clean texts of a sample that are short, and the sentences of the others."""
    cleaner = make_cleaner(corpus.folder, config, resolved)
    n_characters = max(1, sum(shard.characters for shard in corpus.shards))
    enough = _CHARACTERS_PER_TAUGHT_TOKEN * TAUGHT_TOKENS * corpus.n_rows // n_characters
    texts = [cleaner.clean_text(text).text for text in sample_texts(corpus, max(enough, _FEWEST_DOCUMENTS))]
    fits = row_sums(bags_of_tokens(teacher, texts)) <= SHORT_TEXT_TOKENS
    analyzer = make_analyzer(config, resolved.languages)
    whole = [text for text, is_short in zip(texts, fits, strict=True) if is_short]
    cut = (pieces(text, analyzer.sentence_starts(text)) for text, short in zip(texts, fits, strict=True) if not short)
    return whole, list(chain.from_iterable(cut))


def _within_budget(teacher: SentenceEncoder, texts: list[str]) -> list[str]:
    """Return as many distinct texts as hold `TAUGHT_TOKENS`, chosen by their hashes, so that row order is no matter."""
    distinct = sorted({text.strip()[:_LONGEST_TEXT] for text in texts}, key=text_key)[:_MOST_TEXTS]
    distinct = list(filter(has_words, distinct))
    # A start token and an end token are read with each.
    lengths = row_sums(bags_of_tokens(teacher, distinct)) + 2
    return distinct[: np.cumsum(lengths).searchsorted(TAUGHT_TOKENS, "right")]
