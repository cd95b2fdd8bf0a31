"""Mentions: each topic that a document speaks of, with the clause that says it best, and its sentiment."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from topicflow.coding.sentiment import mention_sentiment
from topicflow.exports.tables import MENTION_LISTS
from topicflow.pipeline.assigner import Assigner, Assignments
from topicflow.pipeline.coded_clauses import further_codes, has_code
from topicflow.pipeline.corpus import flat_values, list_lengths
from topicflow.pipeline.passages import Passages, clauses_of, places

# The topic of a clause that speaks of none.
_NO_TOPIC = -1

# A clause with this share of a topic stands for it, though a clause is less like a model's texts than they are.
_PLAIN_SHARE = 0.9
# Where topics are fitted on clauses, so does one of this likeness, which is a little below that of a familiar text.
# Against people's codes for reviews and survey answers, F1 is level from -0.5 to 0.5; `confident` ones miss too many.
_LEAST_LIKENESS = -0.25

# An unfamiliar clause of up to this many characters, which is two or three words, is a fragment.
_LONGEST_FRAGMENT = 15

# A clause's topic has at least this share of its text, whatever the whole suggests, so that the shares list it.
_SMALLEST_SHARE = 0.03

# Above that of any other clause, so that a mention shows the words that the user corrected.
_MOVED_APTNESS = 2


@dataclass(frozen=True)
class ClauseTopics:
    """What is known of each clause of some rows. Every array is of shape (clauses,).

    Attributes:
        clauses: The clauses.
        rows: Each one's row.
        topics: Its own topic, as a position in `Assigner.live`: its segment's, unless it was assigned by itself.
        subtopics: Its subtopic.
        scores: Its topic's share.
        is_confident: Whether it is `confident`, as a text would be.
        is_sure: Whether it stands for that topic, even in a document that is mainly about another.
        is_familiar: Whether it is like the texts that the topics were formed from.
        is_coded: Whether that topic is a codebook's code, which it then always stands for.
        aptness: How well it says its topic, as against the other clauses of its row.
        former_topics: The topic that it had before the user moved it or its passage, or -1 if neither was moved.
    """

    clauses: Passages
    rows: np.ndarray
    topics: np.ndarray
    subtopics: np.ndarray
    scores: np.ndarray
    is_confident: np.ndarray
    is_sure: np.ndarray
    is_familiar: np.ndarray
    is_coded: np.ndarray
    aptness: np.ndarray
    former_topics: np.ndarray

    @property
    def is_moved(self) -> np.ndarray:
        """Whether the user has given each clause its topic."""
        return self.former_topics >= 0


def clause_topics(
    assigner: Assigner, unit: str, table: pa.Table, segments: Passages, of_segments: Assignments
) -> ClauseTopics:
    """Give each clause a topic. A text's only clause, and a long document's sentences, have that of their segment."""
    clauses = clauses_of(table)
    rows = np.array(clauses.rows, np.int64)
    homes = _places(segments).searchsorted(_places(clauses), "right") - 1
    found = ClauseTopics(
        clauses,
        rows,
        topics=of_segments.topics[homes],
        subtopics=of_segments.subtopics[homes],
        scores=of_segments.scores[homes],
        is_confident=of_segments.confident[homes],
        is_sure=of_segments.confident[homes] | (unit == "segment"),
        is_familiar=of_segments.familiar[homes],
        is_coded=has_code(assigner, of_segments.clusters)[homes],
        aptness=np.zeros(len(rows)),
        former_topics=np.full(len(rows), -1),
    )
    if clauses.vectors:
        found.aptness[:] = [
            vector @ segments.vectors[home] for vector, home in zip(clauses.vectors, homes, strict=True)
        ]

    is_apart = list_lengths(table, "clause_starts") > 1
    if unit != "clause":
        is_apart &= _is_one_piece(table)
    if len(apart := np.flatnonzero(is_apart[rows])):
        passages = clauses.take(apart)
        features = passages.features(assigner.model)
        own = assigner.assign(features, passages.words)
        found.topics[apart] = own.topics
        found.subtopics[apart] = own.subtopics
        found.scores[apart] = found.aptness[apart] = own.scores
        found.is_confident[apart] = own.confident
        is_plain = own.confident | (own.scores >= _PLAIN_SHARE)
        if unit == "clause":
            is_plain |= assigner.likeness(features, passages.words, own.topics) >= _LEAST_LIKENESS
        # The clause of a retired topic does not speak of its second choice.
        found.is_sure[apart] = is_plain & (assigner.position_of_cluster[own.clusters] >= 0)
        found.is_familiar[apart] = own.familiar
        found.is_coded[apart] = has_code(assigner, own.clusters)
    found.is_sure[found.is_coded] = found.is_confident[found.is_coded] = True

    is_in_cut_row = np.bincount(segments.rows)[rows] > 1
    _apply_moves(assigner, found, np.where(is_in_cut_row, assigner.moved_to(segments.stored_texts)[homes], -1))
    return found


def _apply_moves(assigner: Assigner, found: ClauseTopics, chosen: np.ndarray) -> None:
    """Give each clause the topic that the user chose for it, or else the one `chosen` for its passage, in place."""
    for clause, topics in assigner.mentioned(found.clauses.stored_texts).items():
        chosen[clause] = topics[0]
        found.aptness[clause] = _MOVED_APTNESS
    moved = np.flatnonzero(chosen >= 0)
    found.former_topics[moved] = found.topics[moved]
    if len(changed := moved[chosen[moved] != found.topics[moved]]):
        features = found.clauses.take(changed).features(assigner.model)
        found.subtopics[changed] = assigner.subtopics_in(chosen[changed], features)
    found.topics[moved] = chosen[moved]
    found.scores[moved] = 1
    found.is_sure[moved] = found.is_confident[moved] = found.is_familiar[moved] = True
    # The user's word counts as a code does, unless it is that the clause has none.
    found.is_coded[moved] = bool(assigner.model.codes) & ~_uncoded_topics(assigner)[chosen[moved]]


def shares_among_clauses(
    assigner: Assigner, unit: str, table: pa.Table, found: ClauseTopics, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return which rows have their main topic chosen among their clauses', and every row's shares.

    The whole text's `shares`, of shape (rows, live topics), choose it: they see which subject matters most, but alone
    they may name one that no clause has. A moved text and a flood's notice keep theirs. A code goes before any other.
    Where clauses are not the unit, only a short text with a moved clause is chosen so.
    """
    is_junk = _junk_topics(assigner)
    has_moved_clause = np.bincount(found.rows, found.is_moved, len(table)) > 0
    is_alone = np.bincount(found.rows, minlength=len(table))[found.rows] == 1
    is_eligible = found.is_familiar & (~is_junk[found.topics] | (found.is_moved & is_alone))
    if unit != "clause":
        is_eligible &= found.is_sure | (found.topics == shares.argmax(axis=1)[found.rows])
    row_has_code = np.isin(found.rows, found.rows[found.is_coded])
    is_eligible = np.where(row_has_code, found.is_coded, is_eligible)
    has_topic = np.zeros(shares.shape, bool)
    has_topic[found.rows[is_eligible], found.topics[is_eligible]] = True
    if unit == "clause":
        is_chosen = has_moved_clause | ((list_lengths(table, "clause_starts") > 1) & ~is_junk[shares.argmax(axis=1)])
    else:
        is_chosen = has_moved_clause & _is_one_piece(table)
    is_chosen &= has_topic.any(axis=1) & (assigner.moved_to(table["text"].to_pylist()) < 0)
    kept = np.where(has_topic, _with_shares_moved(found, shares) + _SMALLEST_SHARE, 0)[is_chosen]
    shares = shares.copy()
    shares[is_chosen] = kept / kept.sum(axis=1, keepdims=True)
    return is_chosen, shares


def _with_shares_moved(found: ClauseTopics, shares: np.ndarray) -> np.ndarray:
    """Let each moved clause take along its part, by characters, of the share that its former topic has of the text."""
    former = np.where(found.is_moved, found.former_topics, found.topics)
    lengths = np.array([len(text) for text in found.clauses.stored_texts])
    totals = np.zeros(shares.shape)
    np.add.at(totals, (found.rows, former), lengths)
    moved = np.flatnonzero(found.is_moved)
    sources = (found.rows[moved], former[moved])
    taken = shares[sources] * lengths[moved] / totals[sources]
    shares = shares.copy()
    np.subtract.at(shares, sources, taken)
    np.add.at(shares, (found.rows[moved], found.topics[moved]), taken)
    return shares


def mention_lists(
    assigner: Assigner,
    unit: str,
    table: pa.Table,
    found: ClauseTopics,
    main_topics: np.ndarray,
    main_scores: np.ndarray,
) -> pa.Array:
    """List each row's mentions in the order of their words, given its main topic's position and score."""
    rows = found.rows
    moved_to = assigner.moved_to(table["text"].to_pylist())

    # A clause that is no clear case of a topic goes on about the document's, or among many subjects, about none.
    is_main = found.topics == main_topics[rows]
    if unit == "clause":
        topics = np.where(found.is_sure | (is_main & found.is_familiar), found.topics, _NO_TOPIC)
    else:
        topics = np.where(found.is_sure, found.topics, main_topics[rows])
        is_short = np.array([len(text) <= _LONGEST_FRAGMENT for text in found.clauses.texts], bool)
        topics[is_short & ~found.is_familiar & ~found.is_sure] = _NO_TOPIC
    for row in np.flatnonzero(moved_to >= 0).tolist():
        topics[_moved_clauses(found, np.flatnonzero((rows == row) & ~found.is_moved))] = moved_to[row]
    is_own = topics == found.topics
    scores = np.where(is_own, found.scores, main_scores[rows])
    aptness = np.where(is_own, found.aptness, found.aptness - 1)

    # A clause is listed again for each further code. Those of a long document go by their segments alone.
    further = further_codes(assigner, found.clauses.take(range(len(rows) if unit == "clause" else 0)), found.is_moved)
    clauses = np.append(np.arange(len(rows)), further.clauses)
    topics = np.append(topics, further.topics)
    scores = np.append(scores, further.scores)
    aptness = np.append(aptness, np.where(found.is_moved[further.clauses], _MOVED_APTNESS, further.scores - 1))

    is_junk = _junk_topics(assigner)
    is_uncoded = _uncoded_topics(assigner)
    is_silent = is_junk[main_topics] | ((moved_to >= 0) & is_uncoded[moved_to])
    topics[is_junk[topics] | is_uncoded[topics] | is_silent[rows[clauses]]] = _NO_TOPIC
    members: dict[tuple[int, int], list[int]] = defaultdict(list)
    for entry in np.flatnonzero(topics != _NO_TOPIC).tolist():
        members[rows[clauses[entry]], topics[entry]].append(entry)

    polarities = _clause_polarities(table)
    mentions: list[list[dict]] = [[] for _ in range(len(table))]
    for (row, topic), entries in members.items():
        best = max(entries, key=aptness.__getitem__)
        start, end = found.clauses.spans[clauses[best]]
        mention = {"topic": assigner.ids[topic], "start": start, "end": end, "score": scores[best]}
        mentions[row].append(mention | {"sentiment": mention_sentiment(polarities[clauses[entries]])})
    # The user has said what a moved text is about, even if it has no clause.
    for row in np.flatnonzero((moved_to >= 0) & ~is_silent & (list_lengths(table, "clause_starts") == 0)).tolist():
        whole = {"start": 0, "end": len(table["text"][row].as_py())}
        mentions[row].append({"topic": assigner.ids[moved_to[row]], **whole, "score": 1.0})
    return pa.array([sorted(listed, key=lambda mention: mention["start"]) for listed in mentions], MENTION_LISTS)


def _places(passages: Passages) -> np.ndarray:
    return places(np.array(passages.rows), np.array([start for start, _ in passages.spans], np.int64))


def _moved_clauses(found: ClauseTopics, clauses: np.ndarray) -> np.ndarray:
    """Return those of one row's clauses that a move of the row takes along: those of its largest subject."""
    if not len(clauses):
        return clauses
    lengths = [len(found.clauses.texts[clause]) for clause in clauses]
    largest = np.bincount(found.topics[clauses], lengths * found.scores[clauses]).argmax()
    return clauses[found.topics[clauses] == largest]


def _junk_topics(assigner: Assigner) -> np.ndarray:
    """Return whether each live topic is only of non-answers or of a flood, which speak of no subject."""
    by_rule = {cluster for cluster, added in enumerate(assigner.added, assigner.model.n_topics_) if added.wordings}
    return np.array([by_rule.issuperset(topic.clusters) for topic in assigner.live])


def _uncoded_topics(assigner: Assigner) -> np.ndarray:
    """Return whether each live topic is that of the texts which fit no code."""
    return np.array([assigner.model.uncoded == topic.clusters[0] for topic in assigner.live])


def _is_one_piece(table: pa.Table) -> np.ndarray:
    """Return whether each row is read whole, and not sentence by sentence."""
    if "piece_starts" not in table.column_names:
        return np.ones(len(table), bool)
    return list_lengths(table, "piece_starts") == 1


def _clause_polarities(table: pa.Table) -> np.ndarray:
    """Return the polarity of every clause of the rows, end to end. Each is NaN in a project that has none."""
    if "clause_polarities" not in table.column_names:
        return np.full(list_lengths(table, "clause_starts").sum(), np.nan)
    return flat_values(table, "clause_polarities")
