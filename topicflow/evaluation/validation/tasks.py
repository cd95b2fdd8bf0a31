"""The three tasks, drawn from a version's masked topics and texts.

- Word intrusion (Chang et al. 2009): five of a topic's keywords, and one of another topic's.
- Topic intrusion: three passages, their three topics' keywords, and a fourth topic's. Chang et al. show one document
  with its three largest topics. Most texts have only one, so that two of those would be as foreign as the intruder.
- Rating (Newman et al. 2010): how related a topic's keywords are, from 1 to 3.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from topicflow.coding.audit.sample import draw
from topicflow.coding.audit.sheet import masked_texts
from topicflow.errors import InputError
from topicflow.exports.model_tables import StoredFit
from topicflow.exports.sharing import SharedTables
from topicflow.exports.tables import Tables
from topicflow.exports.term_tables import TermTables
from topicflow.store.answers import Question, Round
from topicflow.support.files import fingerprint

# As in Chang et al.: with the intruder, six words to choose from, or four topics.
_TRUE_WORDS = 5
_TRUE_TOPICS = 3

# Ratings in the literature are of a topic's ten best words.
_KEYWORDS_SHOWN = 10

_RATINGS = 3

# An intruder is this many times as heavy in its own topic as in the one that it is planted in.
_INTRUDER_RATIO = 10

# In characters. Three such passages fill the highest row that Excel can show.
_PASSAGE_LENGTH = 500

# Of the hash of a round's tasks. This tells apart the rounds of any project.
_ROUND_DIGITS = 8


@dataclass(frozen=True)
class Item:
    """One row of a workbook: what the project keeps of it, and the `cells` that a coder reads, by their headings."""

    question: Question
    cells: dict[str, str]


class _Passage(NamedTuple):
    id: str
    start: int
    end: int | None
    topic: int


def draw_tasks(tables: Tables, n_texts: int, seed: int) -> tuple[Round, dict[str, Item]]:
    """Return a round with no answers, and its items by name. `n_texts` is how many items topic intrusion has."""
    shared = SharedTables(tables, with_text=True)
    keywords = topic_keywords(shared)
    if len(keywords) < 2:
        raise InputError("An intruder comes from another topic, so this needs two topics or more. Run with --topics N.")
    rng = np.random.default_rng(seed)
    items = [
        *_word_intrusion(keywords, _keyword_weights(tables, keywords), rng),
        *_topic_intrusion(shared, keywords, n_texts, seed, rng),
        *(
            Item(Question(task="rating", topic=topic, n_options=_RATINGS), {"words": ", ".join(words)})
            for topic, words in keywords.items()
        ),
    ]
    # The names say nothing of an item's topic, and the letter keeps a spreadsheet from taking one for a number.
    prefix = fingerprint(seed, [item.cells for item in items])[:_ROUND_DIGITS]
    named = {f"q{prefix}-{number}": items[place] for number, place in enumerate(rng.permutation(len(items)), 1)}
    questions = {name: item.question for name, item in named.items()}
    return Round(seed=seed, version=tables.manifest.version, topics=keyword_keys(keywords), questions=questions), named


def topic_keywords(shared: SharedTables) -> dict[int, list[str]]:
    """Return the keywords of each topic that is judged: those that count, but for the one of texts with no code."""
    judged = {topic.id for topic in shared.manifest.counted_topics if not topic.uncoded}
    rows = [row for row in shared.stored("descriptions") if row["level"] == "topic" and row["id"] in judged]
    return dict(sorted((row["id"], row["keywords"][:_KEYWORDS_SHOWN]) for row in rows if len(row["keywords"]) > 1))


def keyword_keys(keywords: dict[int, list[str]]) -> dict[int, str]:
    """Return a hash of each topic's keywords, which shows later whether they are still those that were judged."""
    return {topic: fingerprint(sorted(words)) for topic, words in keywords.items()}


def _keyword_weights(tables: Tables, keywords: dict[int, list[str]]) -> dict[str, dict[int, float]]:
    """Return the weight of each keyword in each topic."""
    terms = TermTables(StoredFit(tables))
    wanted = {word.lower() for words in keywords.values() for word in words}
    ids = [topic.id for topic in tables.manifest.live_topics]
    return {
        term.lower(): dict(zip(ids, weights.tolist(), strict=True))
        for term, weights in zip(terms.terms, terms.weights.T, strict=True)
        if term.lower() in wanted
    }


def _word_intrusion(
    keywords: dict[int, list[str]], weights: dict[str, dict[int, float]], rng: np.random.Generator
) -> Iterator[Item]:
    """Yield one item for each topic. A second would have the same five words, and so give both intruders away."""
    n_true = min(_TRUE_WORDS, max(map(len, keywords.values())))
    on_the_sheet = {word for words in keywords.values() for word in words[:n_true]}
    for topic, words in keywords.items():
        own_parts = set(" ".join(words).lower().split())
        # A word that stands twice on the sheet would be a hint, and one that the topic uses is no intruder.
        faults = {
            word: (_INTRUDER_RATIO * weight[topic] > weight[other], word in on_the_sheet)
            for other, other_words in keywords.items()
            for word in other_words
            if (weight := weights.get(word.lower())) and own_parts.isdisjoint(word.lower().split())
        }
        if len(words) < n_true or not faults:
            continue
        least = min(faults.values())
        candidates = [word for word, fault in faults.items() if fault == least]
        intruder = candidates[rng.integers(len(candidates))]
        on_the_sheet.add(intruder)
        key, cells = _shuffled(intruder, words[:n_true], "word", rng)
        yield Item(Question(task="word intrusion", topic=topic, key=key, n_options=len(cells)), cells)


def _topic_intrusion(
    shared: SharedTables, keywords: dict[int, list[str]], count: int, seed: int, rng: np.random.Generator
) -> Iterator[Item]:
    """Yield items of random passages, and not of the best examples, which would flatter the model."""
    passages = {f"{it.id} {it.start}": it for it in _passages(shared) if it.topic in keywords}
    strata = {name: passage.topic for name, passage in passages.items()}
    n_true = min(_TRUE_TOPICS, len(keywords) - 1, len(set(strata.values())))
    # Twice as many as are needed, since some find no group that lacks their topic.
    drawn = [passages[name] for name in draw(strata, 2 * n_true * count, seed)]
    groups = list(islice(_groups_of_distinct_topics(drawn, n_true), count))
    texts = masked_texts(shared, {passage.id for group in groups for passage in group})
    for group in groups:
        true_topics = [passage.topic for passage in group]
        intruder = int(rng.choice([topic for topic in keywords if topic not in true_topics]))
        lists = [", ".join(keywords[topic]) for topic in [intruder, *true_topics]]
        key, cells = _shuffled(lists[0], lists[1:], "list", rng)
        shown = "\n\n".join(_opening(texts[passage.id][passage.start : passage.end]) for passage in group)
        question = Question(
            task="topic intrusion", key=key, n_options=len(cells), ids=[passage.id for passage in group]
        )
        yield Item(question, {"passages": shown, **cells})


def _passages(tables: Tables) -> Iterator[_Passage]:
    """Yield what has a topic of its own: each document, or each segment or mention where those are modelled."""
    column = {"segment": "segments", "clause": "mentions"}.get(tables.manifest.resolved.unit, "topic")
    for shard in tables.manifest.shards:
        ids = tables.folder.read_table(shard.rows, ["id"])["id"].to_pylist()
        results = tables.results(shard, [column])[column].to_pylist()
        for row in shard.live_rows():
            if column == "topic":
                yield _Passage(ids[row], 0, None, results[row])
            else:
                yield from (_Passage(ids[row], part["start"], part["end"], part["topic"]) for part in results[row])


def _groups_of_distinct_topics(passages: list[_Passage], size: int) -> Iterator[list[_Passage]]:
    """Put each passage in the first unfinished group that lacks its topic, and yield the groups as they fill."""
    unfinished: list[dict[int, _Passage]] = []
    for passage in passages:
        group = next((group for group in unfinished if passage.topic not in group), {})
        if not group:
            unfinished.append(group)
        group[passage.topic] = passage
        if len(group) == size:
            unfinished.remove(group)
            yield list(group.values())


def _shuffled(intruder: str, others: list[str], noun: str, rng: np.random.Generator) -> tuple[int, dict[str, str]]:
    """Return the intruder's number among options in a random order, and the options by their headings."""
    options = [intruder, *others]
    order = rng.permutation(len(options)).tolist()
    return order.index(0) + 1, {f"{noun} {number}": options[place] for number, place in enumerate(order, 1)}


def _opening(text: str) -> str:
    """Return the start of a passage, on one line."""
    line = " ".join(text.split())
    if len(line) <= _PASSAGE_LENGTH:
        return line
    return f"{textwrap.wrap(line[: _PASSAGE_LENGTH + 1], _PASSAGE_LENGTH)[0]} …"
