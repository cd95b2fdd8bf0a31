"""Adding, removing and shifting the boundaries between a long document's passages."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from topicflow.editing.draft import Draft
from topicflow.editing.places import Layout, Span, Target, find_places, ids_by_key, overlap
from topicflow.errors import ConfigError
from topicflow.pipeline.changes import Change
from topicflow.pipeline.cuts import FixedPassage, opening_keys
from topicflow.pipeline.topic_set import TopicSet
from topicflow.pipeline.topic_tables import Move
from topicflow.pipeline.topic_updates import with_fixed_passages, with_moves
from topicflow.support.notices import notify


def add_boundaries(draft: Draft, places: Sequence[str]) -> TopicSet:
    """Start a passage at the sentence that starts nearest to each place."""
    starts: dict[Layout, set[int]] = {}
    changed = []
    for document, typed in _offsets(draft, places):
        offset = _nearest_start(document, typed)
        if offset in document.starts:
            raise ConfigError(f"A passage of {document.id!r} already starts at {offset}. Choose another sentence.")
        starts.setdefault(document, set(document.starts)).add(offset)
        changed.append((document, offset))
    return _logged(_with_starts(draft, starts), changed, "added")


def remove_boundaries(draft: Draft, places: Sequence[str]) -> TopicSet:
    """Join the passage that starts at each place with the one before."""
    starts: dict[Layout, set[int]] = {}
    changed = [(document, _boundary_at(document, typed)) for document, typed in _offsets(draft, places)]
    for document, offset in changed:
        starts.setdefault(document, set(document.starts)).discard(offset)
    return _logged(_with_starts(draft, starts), changed, "removed")


def shift_boundaries(draft: Draft, wanted: Mapping[str, int]) -> TopicSet:
    """Let the passage that starts at each place start at the sentence nearest to another offset."""
    starts: dict[Layout, set[int]] = {}
    changed = []
    for (document, typed), typed_end in zip(_offsets(draft, wanted), wanted.values(), strict=True):
        old, new = _boundary_at(document, typed), _nearest_start(document, typed_end)
        others = starts.setdefault(document, set(document.starts))
        others.discard(old)
        before = max(offset for offset in others if offset < old)
        after = min(offset for offset in [*others, len(document.text)] if offset > old)
        if new == old or not before < new < after:
            raise ConfigError(
                f"The boundary of {document.id!r} at {old} cannot go to the sentence at {new}. "
                f"Choose another sentence that starts between {before} and {after}."
            )
        others.add(new)
        changed.append((document, old))
    return _logged(_with_starts(draft, starts), changed, "shifted")


def with_passages_cut_out(draft: Draft, targets: Iterable[Target]) -> TopicSet:
    """Make the sentences that each target names into passages, and fix them, so that a new cut keeps their moves."""
    starts: dict[Layout, set[int]] = {}
    spans: dict[Layout, list[Span]] = {}
    for target in targets:
        if target.kind == "passage":
            document = target.document
            edges = {offset for span in target.spans for offset in span} - {len(document.text)}
            starts.setdefault(document, set(document.starts)).update(edges)
            spans.setdefault(document, []).extend(target.spans)
    return _with_starts(draft, starts, spans) if starts else draft.topics


def _offsets(draft: Draft, places: Collection[str]) -> Iterator[tuple[Layout, int]]:
    for document, parts in find_places(draft.corpus, draft.topics, places):
        if not parts:
            raise ConfigError(f"A boundary is a document and an offset in it. Write, for instance, {document.id}@1200.")
        if len(document.sentences) < 2:
            raise ConfigError(
                f"{document.id!r} is read whole, as a short text is, and so has no passages. Move it or its mentions."
            )
        yield document, int(parts["start"])


def _nearest_start(document: Layout, offset: int) -> int:
    if not 0 <= offset < len(document.text):
        raise ConfigError(f"{document.id!r} has {len(document.text):,} characters. Give an offset below that.")
    return min(document.possible_starts, key=lambda start: abs(start - offset))


def _boundary_at(document: Layout, offset: int) -> int:
    boundary = _nearest_start(document, offset)
    if boundary not in document.starts[1:]:
        raise ConfigError(
            f"{document.id!r} has no boundary at {offset}. Give the start of any of its passages but the first; "
            "`topicflow export PROJECT segments` lists them."
        )
    return boundary


def _with_starts(
    draft: Draft, starts: Mapping[Layout, set[int]], also_fixed: Mapping[Layout, list[Span]] | None = None
) -> TopicSet:
    """Cut documents, and their copies, at these starts. A new passage keeps the move of the one that is most of it."""
    topics = draft.topics
    copies = ids_by_key(draft.corpus, {document.key for document in starts})
    topic_of_key = {move.key: move.topic for move in topics.moves if not move.is_further}
    fixed, moves = [], []
    ended: set[tuple[str, bytes]] = set()
    for document, offsets in starts.items():
        old, new = document.passages, list(pairwise([*sorted(offsets), len(document.text)]))
        ids = copies[document.key]
        gone = {span: document.key_of(span) for span in old if span not in new}
        ended.update((id_, key) for id_ in ids for key in gone.values())
        openings = opening_keys(document.text, document.sentences)
        asked_for = also_fixed[document] if also_fixed else []
        for span in new:
            if span not in old or any(overlap(span, other) for other in asked_for):
                inside = [number for number, start in enumerate(document.sentences) if span[0] <= start < span[1]]
                fixed += [FixedPassage(id_, document.key_of(span), openings[inside[0]], len(inside)) for id_ in ids]

        sources = {span: max(old, key=lambda other: overlap(span, other)) for span in new if span not in old}
        for span, source in sources.items():
            if gone[source] in topic_of_key:
                moves += [Move(id_, document.key_of(span), topic_of_key[gone[source]], "passage") for id_ in ids]
        inherited = {topic_of_key.get(gone[source]) for source in sources.values()}
        if any(key in topic_of_key and topic_of_key[key] not in inherited for key in gone.values()):
            notify(f"A moved passage of {document.id!r} has joined a longer one, so its move no longer holds.")

    ended_keys = {key for _, key in ended}
    fixed += [passage for passage in topics.fixed_passages if passage.key not in ended_keys]
    new_keys = {move.key for move in moves}
    moves += [move for move in topics.moves if (move.id, move.key) not in ended and move.key not in new_keys]
    return with_fixed_passages(with_moves(topics, moves), fixed)


def _logged(topics: TopicSet, changed: list[tuple[Layout, int]], verb: str) -> TopicSet:
    """Log each changed boundary under the topic that the text after it had."""
    counts = Counter(
        next(segment["topic"] for segment in document.assigned["segments"] if offset < segment["end"])
        for document, offset in changed
    )
    for topic_id, count in sorted(counts.items()):
        detail = f"{count:,} {'boundary' if count == 1 else 'boundaries'} {verb} here"
        topics = topics.with_change(Change("recut", topic_id, detail=detail))
    return topics
