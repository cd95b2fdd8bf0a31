"""Moving documents, passages and mentions to a topic, taking moves back, and learning from the moves."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from topicflow.editing.boundaries import with_passages_cut_out
from topicflow.editing.draft import Draft
from topicflow.editing.places import Layout, Span, Target, find_targets, ids_by_key, overlap
from topicflow.editing.topics import live_topic
from topicflow.errors import ConfigError
from topicflow.pipeline.changes import Change
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.sampling import coded_parts, draw_passages, moved_passages
from topicflow.pipeline.topic_set import TopicSet
from topicflow.pipeline.topic_tables import EXEMPLARS, Move, MoveKind, keys_of_exemplars
from topicflow.pipeline.topic_updates import with_exemplars, with_moves
from topicflow.report.wording import counted
from topicflow.support.notices import notify


@dataclass(frozen=True)
class _Placed:
    """A text that is being moved: where it was named, and its topics, of which only a clause can have several."""

    place: str
    document: Layout
    kind: MoveKind
    topics: list[int]


def stored_texts(corpus: Corpus) -> Iterator[tuple[str, str]]:
    """Yield each document's id and its text as it is stored."""
    for table in corpus.live_inputs(["id", "text"]):
        yield from zip(table["id"].to_pylist(), table["text"].to_pylist(), strict=True)


def move(draft: Draft, wanted: Mapping[str, int]) -> TopicSet:
    """Give the texts at these places these topics, and with them every copy. Parts overrule their whole document."""
    targets = find_targets(draft.corpus, draft.topics, wanted)
    topic_ids = {place: live_topic(draft.topics.topics, topic_id).id for place, topic_id in wanted.items()}
    wholes = {place: target for place, target in targets.items() if target.kind == "document"}
    if wholes:
        draft = replace(draft, topics=_move_documents(draft, wholes, topic_ids))
    if parts := {place: target for place, target in targets.items() if place not in wholes}:
        draft = replace(draft, topics=_move_parts(draft, parts, topic_ids))

    topics = draft.topics
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for place, target in targets.items():
        counts[topic_ids[place]][target.kind] += len(target.spans)
    for topic_id in sorted(counts):
        what = " and ".join(counted(count, kind) for kind, count in counts[topic_id].items())
        topics = topics.with_change(Change("corrected", topic_id, detail=f"{what} placed here"))
    return topics


def _move_documents(draft: Draft, targets: Mapping[str, Target], topic_ids: Mapping[str, int]) -> TopicSet:
    """Move whole documents: all the passages of a long one, and the mentions of its main topic."""
    placed: dict[bytes, _Placed] = {}
    divided = []
    overruled: set[bytes] = set()
    main_moves = {(move.key, move.topic) for move in draft.topics.moves if move.kind == "mention"}
    for place, target in targets.items():
        document, topic = target.document, topic_ids[place]
        _note(placed, document.key, _Placed(place, document, "document", [topic]))
        # Where clauses are the unit, a document speaks of many things, and keeps its other mentions.
        if len(document.starts) > 1 and draft.corpus.unit != "clause":
            divided.append(Target(document, "passage", document.passages))
            for span in document.passages:
                placed[document.key_of(span)] = _Placed(place, document, "passage", [topic])
        if main_moves and document.assigned["topic"] != topic:
            keys = map(document.key_of, document.clauses)
            overruled.update(key for key in keys if (key, document.assigned["topic"]) in main_moves)
    return _with_placed(replace(draft, topics=with_passages_cut_out(draft, divided)), placed, overruled)


def _move_parts(draft: Draft, targets: Mapping[str, Target], topic_ids: Mapping[str, int]) -> TopicSet:
    """Move passages and mentions. Their documents' topics then follow from them."""
    topics = with_passages_cut_out(draft, targets.values())
    edges: dict[Layout, set[int]] = defaultdict(set)
    for target in targets.values():
        if target.kind == "passage":
            edges[target.document].update(offset for span in target.spans for offset in span)

    placed: dict[bytes, _Placed] = {}
    replaced: dict[bytes, dict[int, int]] = defaultdict(dict)
    overruled = set()
    topic_of_document = {move.key: move.topic for move in topics.moves if move.kind == "document"}
    for place, target in targets.items():
        document, topic = target.document, topic_ids[place]
        for span in _divided(target.spans, edges[document]) if target.kind == "passage" else target.spans:
            key = document.key_of(span)
            former = _topics_of_clause(topics, document, span) if target.kind == "mention" else []
            if target.topic is None:
                _note(placed, key, _Placed(place, document, target.kind, [topic]))
            elif replaced[key].setdefault(target.topic, topic) != topic:
                raise _two_topics(placed[key].place, place)
            else:
                placed[key] = _Placed(place, document, "mention", _replaced_in(topics, former, replaced[key]))
            whole = topic_of_document.get(document.key)
            if target.kind == "passage" or (whole in former and whole not in placed[key].topics):
                overruled.add(document.key)
    return _with_placed(replace(draft, topics=topics), placed, overruled)


def _divided(spans: list[Span], edges: Iterable[int]) -> list[Span]:
    """Cut adjoining spans wherever another passage of the same edit starts or ends."""
    inside = sorted(offset for offset in edges if spans[0][0] <= offset <= spans[-1][1])
    return list(pairwise(inside))


def _topics_of_clause(topics: TopicSet, document: Layout, span: Span) -> list[int]:
    """Return the live topics that a clause is listed under, the main one first."""
    key = document.key_of(span)
    own = sorted((move.is_further, move.topic) for move in topics.moves_by_key.get(key, ()) if move.kind == "mention")
    if own:
        return list(dict.fromkeys(topic for _, topic in own))
    mentions = [it for it in document.assigned["mentions"] if (it["start"], it["end"]) == span]
    mentions.sort(key=lambda it: (it["topic"] != document.assigned["topic"], -it["score"]))
    return [it["topic"] for it in mentions if topics.topics[it["topic"]].is_live]


def _replaced_in(topics: TopicSet, former: list[int], new_of_old: dict[int, int]) -> list[int]:
    """Return a clause's topics with some replaced. It is in the uncoded topic only if it has no other."""
    ids = list(dict.fromkeys([*(new_of_old.get(topic, topic) for topic in former), *new_of_old.values()]))
    return [topic for topic in ids if not topics.topics[topic].uncoded] or ids


def _note(placed: dict[bytes, _Placed], key: bytes, text: _Placed) -> None:
    first = placed.setdefault(key, text)
    if first.topics != text.topics:
        raise _two_topics(first.place, text.place)


def _two_topics(first: str, second: str) -> ConfigError:
    return ConfigError(
        f"{first!r} and {second!r} have the same text, so they cannot have different topics. Give both the same."
    )


def _with_placed(draft: Draft, placed: Mapping[bytes, _Placed], overruled: set[bytes]) -> TopicSet:
    """Store these moves, in place of the earlier ones of the same texts and of those with the `overruled` keys."""
    named = {text.document.id: text.document.key for text in placed.values()}
    with_clauses = any(text.kind == "mention" for text in placed.values())
    holders = ids_by_key(draft.corpus, {*placed, *named.values()}, with_clauses=with_clauses)
    # Each copy gets a record of its own, so that the move outlasts the erasing of any one of them.
    moves = [
        Move(document_id, key, topic, text.kind, is_further=rank > 0)
        for key, text in placed.items()
        for document_id in holders[key] | holders[text.document.key]
        for rank, topic in enumerate(text.topics)
    ]
    if n_copies := len({move.id for move in moves}.difference(named)):
        notify(f"{n_copies:,} other document(s) have the same text as a moved one, and go with it.")
    kept = [move for move in draft.topics.moves if move.key not in placed and move.key not in overruled]
    return with_moves(draft.topics, [*moves, *kept])


def unmove(draft: Draft, places: Sequence[str]) -> TopicSet:
    """Let the model decide the topics at these places again. A document's id stands for every move within it."""
    corpus, topics = draft.corpus, draft.topics
    # A moved document may since have left the project, or have another text.
    keys = {move.key for move in topics.moves if move.id in places}
    moved_ids = {move.id for move in topics.moves}
    for place, target in find_targets(corpus, topics, [place for place in places if place not in moved_ids]).items():
        document = target.document
        spans = list(target.spans)
        if target.kind != "mention":
            spans += [
                part for part in [*document.passages, *document.clauses] if any(overlap(part, it) for it in spans)
            ]
        own = topics.moves_by_key.keys() & map(document.key_of, spans)
        if not own:
            raise ConfigError(f"The {target.kind} {place!r} has not been moved. Leave it out of --unmove.")
        # Without one of its passages, a document is no longer all in the topic that it was moved to.
        keys |= own | ({document.key} if target.kind == "passage" else set())

    undone = {(move.key, move.topic) for move in topics.moves if move.key in keys}
    if not keys.isdisjoint(keys_of_exemplars(corpus.folder, topics.tables)):
        notify("What was learned from those moves still holds. --learn learns afresh, without them.")
    for topic_id, count in sorted(Counter(topic for _, topic in undone).items()):
        topics = topics.with_change(Change("corrected", topic_id, detail=f"{counted(count, 'move')} taken back here"))
    return with_moves(topics, [move for move in topics.moves if move.key not in keys])


def learn(draft: Draft, _: bool) -> TopicSet:
    """Learn from all the moves, so that like texts follow them. The topics are then due to be described again."""
    corpus, topics = draft.corpus, draft.topics
    if not topics.moves and EXEMPLARS not in topics.tables:
        raise ConfigError("There are no moves to learn from. Make some with --move or --from; see `topicflow review`.")
    moved = moved_passages(corpus, topics, topics.moves)
    parts = coded_parts(corpus, set(moved.ids) if topics.model.codes else ())
    taught = with_exemplars(topics, moved, parts, draw_passages(corpus, topics, draft.config.model))
    return taught.without_table("descriptions")
