"""The sentence that best sums up a chapter, without the filler of speech."""

import math
import re

from topicflow.describe.sentences import as_sentence, is_prose, readability, split_sentences
from topicflow.describe.titles import ChapterWords

_FILLER = re.compile(r"(?:^|,) ?(?:[Yy]ou know|I mean|[Ll]ike|sort of|kind of|u[hm]+),")
_HESITATION = re.compile(r"\b(?:[Uu][hm]+|[Ee]rm)\b,? ?")
_OPENERS = re.compile(r"(?i)^(?:[-–>\s]|(?:(?:and|but|so|yeah|okay|oh|anyway),?|(?:well|now|right|yes|no),) )+")
_REPEATED_WORDS = re.compile(r"(?i)\b(?!had\b|that\b)((?:[a-z]+ ){0,2}[a-z']+)(?:,? \1\b)+")

# Only this many sentences, those with the weightiest words, are read closely.
_MAX_SENTENCES = 12
# A summary is cut well before this, so the rest of a longer run of text is not read.
_MAX_CHARACTERS = 800
# The weights of the title's words, and of coming first, beside the weight of a sentence's words and its readability.
_TITLE_WEIGHT = 0.4
_FIRST_WEIGHT = 0.3
_READABILITY_WEIGHT = 1.5
# A question raises a subject without saying anything about it.
_QUESTION_COST = 0.25
# A sentence's words are weighed as if it had this many more, so that a short one does not win by one word.
_PADDING_WORDS = 6


def summary(text: str, words: ChapterWords, title: str) -> str:
    """Return the sentence that has most of what marks a chapter and stands best alone, or "" if none is prose."""
    title_stems = set(words.stems_of(title))
    scores = {}
    for position, spoken in enumerate(sentence[:_MAX_CHARACTERS] for sentence in split_sentences(text)):
        stems = words.stems_of(spoken)
        weight = sum(words.weights.get(stem, 0) for stem in set(stems)) / math.sqrt(len(stems) + _PADDING_WORDS)
        title_share = len(title_stems.intersection(stems)) / max(len(title_stems), 1)
        scores[spoken] = weight + _TITLE_WEIGHT * title_share + _FIRST_WEIGHT / (1 + position)

    finalists = {}
    for spoken in sorted(scores, key=lambda each: -scores[each])[:_MAX_SENTENCES]:
        sentence = without_filler(spoken) if words.text.language == "en" else spoken
        if words.stems_of(sentence) and is_prose(sentence):
            cost = _QUESTION_COST if sentence.endswith(("?", "？")) else 0
            finalists[sentence] = scores[spoken] + _READABILITY_WEIGHT * readability(sentence) - cost
    return as_sentence(max(finalists, key=finalists.__getitem__)) if finalists else ""


def without_filler(sentence: str) -> str:
    """Take hesitations, stutters and an opening "So" out of an English sentence."""
    fluent = _HESITATION.sub("", _FILLER.sub("", sentence))
    plain = _OPENERS.sub("", _REPEATED_WORDS.sub(r"\1", fluent)).strip()
    if sentence[0].isupper():
        return plain[:1].upper() + plain[1:]
    return plain
