"""The `sentiment` table: each topic's praise and complaints, quotes of both, and whether it has got worse.

The report, the workbook, the digest and a run's summary all take their figures and their sentences from here.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from topicflow.describe import is_mixed_name
from topicflow.exports.statistics.growth import Chronology, chronology, shift_percent
from topicflow.exports.statistics.mentions import ANY, COMPLAINT, PRAISE, SENTIMENTS
from topicflow.exports.statistics.periods import day_in_words
from topicflow.exports.statistics.shares import wilson
from topicflow.exports.statistics.shifts import Shift, can_tell, find_worsening
from topicflow.text.cleaning.spans import CleanText, Span

if TYPE_CHECKING:
    from topicflow.exports.tables import Tables

_COUNT_COLUMNS = ["topic", "name", "mentions", "share", *SENTIMENTS, "net"]
_WORSE_COLUMNS = ["worse", "since", "negative_before", "negative_since", "total_since"]
SENTIMENT_COLUMNS = [*_COUNT_COLUMNS, *_WORSE_COLUMNS]

# The columns that quote, and the sentiment of each.
QUOTE_COLUMNS = {"praise": PRAISE, "complaint": COMPLAINT}

# As many topics as a sentence can list and still be read at a glance.
_TOPICS_IN_A_SENTENCE = 3

# Fewer complaints, or less praise, could all be misjudged clauses, and make no headline.
_MIN_NAMED = 5

# Enough quotes to show the range of what is said, and few enough to be read.
_QUOTES = 3

# So many are read for each topic and sentiment, since many say the same.
_CANDIDATE_QUOTES = 16

# A clause this far from neutral is seldom misjudged, so among such clauses the most typical of the topic comes first.
_SURE_POLARITY = 0.9

# A clause nearer to neutral is quoted only for want of a better one.
_LEAST_POLARITY = 0.6

# What a quote needs of each stage.
_QUOTED_COLUMNS = {"clean": "hidden", "clauses": "clause_starts", "sentiment": "clause_polarities"}

# In characters. A shorter quote says little without its document, and a longer one takes over two lines.
_QUOTE_LENGTHS = (25, 160)

# A quote that has this share of its words from an earlier one repeats it.
_MAX_SHARED_WORDS = 0.6


class Quote(NamedTuple):
    """The words of a mention, and its document's id and its offset there."""

    words: str
    id: str
    start: int


class _Quotable(NamedTuple):
    """A document's text as the tables show it, less what cleaning hid, and its clauses' polarities by their starts."""

    id: str
    text: CleanText
    polarities: dict[int, float]


class Opinions:
    """How many documents of a version mention each topic that is not ignored, and with what sentiment."""

    def __init__(self, tables: "Tables") -> None:
        self._tables = tables
        self._topics = tables.manifest.counted_topics
        self._mentions = tables.mentions
        self.n_documents = int(self._mentions.is_counted.sum())

    @cached_property
    def counts(self) -> dict[int, dict[str, Any]]:
        """Each topic's `_COUNT_COLUMNS` by its id, the most mentioned first."""
        mentions = self._mentions
        counts = {
            sentiment: np.bincount(mentions.topics[mentions.having(sentiment)], minlength=len(self._topics)).tolist()
            for sentiment in (ANY, *SENTIMENTS)
        }
        rows = []
        for position, topic in enumerate(self._topics):
            n_mentions = counts[ANY][position]
            split = {sentiment: counts[sentiment][position] for sentiment in SENTIMENTS}
            # A mention in a language that is not supported has no sentiment.
            n_judged = sum(split.values())
            net = round((split[PRAISE] - split[COMPLAINT]) / n_judged, 4) if n_judged else None
            share = float(f"{n_mentions / max(self.n_documents, 1):.4g}")
            rows.append({"topic": topic.id, "name": topic.name, "mentions": n_mentions, "share": share, **split})
            rows[-1]["net"] = net
        return {row["topic"]: row for row in sorted(rows, key=lambda row: -row["mentions"])}

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """The rows of the table, the most mentioned first. `worse` is None if there is too little to tell by."""
        unchanged = dict.fromkeys(_WORSE_COLUMNS) | {"worse": None if self._rises is None else False}
        return [row | unchanged | (self._rises or {}).get(topic, {}) for topic, row in self.counts.items()]

    @property
    def worse(self) -> list[dict[str, Any]]:
        """The rows of the topics that have got worse, the largest rise in complaints first."""
        rows = [row for row in self.rows if row["worse"]]
        return sorted(rows, key=lambda row: row["negative_before"] - row["negative_since"])

    @property
    def can_tell_worse(self) -> bool:
        """Whether there are enough documents over time to test for a rise in complaints."""
        return self._rises is not None

    def most(self, sentiment: str) -> list[dict[str, Any]]:
        """Return the few topics with the most praise, or the most complaints."""
        return self._leading(sentiment, self.counts.values())

    def mostly(self, sentiment: str) -> list[dict[str, Any]]:
        """Return the first few topics whose praise outnumbers their complaints, or the reverse, by more than chance."""

        def is_one_sided(row: dict) -> bool:
            return bool(row[sentiment] and wilson(np.array(row[sentiment]), row[PRAISE] + row[COMPLAINT])[0] > 0.5)

        return self._leading(sentiment, filter(is_one_sided, self.counts.values()))

    def in_words(self, named: Callable[[dict], str]) -> list[str]:
        """Say in a sentence each what is praised and complained of, and what has got worse. `named` shows a topic."""
        sentences = [self._balance_in_words(named)]
        if worse := self.worse:
            rises = [f"about {named(row)} rose {rise_in_words(row)}" for row in worse[:_TOPICS_IN_A_SENTENCE]]
            if len(worse) > len(rises):
                rises.append(f"{len(worse) - len(rises)} more got worse")
            sentences.append(f"Getting worse: complaints {'; '.join(rises)}.")
        elif self.can_tell_worse:
            sentences.append("No topic has got worse by more than chance would explain.")
        return sentences

    @cached_property
    def quotes(self) -> dict[tuple[int, str], list[Quote]]:
        """A few quotes that differ from one another, by topic id and sentiment.

        Complaints about a topic that has got worse date from its rise. A caller must mind `report.text`.
        """
        quotes: dict[tuple[int, str], list[Quote]] = {}
        mentions = self._mentions
        candidates = dict(self._candidate_quotes())
        rows = {int(mentions.rows[mention]) for listed in candidates.values() for mention in listed}
        documents = dict(_quotable_documents(self._tables, sorted(rows)))
        for (topic, sentiment), listed in candidates.items():
            sign = 1 if sentiment == PRAISE else -1
            spans = [(documents[mentions.rows[at]], int(mentions.starts[at]), int(mentions.ends[at])) for at in listed]
            # A mention's sentiment is that of all its clauses, and the one that is quoted must bear it out.
            spans.sort(key=lambda span: -min(sign * span[0].polarities.get(span[1], 0), _SURE_POLARITY))
            chosen = quotes[topic, sentiment] = []
            for document, start, end in spans:
                if chosen and not sign * document.polarities.get(start, 0) >= _LEAST_POLARITY:
                    continue
                words = " ".join(document.text.between(start, end).split())
                if len(chosen) < _QUOTES and words and not any(_repeats(words, quote.words) for quote in chosen):
                    chosen.append(Quote(words, document.id, start))
        return quotes

    def best_quote(self, topic: int, sentiment: str) -> str | None:
        """Return the words of a topic's first quote with a sentiment, if it has one."""
        return next((quote.words for quote in self.quotes[topic, sentiment]), None)

    def _balance_in_words(self, named: Callable[[dict], str]) -> str:
        praised, blamed = self.mostly(PRAISE), self.mostly(COMPLAINT)
        sides = [(verb, rows) for verb, rows in (("praise", praised), ("complain of", blamed)) if rows]
        balance = ", and ".join(f"mostly {verb} {_listed(map(named, rows))}" for verb, rows in sides)
        sentences = [f"People {balance}." if sides else "No topic is clearly more praised than complained of, or less."]

        def add_most(opening: str, sentiment: str) -> None:
            if rows := self.most(sentiment):
                sentences.append(f"{opening} {_listed(f'{named(row)} ({row[sentiment]:,})' for row in rows)}.")

        if not praised:
            add_most("The most praise is for", PRAISE)
        # A large topic can have the most complaints and still more praise.
        if any(row not in blamed for row in self.most(COMPLAINT)[:1]):
            add_most("The most complaints are about", COMPLAINT)
        return " ".join(sentences)

    def _leading(self, sentiment: str, rows: Iterable[dict]) -> list[dict[str, Any]]:
        """Return the few rows with the most mentions of a sentiment. A topic that is no one subject is not named."""
        subjects = [row for row in rows if row[sentiment] >= _MIN_NAMED and not is_mixed_name(row["name"])]
        return sorted(subjects, key=lambda row: -row[sentiment])[:_TOPICS_IN_A_SENTENCE]

    @cached_property
    def _chronology(self) -> Chronology:
        return chronology(self._tables)

    @cached_property
    def _shifts(self) -> list[Shift | None] | None:
        """Each topic's rise in complaints, if it has got worse. None if the documents are too few or close in time."""
        order = self._chronology
        totals = self._mentions.totals(order.periods, len(order.days))
        if not self._topics or not can_tell(totals):
            return None
        shape = (len(order.days), len(self._topics))
        complaints = self._mentions.counts(COMPLAINT, order.periods, shape)
        return find_worsening(complaints, self._mentions.counts(PRAISE, order.periods, shape), totals)

    @cached_property
    def _rises(self) -> dict[int, dict[str, Any]] | None:
        """The `_WORSE_COLUMNS` of the topics that have got worse, by id."""
        if self._shifts is None:
            return None
        rises = {}
        for topic, shift in zip(self._topics, self._shifts, strict=True):
            if shift:
                since = self._chronology.days[shift.start]
                values = True, since and since.isoformat(), round(shift.before, 4), round(shift.share, 4)
                rises[topic.id] = dict(zip(_WORSE_COLUMNS, (*values, round(shift.total)), strict=True))
        return rises

    def _candidate_quotes(self) -> Iterator[tuple[tuple[int, str], list[int]]]:
        """Yield the best mentions of each topic and sentiment: of a readable length, and then surely of the topic."""
        mentions = self._mentions
        lengths = mentions.ends - mentions.starts
        is_awkward = (lengths < _QUOTE_LENGTHS[0]) | (lengths > _QUOTE_LENGTHS[1])
        first_periods = np.array([shift.start if shift else -1 for shift in self._shifts or [None] * len(self._topics)])
        is_stale = self._chronology.periods[mentions.rows] < first_periods[mentions.topics]
        is_stale &= mentions.having(COMPLAINT)
        order = np.lexsort((-mentions.scores, is_awkward, is_stale))
        for sentiment in QUOTE_COLUMNS.values():
            ordered = order[mentions.having(sentiment)[order]]
            topics = mentions.topics[ordered]
            for position, topic in enumerate(self._topics):
                yield (topic.id, sentiment), ordered[topics == position][:_CANDIDATE_QUOTES].tolist()


def rise_in_words(row: dict[str, Any]) -> str:
    """Give the evidence of a topic that has got worse, as in "from 4% to 31% of documents since 2 October 2025"."""
    shares = f"from {shift_percent(row['negative_before'])} to {shift_percent(row['negative_since'])}"
    if not row["since"]:
        return f"{shares} of the latest {row['total_since']:,} documents"
    return f"{shares} of documents since {day_in_words(row['since'])}"


def _listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _repeats(quote: str, earlier: str) -> bool:
    words = set(quote.casefold().split())
    return len(words & set(earlier.casefold().split())) >= _MAX_SHARED_WORDS * len(words)


def _quotable_documents(tables: "Tables", rows: list[int]) -> Iterator[tuple[int, _Quotable]]:
    """Read some live rows, and yield each with its position. Only those are masked, which is the slow part."""
    first = 0
    for shard in tables.manifest.shards:
        live = shard.live_rows()
        wanted = [row for row in rows if first <= row < first + len(live)]
        if stored := [int(live[row - first]) for row in wanted]:
            table = tables.input_rows(shard, ["id", "text"], stored)
            for stage, column in _QUOTED_COLUMNS.items():
                if stage in shard.stages:
                    values = tables.folder.read_table(shard.stages[stage], [column])[column]
                    table = table.append_column(column, values.take(stored))
            for row, document in zip(wanted, table.to_pylist(), strict=True):
                text = CleanText(document["text"], [Span(**span) for span in document.get("hidden", [])])
                polarities = zip(document["clause_starts"], document["clause_polarities"], strict=True)
                yield row, _Quotable(document["id"], text, dict(polarities))
        first += len(live)
