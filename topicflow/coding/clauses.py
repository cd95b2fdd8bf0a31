"""Rule-based clause splitting: the parts of a text that can each speak of a subject of their own.

A sentence is cut at a semicolon or a dash, at "but" and its like, and at a comma or "and" that has a statement on each
side. So "fish and chips" and "friendly, helpful and kind" stay whole. In English, parts of speech tell a statement; in
other languages, its length and its first word do.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from topicflow.describe.phrases.word_classes import tag
from topicflow.text.cleaning.junk import as_non_answer, template_words
from topicflow.text.stems import stemmer
from topicflow.text.word_lists import clause_words, listed_stop_words
from topicflow.text.words import HAN_OR_KANA

# The start and end of a clause in its text.
Span = tuple[int, int]

# Marks that part two statements in any language. A dash after a number is a range.
_STOP = r";\s|[；؛]|(?<!\d)\s[-–—]+\s|(?<=\w)(?:—|--)(?=\w)|(?:\.{2,}+|…)\s*|(?<=[!?])(?=[^\W\d_])"
# Text may be hard-wrapped, so a line break counts only before a capital.
_LINE_BREAK = r"\n\s*+(?=[A-ZÀ-ÖØ-ÞА-Я])"
_COMMA = r",(?!\d)|[，،]"
# A Japanese comma also parts the items of a list. After one of these endings it closes a clause.
_JAPANESE_COMMA = r"(?:(?<=[すたいだるん]が|けど|ので|のに|から|ても)|(?<=[すたいだる]し)|(?<=[てでりく]))、"
_CHINESE_CONTRAST = r"但是|可是|不过|不過|然而|而且"

# Neither side of a stop or a "but" has fewer words than this: "small but clean" is one statement.
_FEWEST_WORDS = 2
# With no parts of speech to go by, each side of a comma or an "and" needs this many.
_FEWEST_WORDS_AT_A_COMMA = 3
# A line of up to this many characters was not wrapped. It is an item of a list, though it has only one word.
_LONGEST_LIST_ITEM = 40
# A word of Chinese or Japanese has about this many characters.
_CHARACTERS_IN_A_WORD = 2
# So many stop words say something even with no other word, as in "call me back".
_STOP_WORDS_THAT_SPEAK = 3

# These read the tags of `word_classes`. A subject and its verb, as in "nobody answered" and "the food is":
_SUBJECT_AND_VERB = re.compile(r"R*(?:U|R(?=B)|D*[9AS]*N[NS]*(?:P[D9A]*N+)?|D(?=[BM]))R*[BMVEX]")
# a verdict with no verb, as in "very friendly staff" and "the room spotless";
_VERDICT = re.compile(r"D?R*A[AEG]*N+|D?N+R*A$")
# and any sign that something has been stated.
_STATES = re.compile(r"[BMX]|[NU]R*[VE]|[AE]N|NR*A")

# A word that opens a further clause, and then only that clause's subject.
_REPORTING = re.compile(r"(?i)\b(?:think|thought|feel|felt|found|say|said|that|because|when|if)(?: \w+){1,3}\s*$")

# What a clause does not start or end with. A closing "?" or "!" stays, since it says something.
_OPENING = re.compile(r"(?:[\s,;:.!?…，、；。–—*•]|-(?!\d))*")
_CLOSING = " \t\r\n,;:.…，、；。-–—"


class ClauseSplitter:
    """Splits texts into clauses, with the conjunctions and greetings of `languages`."""

    def __init__(self, languages: Sequence[str]) -> None:
        self._languages = list(languages)
        self._stop_words = set().union(*map(listed_stop_words, languages))
        self._dependent = self._listed("dependent")
        self._leading = self._listed("leading")
        self._salutation = re.compile(rf"(?i:{_any_of(self._listed('salutation'))})(?:\s+[A-Z][\w.]*){{1,3}}")
        self._anaphors = self._listed("anaphor")
        self._stem = stemmer(languages[0])
        greetings = {" ".join(template_words(greeting)) for greeting in self._listed("greeting")}
        self._greeting = re.compile(_any_of(greetings))
        self._empty_words = self._stop_words.union(*map(str.split, greetings))
        but = f"{_any_of(self._listed('but'))}|{_CHINESE_CONTRAST}"
        and_ = _any_of(self._listed("and"))
        self._joint = re.compile(
            # No joint starts inside a word. Saying so first makes the search twice as quick.
            r"(?!(?<=[a-z])[a-z])"
            rf"(?:(?P<stop>{_STOP}|{_LINE_BREAK})|(?:(?:{_COMMA})\s*)?"
            rf"(?:(?i:(?P<but>{but})|(?P<and>{and_}))|(?P<amp>\s&\s))"
            rf"|(?P<comma>{_COMMA}|{_JAPANESE_COMMA}))"
        )
        self._no_contrast = re.compile(_any_of(self._listed("before-no-contrast")) + r"\s*$", re.IGNORECASE)

    def clauses(self, text: str, sentence_starts: Sequence[int]) -> list[Span]:
        """Return the clauses of a text that say something, given the offsets of its sentences."""
        spans = []
        for start, end in pairwise([*sentence_starts, len(text)]):
            spans += self._cut(text, start, end)
        return self.statements(text, spans)

    def statements(self, text: str, spans: Sequence[Span]) -> list[Span]:
        """Return these spans without their outer punctuation, and without the greetings, non-answers and fragments."""
        trimmed = (_trimmed(text, start, end) for start, end in spans)
        return [(start, end) for start, end in trimmed if self._says_something(text[start:end])]

    def joined_by_subject(self, text: str, clauses: Sequence[Span]) -> list[Span]:
        """Join each clause to the one before it, unless its words suggest a new subject.

        That takes two content words on each side, none in common, and no pronoun that points back.
        """
        if len(clauses) == 1:
            return list(clauses)
        joined: list[Span] = []
        earlier: set[str] = set()
        for start, end in clauses:
            words = template_words(text[start:end])
            stems = {self._stem(word) for word in words if word not in self._stop_words and len(word) > 1}
            stems |= set(map("".join, pairwise(filter(HAN_OR_KANA.match, words))))
            is_new = min(len(stems), len(earlier)) >= _FEWEST_WORDS and not stems & earlier
            if joined and not (is_new and self._anaphors.isdisjoint(words)):
                joined[-1] = (joined[-1][0], end)
                earlier |= stems
            else:
                joined.append((start, end))
                earlier = stems
        return joined

    def _listed(self, kind: str) -> set[str]:
        return {word for language in self._languages for word in clause_words(kind, language)}

    def _says_something(self, clause: str) -> bool:
        words = template_words(clause)
        if not words or as_non_answer(clause) or self._salutation.fullmatch(clause):
            return False
        if not self._empty_words.issuperset(words):
            return True
        rest = self._greeting.sub("", " ".join(words)).split()
        if not self._stop_words.issuperset(rest):
            return True
        return len(rest) == len(words) >= _STOP_WORDS_THAT_SPEAK

    def _cut(self, text: str, start: int, end: int) -> list[Span]:
        """Cut one sentence. A joint's own words belong to neither side."""
        joints = list(self._joint.finditer(text, start, end))
        is_english = bool(joints) and self._is_english(text[start:end])
        spans = []
        for position, joint in enumerate(joints):
            later = joints[position + 1 :]
            # A contrast reaches over any list that follows it, as in "but slow, cold and dear".
            limits = [it.start() for it in later if it["stop"] or it["but"] or not (joint["stop"] or joint["but"])]
            before = text[start : joint.start()]
            after = text[joint.end() : min(limits, default=end)]
            if joint["but"] and not before.strip():
                start = joint.end()
            elif self._parts_two_statements(joint, before, after, is_english):
                spans.append((start, joint.start()))
                start = joint.end()
        return [*spans, (start, end)]

    def _parts_two_statements(self, joint: re.Match, before: str, after: str, is_english: bool) -> bool:
        if "\n" in joint[0] and joint["stop"] and len(before) <= _LONGEST_LIST_ITEM:
            return True
        is_inside_brackets = before.count("(") > before.count(")")
        shortest = min(_length_in_words(before), _length_in_words(after))
        if is_inside_brackets or shortest < _FEWEST_WORDS:
            return False
        if joint["stop"] or joint["but"]:
            return not (joint["but"] and self._no_contrast.search(before))
        first_word = template_words(after)[0]
        if first_word in self._dependent or (joint["comma"] and template_words(before)[0] in self._leading):
            return False
        if is_english:
            return _are_english_statements(before, after, has_comma="," in joint[0])
        if HAN_OR_KANA.search(after):
            return bool(joint["comma"])
        return shortest >= _FEWEST_WORDS_AT_A_COMMA and (bool(joint["comma"]) or first_word in self._stop_words)

    def _is_english(self, sentence: str) -> bool:
        """Tell whether English is the language with most stop words in a sentence."""
        if len(self._languages) == 1 or "en" not in self._languages:
            return self._languages == ["en"] and not HAN_OR_KANA.search(sentence)
        words = template_words(sentence)
        language = max(self._languages, key=lambda code: sum(word in listed_stop_words(code) for word in words))
        return language == "en" and not HAN_OR_KANA.search(sentence)


def _are_english_statements(before: str, after: str, *, has_comma: bool) -> bool:
    """Tell whether something is stated before a comma or an "and", and something else after it."""
    left = tag(before).tags.strip(".")
    if not _STATES.search(left):
        return False
    right = tag(after).tags.strip(".")
    # In "I think the doctors and the nurses were kind", the two nouns are one subject.
    is_reported = _REPORTING.search(before) and not right.startswith("U")
    if not has_comma and left.endswith("N") and (right.startswith("N") or is_reported):
        return False
    # In "they have good beer and nice wine", the second is an object too, and is still a verdict of its own.
    return bool(_SUBJECT_AND_VERB.match(right) or (_VERDICT.match(right) and "N" in left))


def _length_in_words(text: str) -> float:
    words = template_words(text)
    if text.isascii():
        return len(words)
    n_characters = sum(bool(HAN_OR_KANA.match(word)) for word in words)
    return len(words) - n_characters + n_characters / _CHARACTERS_IN_A_WORD


def _trimmed(text: str, start: int, end: int) -> Span:
    opening = _OPENING.match(text, start, end)
    start = opening.end() if opening else start
    return start, start + len(text[start:end].rstrip(_CLOSING))


def _any_of(phrases: set[str]) -> str:
    """Return a pattern for any of these phrases as whole words, longest first. With none, it matches nothing."""
    ordered = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    return rf"(?<![\w'’-])(?:{'|'.join(map(re.escape, ordered)) or '(?!)'})(?![\w'’-])"
