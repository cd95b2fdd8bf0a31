"""Training the reply ranker: each turn of a dialogue is the right reply to the turns before it."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from topicflow.replying.contexts import Context, TextTable, segmented
from topicflow.replying.evaluation import reply_places
from topicflow.replying.features import match
from topicflow.replying.network import ReplyNetwork
from topicflow.replying.ranker import Ranker
from topicflow.segmenters.protocol import Segmenter

# Each example's rivals are the replies of the others in its batch.
_BATCH_SIZE = 32

# By default, training sees each example about this many times, up to `_MAX_STEPS`.
_EPOCHS = 3
_MAX_STEPS = 3000

# Random weights need about this many steps to learn even that a high cosine is good.
_MIN_STEPS_FROM_SCRATCH = 100

# The rate at the start, which falls to zero. Adapting takes smaller steps, so that few dialogues do no harm.
_LEARNING_RATE = 5e-3
_ADAPTING_RATE = 1e-3

# Ten times AdamW's default, since the network could learn a small set of dialogues by heart.
_WEIGHT_DECAY = 0.1


@dataclass(frozen=True)
class Example:
    """A conversation so far, and the row of the turn that came next."""

    context: Context
    reply: int


def draw_examples(dialogues: Sequence[np.ndarray], table: TextTable, segmenter: Segmenter) -> list[Example]:
    """Make an example of each turn that follows another. Its context is segmented without the turns to come."""
    places = reply_places(dialogues)
    contexts = segmented([dialogues[number][:end] for number, end in places], table, segmenter)
    replies = [int(dialogues[number][end]) for number, end in places]
    return [Example(context, reply) for context, reply in zip(contexts, replies, strict=True)]


def default_steps(n_examples: int, *, adapting: bool) -> int:
    """Return how many steps to train for, unless the user says."""
    steps = min(_MAX_STEPS, 1 + _EPOCHS * n_examples // _BATCH_SIZE)
    return steps if adapting else max(steps, _MIN_STEPS_FROM_SCRATCH)


def fit_ranker(
    corpora: Sequence[Sequence[Example]],
    table: TextTable,
    encoder: dict[str, Any],
    *,
    steps: int,
    start: Ranker | None = None,
    seed: int = 0,
    on_step: Callable[[], None] = lambda: None,
) -> Ranker:
    """Train a ranker, or adapt the one given as `start`. `encoder` describes the one that made the table.

    A batch comes from one corpus, since telling corpora apart would teach nothing about replies.
    """
    rng = np.random.default_rng(seed)
    # Between counting each corpus equally and counting each example equally.
    corpus_weights = np.sqrt([len(examples) for examples in corpora])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        ranker = _untrained(corpora, table, encoder, start)
        rate = _ADAPTING_RATE if start else _LEARNING_RATE
        optimiser = torch.optim.AdamW(ranker.network.parameters(), rate, weight_decay=_WEIGHT_DECAY, fused=True)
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


def _untrained(
    corpora: Sequence[Sequence[Example]], table: TextTable, encoder: dict[str, Any], start: Ranker | None
) -> Ranker:
    """Count the replies' tokens, and give them a new network or a copy of the starting one."""
    replies = sorted({example.reply for examples in corpora for example in examples})
    frequencies = table.tokens[replies].getnnz(axis=0)
    if start is None:
        return Ranker(ReplyNetwork(table.vectors.shape[1]), frequencies, len(replies), encoder)
    return Ranker(
        deepcopy(start.network), start.document_frequencies + frequencies, start.n_turns + len(replies), encoder
    )


def _loss(ranker: Ranker, batch: Sequence[Example], table: TextTable, rng: np.random.Generator) -> torch.Tensor:
    """Return the cross-entropy of finding each example's reply among the batch's, and some turns already said."""
    replies = [example.reply for example in batch]
    # Without these, the best match for a conversation would be a copy of one of its turns.
    repeats = [rng.choice(example.context.turns) for example in batch[: len(batch) // 4]]
    candidates, positions = np.unique([*replies, *repeats], return_inverse=True)
    matches = match([example.context for example in batch], candidates, table, ranker.idf)
    targets = torch.from_numpy(positions[: len(batch)])
    match_scores = ranker.network.match_scores(matches)
    # The match must stand alone, since the sequel's part is of little use on another kind of dialogue.
    whole_scores = match_scores.detach() + ranker.network.sequel_scores(matches)
    return cross_entropy(match_scores, targets) + cross_entropy(whole_scores, targets)
