"""KeNet-style label-wise attention (Li, Chen and Zeng 2024): each label looks over a document's sentences."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

_STEPS = 40
_NAME = 5.0
_QUERY_PENALTY, _COMPANY_PENALTY = 10.0, 30.0
# With few documents the vectors carry the labels. With many the words do, and freer values would only fit noise.
_LEAST_VALUE_PENALTY, _VALUE_PENALTY_EACH = 0.3, 4e-4
_CELLS_AT_ONCE = 1 << 22


class Evidence(NamedTuple):
    """The sentences' documents and vectors, and the word rule's scores of each sentence and of each document."""

    owners: np.ndarray
    vectors: np.ndarray
    sentence_words: np.ndarray
    document_words: np.ndarray


class LabelAttention(nn.Module):
    """A label's query and value are the vector of its name, plus a correction that costs more the larger it is."""

    def __init__(self, names: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("names", torch.tensor(names.T.copy()))
        self.queries, self.values = (nn.Parameter(torch.zeros_like(self.names)) for _ in range(2))
        self.biases = nn.Parameter(torch.zeros(len(names)))
        # What the words of one label say of another, as wheat does of grain.
        self.company = nn.Parameter(torch.zeros(len(names), len(names)))
        # All labels share how much the name, the words and a place at the start count.
        self.in_query, self.in_value = nn.Parameter(torch.ones(3)), nn.Parameter(torch.ones(2))
        self.in_document = nn.Parameter(torch.ones(2))

    def forward(self, evidence: Evidence) -> tuple[torch.Tensor, torch.Tensor]:
        """Log-odds of shape (documents, labels), and attention of shape (sentences, labels)."""
        owners, vectors, words, document_words = map(torch.from_numpy, evidence)
        is_first = (torch.diff(owners, prepend=torch.tensor([-1])) > 0)[:, None]

        def summed(rows: torch.Tensor) -> torch.Tensor:
            return torch.zeros_like(document_words).index_add(0, owners, rows)

        keys = vectors @ (self.queries + _NAME * self.in_query[0] * self.names)
        # Telling words always draw attention, so that the sentence which it picks is one that a reader would.
        keys = keys + (2 + self.in_query[1].square()) * words + self.in_query[2] * is_first
        weights = keys.clamp(-30, 30).exp()
        attention = weights / summed(weights).index_select(0, owners)
        values = vectors @ (self.values + _NAME * self.in_value[0] * self.names) + self.in_value[1] * words
        prior = self.in_document[0] * document_words - self.in_document[1] + self.biases
        return summed(attention * values) + prior + (document_words + 1).relu() @ self.company, attention

    def penalty(self, n_documents: int) -> torch.Tensor:
        shared = torch.cat([self.in_query, self.in_value, self.in_document]) - 1
        on_values = max(_LEAST_VALUE_PENALTY, _VALUE_PENALTY_EACH * n_documents)
        costs = [(on_values, self.values), (_QUERY_PENALTY, self.queries), (_COMPANY_PENALTY, self.company)]
        return sum(cost * part.square().sum() for cost, part in [*costs, (1, self.biases), (1, shared)]) / 2


def fit_network(names: np.ndarray, evidence: Evidence, truth: np.ndarray) -> LabelAttention:
    """L-BFGS over all the documents, so nothing is left to a seed or a learning rate."""
    network = LabelAttention(names)
    optimiser = torch.optim.LBFGS(network.parameters(), max_iter=_STEPS, history_size=15, line_search_fn="strong_wolfe")
    targets = torch.tensor(truth, dtype=torch.float32)

    def loss_with_gradient() -> torch.Tensor:
        optimiser.zero_grad()
        total = network.penalty(len(truth))
        total.backward()
        for documents, part in _parts(evidence):
            loss = nn.functional.binary_cross_entropy_with_logits(network(part)[0], targets[documents], reduction="sum")
            loss.backward()
            total = total.detach() + loss.detach()
        return total

    optimiser.step(loss_with_gradient)
    return network


def judge(network: LabelAttention, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    with torch.inference_mode():
        odds, attention = zip(*(network(part) for _, part in _parts(evidence)), strict=True)
    return torch.cat(odds).numpy(), torch.cat(attention).numpy()


def _parts(evidence: Evidence) -> Iterator[tuple[slice, Evidence]]:
    """Runs of whole documents, which bound the memory of a pass."""
    owners, (n_documents, n_labels) = evidence.owners, evidence.document_words.shape
    firsts = np.unique(owners[:: max(1, _CELLS_AT_ONCE // n_labels)]).tolist()
    for first, end in zip(firsts, [*firsts[1:], n_documents], strict=True):
        rows, documents = slice(*owners.searchsorted([first, end])), slice(first, end)
        own = evidence.vectors[rows], evidence.sentence_words[rows], evidence.document_words[documents]
        yield documents, Evidence(owners[rows] - first, *own)
