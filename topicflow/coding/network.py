"""KeNet-style label-wise attention (Li, Chen and Zeng 2024): each label attends over a document's sentences."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

# L-BFGS iterations. Each is a pass over all the sentences, so this bounds the time of a fit.
_MAX_ITERATIONS = 40
# Past steps that L-BFGS remembers. Each takes twice the memory of the parameters.
_HISTORY_SIZE = 15
# Cosines to a label's name span too narrow a range to serve as logits, so they are scaled up.
_NAME_SCALE = 5.0
# The least weight of word scores in attention. Words that signal a label then always draw attention, so that the
# sentence which is quoted is one that a reader would pick.
_MIN_WORD_ATTENTION = 2
# Attention logits are clamped to this size, so that their exponentials and sums stay finite in float32.
_MAX_ATTENTION_LOGIT = 30
# The L2 penalty on queries. It is high, so that attention keeps close to the label's name and words.
_QUERY_PENALTY = 10.0
# The L2 penalty on links between labels. It is higher still, since most pairs of labels have none.
_LABEL_LINK_PENALTY = 30.0
# The L2 penalty on values with few documents. It is low, because the vectors must then carry the labels.
_MIN_VALUE_PENALTY = 0.3
# With many documents the words carry the labels, and freer values would only fit noise, so the penalty grows.
_VALUE_PENALTY_PER_DOCUMENT = 4e-4
# Sentences times labels in one pass: 16 MB for each float32 array of that shape.
_CELLS_AT_ONCE = 1 << 22


class NetworkInput(NamedTuple):
    """The network's input for some documents."""

    # (sentences,): the position of each sentence's document, in order from 0.
    document_indices: np.ndarray
    # (sentences, dimensions): each sentence's embedding, centred and of unit length.
    vectors: np.ndarray
    # (sentences, labels): the word classifier's scores of each sentence.
    sentence_words: np.ndarray
    # (documents, labels): the word classifier's scores of each document.
    document_words: np.ndarray


class LabelAttention(nn.Module):
    """A network in which each label weighs a document's sentences by attention, and sums their scores.

    A label's query and value are the vector of its name plus a learned correction, which is penalised for its size.
    `names` has shape (labels, dimensions). The attributes' names are stored in a tagger's file.
    """

    def __init__(self, names: np.ndarray) -> None:
        super().__init__()
        n_labels = len(names)
        self.register_buffer("names", torch.tensor(names.T.copy()))
        # The corrections, of shape (dimensions, labels).
        self.queries = nn.Parameter(torch.zeros_like(self.names))
        self.values = nn.Parameter(torch.zeros_like(self.names))
        self.biases = nn.Parameter(torch.zeros(n_labels))
        # Links between labels: what the words of one say of another, as wheat does of grain.
        self.company = nn.Parameter(torch.zeros(n_labels, n_labels))
        # All labels share the rest. In attention: the weights of the name, the word score and being first.
        self.in_query = nn.Parameter(torch.ones(3))
        # In a sentence's score: the weights of the name and the word score.
        self.in_value = nn.Parameter(torch.ones(2))
        # In a document's score: the weight of its word score, and an offset.
        self.in_document = nn.Parameter(torch.ones(2))

    def forward(self, inputs: NetworkInput) -> tuple[torch.Tensor, torch.Tensor]:
        """Log-odds of shape (documents, labels), and attention of shape (sentences, labels)."""
        document_indices = torch.from_numpy(inputs.document_indices)
        vectors = torch.from_numpy(inputs.vectors)
        sentence_words = torch.from_numpy(inputs.sentence_words)
        document_words = torch.from_numpy(inputs.document_words)

        def sum_by_document(rows: torch.Tensor) -> torch.Tensor:
            return torch.zeros_like(document_words).index_add(0, document_indices, rows)

        # Attention is a softmax over each document's sentences.
        logits = self._attention_logits(document_indices, vectors, sentence_words)
        exponentials = logits.clamp(-_MAX_ATTENTION_LOGIT, _MAX_ATTENTION_LOGIT).exp()
        attention = exponentials / sum_by_document(exponentials).index_select(0, document_indices)

        values = self.values + _NAME_SCALE * self.in_value[0] * self.names
        sentence_scores = vectors @ values + self.in_value[1] * sentence_words
        prior = self.in_document[0] * document_words - self.in_document[1] + self.biases
        log_odds = sum_by_document(attention * sentence_scores) + prior

        # An SVM scores a clear negative at -1 or below, so only a score above that says anything of other labels.
        from_other_labels = (document_words + 1).relu() @ self.company
        return log_odds + from_other_labels, attention

    def _attention_logits(
        self, document_indices: torch.Tensor, vectors: torch.Tensor, sentence_words: torch.Tensor
    ) -> torch.Tensor:
        """How strongly each sentence draws each label's attention, by its meaning, its words and its being first."""
        starts_document = torch.diff(document_indices, prepend=torch.tensor([-1])) > 0
        queries = self.queries + _NAME_SCALE * self.in_query[0] * self.names
        by_meaning = vectors @ queries
        by_words = (_MIN_WORD_ATTENTION + self.in_query[1].square()) * sentence_words
        return by_meaning + by_words + self.in_query[2] * starts_document[:, None]

    def penalty(self, n_documents: int) -> torch.Tensor:
        """The L2 penalty on how far the parameters have moved from where they started."""
        shared_changes = torch.cat([self.in_query, self.in_value, self.in_document]) - 1
        value_penalty = max(_MIN_VALUE_PENALTY, _VALUE_PENALTY_PER_DOCUMENT * n_documents)
        total = (
            value_penalty * self.values.square().sum()
            + _QUERY_PENALTY * self.queries.square().sum()
            + _LABEL_LINK_PENALTY * self.company.square().sum()
            + self.biases.square().sum()
            + shared_changes.square().sum()
        )
        return total / 2


def fit_network(names: np.ndarray, inputs: NetworkInput, truth: np.ndarray) -> LabelAttention:
    """Train a network by L-BFGS over all the documents, so that nothing is left to a seed or a learning rate.

    `names` has shape (labels, dimensions), and the boolean `truth` has shape (documents, labels).
    """
    network = LabelAttention(names)
    optimiser = torch.optim.LBFGS(
        network.parameters(), max_iter=_MAX_ITERATIONS, history_size=_HISTORY_SIZE, line_search_fn="strong_wolfe"
    )
    targets = torch.tensor(truth, dtype=torch.float32)

    def loss_with_gradient() -> torch.Tensor:
        optimiser.zero_grad()
        total = network.penalty(len(truth))
        total.backward()
        for documents, batch in _batches(inputs):
            log_odds, _ = network(batch)
            loss = nn.functional.binary_cross_entropy_with_logits(log_odds, targets[documents], reduction="sum")
            loss.backward()
            total = total.detach() + loss.detach()
        return total

    optimiser.step(loss_with_gradient)
    return network


def predict(network: LabelAttention, inputs: NetworkInput) -> tuple[np.ndarray, np.ndarray]:
    """Run a trained network for log-odds of shape (documents, labels), and attention of shape (sentences, labels)."""
    log_odds = []
    attention = []
    with torch.inference_mode():
        for _, batch in _batches(inputs):
            batch_log_odds, batch_attention = network(batch)
            log_odds.append(batch_log_odds)
            attention.append(batch_attention)
    return torch.cat(log_odds).numpy(), torch.cat(attention).numpy()


def _batches(inputs: NetworkInput) -> Iterator[tuple[slice, NetworkInput]]:
    """Cut the inputs into runs of whole documents, to bound the memory of a pass. Each comes with its slice."""
    n_documents, n_labels = inputs.document_words.shape
    sentences_per_batch = max(1, _CELLS_AT_ONCE // n_labels)
    first_documents = np.unique(inputs.document_indices[::sentences_per_batch]).tolist()
    for first, end in pairwise([*first_documents, n_documents]):
        documents = slice(first, end)
        sentences = slice(*inputs.document_indices.searchsorted([first, end]))
        batch = NetworkInput(
            document_indices=inputs.document_indices[sentences] - first,
            vectors=inputs.vectors[sentences],
            sentence_words=inputs.sentence_words[sentences],
            document_words=inputs.document_words[documents],
        )
        yield documents, batch
