"""The user's stop words that are more than one word, such as "kind regards"."""

from collections import defaultdict
from collections.abc import Sequence

from topicflow.text.analyzer import Analyzer
from topicflow.text.words import BREAK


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
