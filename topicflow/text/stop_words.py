"""Stop words, and the user's stop phrases such as "kind regards"."""

from collections import defaultdict
from collections.abc import Sequence

from topicflow.support.notices import notify
from topicflow.text.analyzer import Analyzer
from topicflow.text.word_lists import listed_stop_words
from topicflow.text.words import BREAK

# Beyond the English list: pieces of contractions, titles, greetings, and empty verbs and adverbs.
_MORE_ENGLISH = """
    nt ve ll wo sha gon na ta mr mrs ms hi hello hey dear thanks thank ok okay yes yeah oh uh um hmm etc e.g i.e
    said says saying tell told like know think thought want wanted need needs going getting got gets goes went let
    able try tried trying use uses way thing things lot actually probably maybe including include includes
    shall cannot vs versus instead
"""
# English titles and names turn up in text of every language.
_ENGLISH_IN_TITLES = ["the", "of", "and", "with"]


def stop_words(languages: Sequence[str]) -> set[str]:
    """The stop words of these languages, in lower case."""
    words = set(_MORE_ENGLISH.split() if "en" in languages else _ENGLISH_IN_TITLES)
    for code in languages:
        if listed := listed_stop_words(code):
            words |= listed
        else:
            notify(f"There are no stop words for language {code!r}. List your own in text.stop_words.")
    return words


def as_stop_phrases(stop_words: Sequence[str], languages: Sequence[str]) -> list[list[str]]:
    """Split the stop words as any text is split, and return those that do not come out as themselves."""
    analyzer = Analyzer(languages)
    phrases = []
    for entry in stop_words:
        words = [word.lower() for word in analyzer.analyze(entry).words]
        if words[-1:] == [BREAK]:
            words.pop()
        if words and words != [entry.lower()]:
            phrases.append(words)
    return phrases


def without_phrases(documents: Sequence[Sequence[str]], phrases: Sequence[list[str]]) -> Sequence[Sequence[str]]:
    """Return lists of words with a break in place of each word of these lower-case phrases, wherever one occurs."""
    if not phrases:
        return documents
    phrases_by_first_word = defaultdict(list)
    for phrase in phrases:
        phrases_by_first_word[phrase[0]].append(phrase)

    results = []
    for words in documents:
        kept = list(words)
        lower_case = [word.lower() for word in words]
        for start, word in enumerate(lower_case):
            for phrase in phrases_by_first_word.get(word, ()):
                end = start + len(phrase)
                if lower_case[start:end] == phrase:
                    kept[start:end] = [BREAK] * len(phrase)
        results.append(kept)
    return results
