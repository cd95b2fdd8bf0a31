"""Rank each conversation's candidate replies, by similarity or with a user's ranker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from topicflow.config import Config
from topicflow.embed.encoder import SentenceEncoder
from topicflow.errors import ConfigError
from topicflow.exports.tables import Rows
from topicflow.pipeline.factories import choose_encoder, choose_languages, recorded_encoder
from topicflow.readers.document import Document
from topicflow.replies.conversations import (
    EMPTY,
    MAX_TURNS,
    Candidate,
    Context,
    latest_turns,
    listed_candidates,
    segmented,
    text_table,
)
from topicflow.replies.evaluation import Scorer
from topicflow.replies.matching import Matcher, chance_level
from topicflow.segmentation.methods.protocol import Segmenter
from topicflow.store import approvals
from topicflow.support.arrays import largest
from topicflow.support.notices import notify
from topicflow.support.progress import Progress

_RANKING_COLUMNS = ["id", "reply", "fits", "ranked", "skipped"]

# Why a conversation gets none of the stock answers.
_NO_FIT = "no answer fits"

# Conversations are embedded this many at a time, which bounds the memory that their vectors take.
_BATCH_CONVERSATIONS = 1000


@dataclass(frozen=True)
class _Method:
    """A way to score replies, the encoder whose vectors it reads, and the segmenter if it reads segments."""

    scorer: Scorer
    encoder: SentenceEncoder
    segmenter: Segmenter | None = None


def rank_replies(
    documents: Sequence[Document],
    answers: list[Candidate] | None,
    ranker_file: Path | None,
    top: int,
    config: Config,
    progress: Progress,
) -> Rows:
    """Return a row with the `top` replies to each conversation: among `answers`, or else those that it lists."""
    conversations = latest_turns(documents, config, MAX_TURNS)
    candidates = []
    for document, turns in zip(documents, conversations, strict=True):
        candidates.append((answers or listed_candidates(document)) if turns else [])
    method = _stored_method(ranker_file, config) if ranker_file else _default_method(conversations, config)

    rows = []
    with progress.stage("Ranking", len(documents)) as advance:
        all_scores = _scores(method, conversations, candidates)
        for document, offered, scores in zip(documents, candidates, all_scores, strict=True):
            # A trained ranker's scores have no level of chance, and it may have learned answers unlike their questions.
            fits = None if ranker_file or not offered else bool(scores.max() >= chance_level(len(offered)))
            row = _row(document.id, offered, scores, top, fits)
            # A record's own candidates were written for it, but no stock answer need be about it.
            if answers and fits is False:
                row.update(reply=None, skipped=_NO_FIT)
            rows.append(row)
            advance(1)
    if n_unanswered := sum(row["skipped"] == _NO_FIT for row in rows):
        notify(f"No answer fits {n_unanswered} conversation(s), which get no `reply`. `ranked` has the nearest ones.")
    return Rows(_RANKING_COLUMNS, rows)


def _default_method(conversations: Sequence[list[str]], config: Config) -> _Method:
    """Match by similarity, with the encoder that the language or the settings call for."""
    languages = choose_languages(config, [" ".join(turns) for turns in conversations])
    encoder = choose_encoder(config.embed, languages)
    return _Method(Matcher(encoder).scores, encoder)


def _stored_method(path: Path, config: Config) -> _Method:
    """Load a user's ranker, with the encoder that it was trained with."""
    from topicflow.replies.ranker import load_ranker
    from topicflow.segmentation.methods import make_segmenter

    ranker = load_ranker(path)
    recorded = ranker.encoder
    if config.embed.encoder != "auto":
        raise ConfigError(f"{path} brings its own encoder, {recorded['name']}. Leave out --encoder.")
    approvals.require(approvals.of_encoder(recorded["name"]), path)
    settings = config.embed.model_copy(update={key: recorded.get(key) for key in ("prefix", "variant", "dimensions")})
    segmenter = make_segmenter(config.segment.method, config.segment.weights)
    return _Method(ranker.scores, recorded_encoder(settings, recorded, str(path)), segmenter)


def _scores(
    method: _Method, conversations: Sequence[list[str]], candidates: Sequence[list[Candidate]]
) -> Iterator[np.ndarray]:
    """Yield the scores of each conversation's candidates. One with no turns has none."""
    for start in range(0, len(conversations), _BATCH_CONVERSATIONS):
        batch = slice(start, start + _BATCH_CONVERSATIONS)
        texts = [turn for turns in conversations[batch] for turn in turns]
        texts += [candidate.text for offered in candidates[batch] for candidate in offered]
        table = text_table(texts, method.encoder)
        for turns, offered in zip(conversations[batch], candidates[batch], strict=True):
            if not turns:
                yield np.zeros(0)
                continue
            rows = table.rows(turns)
            context = segmented([rows], table, method.segmenter)[0] if method.segmenter else Context(rows, [])
            yield method.scorer(context, table.rows([candidate.text for candidate in offered]), table)


def _row(
    conversation_id: str, candidates: list[Candidate], scores: np.ndarray, top: int, fits: bool | None
) -> dict[str, Any]:
    """Return one conversation's result."""
    ranked = []
    for position in largest(scores, top):
        candidate = candidates[position]
        ranked.append({"id": candidate.id, "text": candidate.text, "score": round(float(scores[position]), 4)})
    if not ranked:
        return {"id": conversation_id, "reply": None, "fits": None, "ranked": [], "skipped": EMPTY}
    return {"id": conversation_id, "reply": ranked[0]["text"], "fits": fits, "ranked": ranked, "skipped": None}
