"""`train --replies`: train a reply ranker, and score it on held-out dialogues.

Each turn of a dialogue is the right reply to the turns before it, and the other replies in its batch are the negatives.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from topicflow.config import Config
from topicflow.embed.devices import seeded
from topicflow.embed.encoder import SentenceEncoder
from topicflow.errors import InputError
from topicflow.exports.tables import Rows
from topicflow.exports.writing import check_weights_file
from topicflow.pipeline.factories import choose_encoder, choose_languages
from topicflow.replies import evaluation
from topicflow.replies.conversations import Context, TextTable, segmented, text_table, turns_of
from topicflow.replies.matching import Matcher
from topicflow.replies.ranker import Ranker, ReplyNetwork, match, save_ranker
from topicflow.segmentation.methods import make_segmenter
from topicflow.segmentation.methods.protocol import Segmenter
from topicflow.segmentation.training.corpora import Corpus, group_into_corpora
from topicflow.store import approvals
from topicflow.support.files import text_key
from topicflow.support.notices import notify
from topicflow.support.progress import Progress

# With fewer distinct replies than this, a batch has too few negatives to learn from.
_MIN_REPLIES = 30

# Bounds the time and memory that a large corpus takes. It is more than the default steps can use.
_MAX_TURNS = 100_000

# Enough questions to measure recall to within about two points.
_MAX_QUESTIONS = 2000

_SCORE_COLUMNS = ["corpus", "questions", "method", "recall_at_1", "mrr"]

# Each example's negatives are the replies of the others in its batch.
_BATCH_SIZE = 32

# By default, training sees each example about this many times, up to `_MAX_STEPS`.
_EPOCHS = 3
_MAX_STEPS = 3000

# Random weights need about this many steps to learn even that a high cosine is good.
_MIN_STEPS = 100

# The rate at the start, which falls to zero.
_LEARNING_RATE = 5e-3

# Ten times AdamW's default, since the network could learn a small set of dialogues by heart.
_WEIGHT_DECAY = 0.1


@dataclass(frozen=True)
class _Dialogues:
    """One corpus's dialogues, each a list of turns: those to train on, and those held out for scoring."""

    name: str
    training: list[list[str]]
    held_out: list[list[str]]


@dataclass(frozen=True)
class _Example:
    """A conversation so far, and the row of the turn that came next."""

    context: Context
    reply: int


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
        examples.append(_draw_examples([table.rows(turns) for turns in corpus.training], table, segmenter))
    steps = config.train.steps or _default_steps(sum(map(len, examples)))
    with progress.stage("Training", steps) as advance:
        record = _encoder_record(encoder, config)
        on_step = partial(advance, 1)
        ranker = _fit_ranker(examples, table, record, steps=steps, seed=config.seed, on_step=on_step)
    save_ranker(ranker, output)
    approvals.grant(approvals.of_encoder(encoder.name), output)

    scorers: dict[str, evaluation.Scorer] = {"trained": ranker.scores, "default": Matcher(encoder).scores}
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
        "dimensions": encoder.dimensions,
    }


def _draw_examples(dialogues: Sequence[np.ndarray], table: TextTable, segmenter: Segmenter) -> list[_Example]:
    """Make an example of each turn that follows another. Its context is segmented without the turns to come."""
    places = evaluation.reply_places(dialogues)
    contexts = segmented([dialogues[number][:end] for number, end in places], table, segmenter)
    replies = [int(dialogues[number][end]) for number, end in places]
    return [_Example(context, reply) for context, reply in zip(contexts, replies, strict=True)]


def _default_steps(n_examples: int) -> int:
    """Return how many steps to train for, unless the user says."""
    steps = min(_MAX_STEPS, 1 + _EPOCHS * n_examples // _BATCH_SIZE)
    return max(steps, _MIN_STEPS)


def _fit_ranker(
    corpora: Sequence[Sequence[_Example]],
    table: TextTable,
    encoder: dict[str, Any],
    *,
    steps: int,
    seed: int,
    on_step: Callable[[], None],
) -> Ranker:
    """Train a ranker. `encoder` describes the one that made the table.

    A batch comes from one corpus, since telling corpora apart would teach nothing about replies.
    """
    rng = np.random.default_rng(seed)
    # Between counting each corpus equally and counting each example equally.
    corpus_weights = np.sqrt([len(examples) for examples in corpora])
    with seeded(seed):
        ranker = _untrained(corpora, table, encoder)
        optimiser = torch.optim.AdamW(
            ranker.network.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True
        )
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, start_factor=1, end_factor=0, total_iters=steps)
        ranker.network.train()
        for _ in range(steps):
            examples = corpora[rng.choice(len(corpora), p=corpus_weights / corpus_weights.sum())]
            chosen = rng.choice(len(examples), min(_BATCH_SIZE, len(examples)), replace=False)
            optimiser.zero_grad()
            _loss(ranker, [examples[index] for index in chosen], table, rng).backward()
            optimiser.step()
            schedule.step()
            on_step()
    ranker.network.eval()
    return ranker


def _untrained(corpora: Sequence[Sequence[_Example]], table: TextTable, encoder: dict[str, Any]) -> Ranker:
    """Count the replies' tokens, and give them a new network."""
    replies = sorted({example.reply for examples in corpora for example in examples})
    frequencies = table.tokens[replies].getnnz(axis=0)
    return Ranker(ReplyNetwork(table.vectors.shape[1]), frequencies, len(replies), encoder)


def _loss(ranker: Ranker, batch: Sequence[_Example], table: TextTable, rng: np.random.Generator) -> torch.Tensor:
    """Return the cross-entropy of finding each example's reply among the batch's, and some turns already said."""
    replies = [example.reply for example in batch]
    # Without these, the best match for a conversation would be a copy of one of its turns.
    repeats = [rng.choice(example.context.turns) for example in batch[: len(batch) // 4]]
    candidates, positions = np.unique([*replies, *repeats], return_inverse=True)
    matches = match([example.context for example in batch], candidates, table, ranker.idf)
    targets = torch.from_numpy(positions[: len(batch)])
    match_scores = ranker.network.match_scores(matches)
    # The match must stand alone, since the continuation score is of little use on another kind of dialogue.
    whole_scores = match_scores.detach() + ranker.network.continuation_scores(matches)
    return cross_entropy(match_scores, targets) + cross_entropy(whole_scores, targets)


def _score_rows(
    corpus: _Dialogues, scorers: dict[str, evaluation.Scorer], table: TextTable, segmenter: Segmenter, seed: int
) -> Sequence[dict[str, Any]]:
    """Score each method on a corpus's held-out dialogues. There is no row if they are too few to give distractors."""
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
