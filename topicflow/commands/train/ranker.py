"""Training or adapting a reply ranker, and scoring it on dialogues that it has not seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from topicflow import approvals
from topicflow.approvals import references
from topicflow.commands.reply.conversations import turns_of
from topicflow.commands.train.corpora import Corpus, group_into_corpora
from topicflow.commands.train.paths import check_weights_file
from topicflow.config import Config
from topicflow.embed.encoder import SentenceEncoder
from topicflow.errors import InputError
from topicflow.hashing import text_key
from topicflow.notices import notify
from topicflow.outputs.tables import Rows
from topicflow.pipeline.executors.progress import Progress
from topicflow.pipeline.factories import choose_encoder, choose_languages
from topicflow.replying import evaluation
from topicflow.replying.contexts import TextTable, segmented, text_table
from topicflow.replying.ranker import save_ranker, shipped_ranker
from topicflow.replying.training import default_steps, draw_examples, fit_ranker
from topicflow.segmenters import make_segmenter
from topicflow.segmenters.protocol import Segmenter

# With fewer distinct replies than this, a batch has too few rivals to learn from.
_MIN_REPLIES = 30

# Bounds the time and memory that a large corpus takes. It is more than the default steps can use.
_MAX_TURNS = 100_000

# Enough questions to measure recall to within about two points.
_MAX_QUESTIONS = 2000

_SCORE_COLUMNS = ["corpus", "questions", "method", "recall_at_1", "mrr"]


@dataclass(frozen=True)
class _Dialogues:
    """One corpus's dialogues, each a list of turns: those to train on, and those held out for scoring."""

    name: str
    training: list[list[str]]
    held_out: list[list[str]]


def train_ranker(data: Any, output: Path, config: Config, progress: Progress) -> Rows:
    """Train a reply ranker and save it. Return its held-out scores, beside the default's and those of two cosines."""
    check_weights_file(output)
    segmenter = make_segmenter(config.segment.method, config.segment.weights)
    corpora = [_split(corpus, config) for corpus in group_into_corpora(data, config)]
    dialogues = [turns for corpus in corpora for turns in corpus.training + corpus.held_out]
    languages = choose_languages(config, [" ".join(turns) for turns in dialogues])
    encoder = choose_encoder(config.embed, languages)
    texts = sorted({turn for turns in dialogues for turn in turns})
    with progress.stage("Embedding", sum(map(len, texts))) as advance:
        table = text_table(texts, encoder, advance)

    examples = []
    for corpus in progress.track("Segmenting", corpora):
        examples.append(draw_examples([table.rows(turns) for turns in corpus.training], table, segmenter))
    start = None if config.train.from_scratch else shipped_ranker(encoder.space)
    steps = config.train.steps or default_steps(sum(map(len, examples)), adapting=start is not None)
    with progress.stage("Training", steps) as advance:
        record = _encoder_record(encoder, config)
        on_step = partial(advance, 1)
        ranker = fit_ranker(examples, table, record, steps=steps, start=start, seed=config.seed, on_step=on_step)
    save_ranker(ranker, output)
    approvals.grant(references.of_encoder(encoder.name), output)

    scorers: dict[str, evaluation.Scorer] = {"trained": ranker.scores}
    if start:
        scorers["default"] = start.general_scores
    scorers["last turn"] = evaluation.last_turn_cosine
    scorers["all turns"] = evaluation.context_cosine
    rows: list[dict] = []
    for corpus in progress.track("Scoring", corpora):
        rows.extend(_score_rows(corpus, scorers, table, segmenter, config.seed))
    return Rows(_SCORE_COLUMNS, rows)


def _split(corpus: Corpus, config: Config) -> _Dialogues:
    """Read a corpus's dialogues, and hold some out. Hashes choose them, so their order does not matter."""
    conversations = [turns_of(document, config) for document in corpus.documents]
    dialogues = [turns for turns in conversations if len(turns) > 1]
    n_unused = len(conversations) - len(dialogues)
    # A copy of a held-out dialogue must not be trained on.
    dialogues_by_key = {text_key("\n".join(turns)): turns for turns in dialogues}
    dialogues = _within_limit([dialogues_by_key[key] for key in sorted(dialogues_by_key)], corpus.name)

    n_held_out = min(len(dialogues) - 1, math.ceil(config.train.holdout * len(dialogues)))
    training = dialogues[n_held_out:]
    n_replies = len({turn for turns in training for turn in turns[1:]})
    if n_replies < _MIN_REPLIES:
        raise InputError(
            f"{corpus.name}: there are {n_replies} distinct replies to train on, and {_MIN_REPLIES} are needed. "
            "Give more dialogues: transcripts, or records whose `units` are the turns."
        )
    if n_unused:
        notify(f"{corpus.name}: {n_unused} document(s) have under two turns, and are not used.")
    return _Dialogues(corpus.name, training, dialogues[:n_held_out])


def _within_limit(dialogues: list[list[str]], name: str) -> list[list[str]]:
    """Keep dialogues until they hold `_MAX_TURNS` turns, and say if any are left out."""
    turn_totals = np.cumsum([len(turns) for turns in dialogues])
    n_kept = int(np.searchsorted(turn_totals, _MAX_TURNS)) + 1
    if n_kept < len(dialogues):
        notify(f"{name}: training on a sample of {n_kept:,} of its {len(dialogues):,} dialogues.")
    return dialogues[:n_kept]


def _encoder_record(encoder: SentenceEncoder, config: Config) -> dict[str, Any]:
    """Return what a ranker's file keeps of an encoder, to find it again and to notice if it has changed."""
    return {
        "name": encoder.name,
        "revision": encoder.revision,
        "identity": encoder.identity,
        "space": encoder.space,
        "prefix": config.embed.prefix,
        "variant": encoder.variant,
    }


def _score_rows(
    corpus: _Dialogues, scorers: dict[str, evaluation.Scorer], table: TextTable, segmenter: Segmenter, seed: int
) -> Sequence[dict[str, Any]]:
    """Score each method on a corpus's held-out dialogues. There is no row if they are too few to give rivals."""
    questions = evaluation.draw_questions([table.rows(turns) for turns in corpus.held_out], _MAX_QUESTIONS, seed)
    if not questions:
        if corpus.held_out:
            notify(f"{corpus.name}: too few dialogues were held out to score the ranker on. Raise train.holdout.")
        return []
    contexts = segmented([question.turns for question in questions], table, segmenter)
    rows = []
    for method, scorer in scorers.items():
        ranks = evaluation.true_ranks(scorer, questions, contexts, table)
        scores = {"recall_at_1": round(float(np.mean(ranks == 1)), 3), "mrr": round(float(np.mean(1 / ranks)), 3)}
        rows.append({"corpus": corpus.name, "questions": len(questions), "method": method, **scores})
    return rows
