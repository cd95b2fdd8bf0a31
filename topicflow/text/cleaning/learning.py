"""Learning a corpus's boilerplate: the sentences that recur in texts which are otherwise unlike.

A sentence that many people write is a topic. It differs from boilerplate in two ways: it is often all that its text
has to say, and the rest of its texts are about one thing.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence, Sized
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topicflow.text.cleaning.boilerplate import Sentence, hidden_sentences, split_sentences
from topicflow.text.cleaning.cleaner import Cleaner
from topicflow.text.cleaning.junk import template
from topicflow.text.cleaning.masking import mask_personal

# This many texts have about ten copies of a line that is in one text of three hundred.
SAMPLE_SIZE = 3_000

# Boilerplate is at a text's ends, so only this many characters of each end are read.
_CHARACTERS_AT_EACH_END = 3_000
# A sentence recurs if it is in this many texts, and in this share of them.
_FEWEST_TEXTS = 5
_LEAST_SHARE = 0.003
# Boilerplate stands beside a message of the writer's own about as often as any text has one. A sentence that does so
# at less than this part of that rate is itself the message.
_LEAST_RATE_AROUND_OWN_MESSAGE = 0.6
# A few people may write the same words. A message is not the writer's own once it is in this share of the texts.
_SHARE_OF_A_STOCK_MESSAGE = 0.02
# A text's message is its rarest sentence. A shorter line is a name, and is the message only if there is nothing else.
_FEWEST_MESSAGE_WORDS = 3
# A sentence this long is stock text: it is not typed twice by chance.
_WORDS_OF_A_STOCK_SENTENCE = 12
# In a text with fewer labels, one may be a tag that names the subject, as in "Billing: wrong amount".
_FEWEST_LABELS_OF_A_FORM = 3
# How much more alike than other texts the rest of a sentence's texts may be, as a cosine of TF-IDF vectors. The
# texts of one form or sender are a little alike, so a footer is allowed most, and a long opening more than a short one.
_SIMILARITY_OF_FOOTER = 0.08
_SIMILARITY_OF_STOCK = 0.03
_SIMILARITY_OF_SHORT_LINE = 0.015
# A short sentence among the writer's own is boilerplate only if its texts are as good as a random sample.
_SIMILARITY_OF_EVERYDAY = 0.002
# Among n random texts, the excess stays below about this number divided by n.
_SIMILARITY_NOISE = 0.3


@dataclass(frozen=True)
class Boilerplate:
    """A learned sentence: its key, one copy as it was written, and the share of the sampled texts that have it."""

    key: str
    text: str
    share: float


@dataclass(frozen=True)
class _Use:
    """One occurrence of a recurring sentence, in one of the sample's texts.

    Attributes:
        text_number: The text's position in the sample.
        sentence: The sentence.
        written: Its words as they stand there.
        is_around_own_message: Whether the text's message is another, rare sentence.
        is_alone: Whether the text has no other sentence.
        is_field: Whether it is a heading or a label of a form.
        follows_message: Whether it comes after the message.
        shares_line_with_own: Whether its line also has a sentence that does not recur.
    """

    text_number: int
    sentence: Sentence
    written: str
    is_around_own_message: bool
    is_alone: bool
    is_field: bool
    follows_message: bool
    shares_line_with_own: bool


def learn_boilerplate(texts: Sequence[str], cleaner: Cleaner, keep: Sequence[str] = ()) -> list[Boilerplate]:
    """Find the boilerplate of some distinct texts, commonest first. No sentence with a phrase of `keep` is taken."""
    if "boilerplate" not in cleaner.kinds:
        return []
    documents = _distinct_documents(texts, cleaner)
    counts = Counter(key for sentences in documents.values() for key in {sentence.key for sentence in sentences})
    fewest = max(_FEWEST_TEXTS, _LEAST_SHARE * len(documents))
    kept_phrases = [f" {template(phrase)} " for phrase in keep]

    has_own_message = np.array(
        [counts[_message(sentences, counts).key] < _stock_count(documents) for sentences in documents.values()]
    )

    candidates = {}
    for key, uses in _recurring_sentences(documents, counts, fewest).items():
        is_kept = any(phrase in f" {template(use.written)} " for phrase in kept_phrases for use in uses)
        if not is_kept and not _is_message(uses, has_own_message.mean()):
            candidates[key] = uses
    if not candidates:
        return []

    # What is left of each text without the candidates.
    remainders = [" ".join(it.key for it in sentences if it.key not in candidates) for sentences in documents.values()]
    vectors = _tfidf(remainders)
    # The texts with a stock message would be alike whatever was around it, so only the others are compared.
    total = np.asarray(vectors[has_own_message].sum(axis=0)).ravel()
    learned = []
    for key, uses in candidates.items():
        around_own = [use for use in uses if use.is_around_own_message]
        members = vectors[[use.text_number for use in around_own]]
        is_unlike = _excess_similarity(members, total, has_own_message.sum()) <= _allowed_similarity(around_own)
        if is_unlike and not _is_subject_tag(uses, remainders):
            commonest = Counter(use.written for use in uses).most_common(1)[0][0]
            learned.append(Boilerplate(key, mask_personal(commonest), len(uses) / len(documents)))
    learned = _without_lone_fragments(learned, list(documents.values()), fewest)
    return sorted(learned, key=lambda line: (-line.share, line.key))


def _without_lone_fragments(
    learned: list[Boilerplate], documents: list[list[Sentence]], fewest: float
) -> list[Boilerplate]:
    """Drop the sentences that would hardly ever be hidden, since they are short and stand among a writer's own."""
    keys = {line.key for line in learned}
    counts = Counter(sentence.key for sentences in documents for sentence in hidden_sentences(sentences, keys))
    return [line for line in learned if counts[line.key] >= fewest]


def _distinct_documents(texts: Sequence[str], cleaner: Cleaner) -> dict[str, list[Sentence]]:
    """Return the sentences of each text, without what the fixed rules hide. Copies of one notice count once."""
    documents = {}
    seen = set()
    for text in texts:
        if len(text) > 2 * _CHARACTERS_AT_EACH_END:
            text = f"{text[:_CHARACTERS_AT_EACH_END]}\n\n{text[-_CHARACTERS_AT_EACH_END:]}"
        blanked = cleaner.blanked(text)
        sentences = split_sentences(blanked, text)
        keys = tuple(sentence.key for sentence in sentences)
        if keys and keys not in seen:
            seen.add(keys)
            documents[blanked] = sentences
    return documents


def _recurring_sentences(
    documents: dict[str, list[Sentence]], counts: Counter[str], fewest: float
) -> dict[str, list[_Use]]:
    """Return the first use in each text of every sentence that is in at least `fewest` texts."""
    uses = defaultdict(list)
    for number, (text, sentences) in enumerate(documents.items()):
        message = _message(sentences, counts)
        is_form = sum(sentence.is_label for sentence in sentences) >= _FEWEST_LABELS_OF_A_FORM
        own_lines = {sentence.line_start for sentence in sentences if counts[sentence.key] < fewest}
        first_of_key = {it.key: it for it in reversed(sentences) if counts[it.key] >= fewest}
        for key, sentence in first_of_key.items():
            use = _Use(
                number,
                sentence,
                written=" ".join(text[sentence.start : sentence.end].split()),
                is_around_own_message=counts[message.key] < min(_stock_count(documents), counts[key]),
                is_alone=len(sentences) == 1,
                is_field=sentence.is_label and sentence is not sentences[0] and (sentence.is_line or is_form),
                shares_line_with_own=sentence.line_start in own_lines,
                follows_message=sentence.start > message.start,
            )
            uses[key].append(use)
    return uses


def _stock_count(documents: Sized) -> float:
    """Return the document frequency from which a message counts as stock text."""
    return max(_FEWEST_TEXTS, _SHARE_OF_A_STOCK_MESSAGE * len(documents))


def _message(sentences: list[Sentence], counts: Counter[str]) -> Sentence:
    """Return a text's message: its rarest sentence, preferring one that is longer than a name."""
    return min(sentences, key=lambda it: (it.n_words < _FEWEST_MESSAGE_WORDS, counts[it.key], -it.n_words))


def _is_message(uses: list[_Use], share_with_own_message: float) -> bool:
    """Whether a sentence is what people came to say. A footer is also found alone, below an empty message."""
    around_own = [use for use in uses if use.is_around_own_message]
    if len(around_own) < max(_FEWEST_TEXTS - 1, _LEAST_RATE_AROUND_OWN_MESSAGE * share_with_own_message * len(uses)):
        return True
    is_footer = all(use.sentence.is_line and use.follows_message for use in around_own)
    return any(use.is_alone and not use.sentence.is_label for use in uses) and not is_footer


def _is_subject_tag(uses: list[_Use], remainders: list[str]) -> bool:
    """Whether a sentence is a tag such as "Billing:", whose words more people use in sentences of their own."""
    if np.mean([use.sentence.is_label and not use.is_field for use in uses]) <= 0.5:
        return False
    words = f" {uses[0].sentence.key} "
    return sum(words in f" {rest} " for rest in remainders) >= len(uses)


def _tfidf(remainders: list[str]) -> sparse.csr_matrix:
    """Return the TF-IDF vectors of some texts, of unit length and shape (texts, words)."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    # The vectoriser refuses texts with no words at all.
    if not any(remainders):
        return sparse.csr_matrix((len(remainders), 1))
    return TfidfVectorizer(analyzer=str.split, sublinear_tf=True).fit_transform(remainders)


def _excess_similarity(members: sparse.csr_matrix, total: np.ndarray, n_texts: int) -> float:
    """Return some texts' mean cosine with each other, less that with the other texts. `total` sums all vectors."""
    n_members = members.shape[0]
    n_others = n_texts - n_members
    if n_others < _FEWEST_TEXTS:
        return 0.0
    member_sum = np.asarray(members.sum(axis=0)).ravel()
    within = (member_sum @ member_sum - members.multiply(members).sum()) / (n_members * (n_members - 1))
    between = member_sum @ (total - member_sum) / (n_members * n_others)
    return float(within - between)


def _allowed_similarity(uses: list[_Use]) -> float:
    """Return the most excess similarity at which a sentence is still boilerplate. A form's field always is."""
    if np.mean([use.is_field for use in uses]) > 0.5:
        return np.inf
    is_long = uses[0].sentence.n_words >= _WORDS_OF_A_STOCK_SENTENCE
    allowed = _SIMILARITY_OF_EVERYDAY
    if np.mean([not use.shares_line_with_own for use in uses]) > 0.5:
        allowed = _SIMILARITY_OF_SHORT_LINE
    if is_long:
        allowed = _SIMILARITY_OF_STOCK
    if np.mean([use.follows_message and (is_long or not use.shares_line_with_own) for use in uses]) > 0.5:
        allowed = _SIMILARITY_OF_FOOTER
    return allowed + _SIMILARITY_NOISE / len(uses)
