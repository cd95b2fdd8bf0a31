"""Rebuild `topicflow/describe/phrases/english-words.txt` from WordNet 3.0.

    python -m training.word_classes /usr/share/wordnet > topicflow/describe/phrases/english-words.txt

The folder needs `index.sense`, `verb.exc` and `data.*` (Debian's wordnet-base and wordnet-sense-index).
"""

import sys
import textwrap
from collections import Counter, defaultdict
from pathlib import Path

HEADER = """\
# English words by the classes that they can have, commonest first: N noun, V verb, A adjective, R adverb, E past tense.
# Derived from WordNet 3.0 by training/word_classes.py. Its licence is in LICENSE-WordNet.txt, beside this file."""

# WordNet's numbers for parts of speech. Adjectives have two.
CLASSES = {"1": "N", "2": "V", "3": "A", "4": "R", "5": "A"}

# An adjective or adverb sense with a smaller share of a word's uses is left out.
MIN_SHARE = 0.1

# The tagger would guess another class for a noun with one of these endings.
MISLEADING_ENDINGS = ("ing", "ed", "ly", "ous", "ful", "less", "able", "ible", "ical", "ish")


def read_synsets(folder):
    """Return the words of each synset as they are spelled, by class and offset."""
    synsets = {}
    for name, suffix in zip("NVAR", ("noun", "verb", "adj", "adv"), strict=True):
        for line in (folder / f"data.{suffix}").read_text().splitlines():
            fields = line.split()
            if not line.startswith(" "):
                synsets[name, fields[0]] = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
    return synsets


def main(folder):
    """Print the list."""
    uses = defaultdict(Counter)
    spellings = defaultdict(Counter)
    words_of_synset = read_synsets(folder)
    for line in (folder / "index.sense").read_text().splitlines():
        sense, synset, rank, count = line.split()
        word, _, code = sense.partition("%")
        if word.isalpha() and len(word) > 1:
            # A sense that was never seen in the tagged corpus still counts for a little.
            uses[word][CLASSES[code[0]]] += int(count) + 0.2
            forms = words_of_synset[CLASSES[code[0]], synset]
            spelling = word if word in forms or word.title() not in forms else word.title()
            spellings[word][spelling] += int(count) + 1 / int(rank) ** 2

    classes_of = {}
    for word, counts in uses.items():
        classes = [name for name, count in counts.most_common() if name in "NV" or count >= MIN_SHARE * counts.total()]
        is_rare = counts.total() < 1 and "V" not in classes
        if is_rare and word.endswith(MISLEADING_ENDINGS) == (classes != ["N"]):
            continue
        if is_rare and len(word) > 11:
            continue
        classes_of[word] = "".join(classes)
    for line in (folder / "verb.exc").read_text().splitlines():
        form, base = line.split()[:2]
        if form.isalpha() and form != base and not form.endswith(("ing", "ed", "s")):
            is_common_verb = uses[base]["V"] > uses[form].total()
            others = classes_of.get(form, "")
            classes_of[form] = f"E{others}" if is_common_verb else f"{others}E"

    words_by_classes = defaultdict(list)
    for word, classes in sorted(classes_of.items()):
        words_by_classes[classes].append(max(spellings[word], key=spellings[word].get, default=word))
    print(HEADER)
    for classes, words in sorted(words_by_classes.items()):
        for line in textwrap.wrap(" ".join(words), 110):
            print(classes, line)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
