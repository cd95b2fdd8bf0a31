"""The text that has arrived since the last fit: how far it has drifted, and the new topics that it forms."""

import numpy as np

from topicflow.hashing import text_key
from topicflow.pipeline.changes import Change
from topicflow.pipeline.draft import Draft
from topicflow.pipeline.known import read_known
from topicflow.pipeline.passages import Passages
from topicflow.pipeline.sampling import distinct, newest_passages
from topicflow.tracking.births import DOUBTFUL, find_births

_LARGEST_POOL = 10_000
# Beyond this many times the known texts, too few of a text's neighbours would be known to tell anything by.
_POOL_TO_KNOWN = 9


class Pool:
    """The newest texts since the last fit. They stay in it from one refresh to the next."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.known, self.known_keys = read_known(draft.folder, draft.tables)
        room = min(_LARGEST_POOL, _POOL_TO_KNOWN * len(self.known.topics))
        pooled = [shard for shard in draft.shards if shard.pooled]
        self.passages = newest_passages(draft.runner, pooled, room, by_segment=draft.by_segment)
        self.features = self.passages.features(draft.model) if len(self.passages) else None

    def drift(self) -> dict[str, float]:
        """Shares of the pool: its texts unlike any topic's, its words that the model lacks, its shift in topics."""
        if self.features is None:
            return {"texts": 0, "unfamiliar": 0, "unknown_words": 0, "topic_shift": 0}
        assigner, model = self.draft.assigner, self.draft.model
        verdicts, ignored = assigner.judge(self.features, self.passages.words), model.all_stop_words()
        words = [lower for own in self.passages.words for word in own if len(lower := word.lower()) > 1]
        unknown = [word not in model.vocabulary_.index for word in words if word not in ignored]
        before, now = (np.bincount(s, minlength=assigner.n_slots) / len(s) for s in (self.known.topics, verdicts.slots))
        shares = {
            "unfamiliar": 1 - verdicts.familiar.mean(),
            "unknown_words": sum(unknown) / max(1, len(unknown)),
            "topic_shift": np.abs(before - now).sum() / 2,
        }
        return {"texts": len(self.passages)} | {name: round(float(share), 4) for name, share in shares.items()}

    def form_topics(self) -> bool:
        """Whether any was born."""
        draft, keys = self.draft, map(text_key, self.passages.texts)
        rows = np.flatnonzero([key not in self.known_keys for key in keys])
        unused = self.passages.take(rows)
        if not (draft.config.refresh.births and draft.model.uses_embeddings) or unused.embeddings is None:
            return False
        assert self.features is not None
        slots = draft.assigner.judge(self.features.take(rows), unused.words).slots
        latest = np.array([id_ in draft.intake.fresh for id_ in unused.ids])
        themes = find_births(self.known, unused.embeddings, unused.words, slots, latest, draft.config.seed)
        return bool(themes.max() >= 0) and self._add(unused, themes)

    def _add(self, unused: Passages, themes: np.ndarray) -> bool:
        draft = self.draft
        texts = distinct(Passages.join([draft.sample, unused]))
        theme_of = dict(zip(map(text_key, unused.texts), themes, strict=True))
        labels = np.array([theme_of.get(text_key(text), -1) for text in texts.texts])
        slots = [slot for slot in draft.add_gates(texts, labels, undecided=labels == DOUBTFUL) if slot is not None]
        draft.changes += [Change("born", draft.add_topic([slot]).id) for slot in slots]
        return bool(slots)
