"""A TADAM-style network (Xu, Zhao and Zhang 2021) that scores replies by their match with each topic segment.

The paper fine-tunes BERT, and matches by cross-attention between tokens. To train on a CPU, this reads fixed
sentence vectors and the tokens that two texts share.
"""

import torch
from torch import Tensor, nn

from topicflow.replying.features import COSINE, N_FEATURES, RECENT_TURNS, WORD_OVERLAP, Matches

# The width of a segment's match vector and of the recurrent state. They summarise only a few features.
_MATCH_WIDTH = 16

# The rank of the learned product between the latest turns and a reply.
_SEQUEL_WIDTH = 64

# That product has nearly all of the weights, and would otherwise learn the training dialogues by heart.
_DROPOUT = 0.3

# Cosines and overlaps differ by tenths, which a softmax or a tanh would hardly tell apart.
_FEATURE_SCALE = 5.0


class ReplyNetwork(nn.Module):
    """Scores candidate replies. A score is a logit among the candidates of one context."""

    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.sharpness = nn.Parameter(torch.ones(2))
        self.segment_match = nn.Linear(N_FEATURES, _MATCH_WIDTH)
        self.over_segments = nn.GRU(_MATCH_WIDTH, _MATCH_WIDTH, batch_first=True)
        n_inputs = 2 * _MATCH_WIDTH + RECENT_TURNS * N_FEATURES
        self.output = nn.Sequential(nn.Linear(n_inputs, 2 * _MATCH_WIDTH), nn.GELU(), nn.Linear(2 * _MATCH_WIDTH, 1))
        self.skip = nn.Linear(RECENT_TURNS * N_FEATURES, 1)
        self.expected = _projection(2 * dimension)
        self.offered = _projection(dimension)

    def forward(self, matches: Matches) -> Tensor:
        """Return scores of shape (contexts, candidates)."""
        return self.match_scores(matches) + self.sequel_scores(matches)

    def match_scores(self, matches: Matches) -> Tensor:
        """Score how well each candidate matches the segments and the latest turns."""
        segments = _FEATURE_SCALE * torch.from_numpy(matches.segments)
        recent = _FEATURE_SCALE * torch.from_numpy(matches.recent).flatten(2)
        contexts = torch.arange(len(segments))
        last_segments = torch.from_numpy(matches.n_segments) - 1

        match_vectors = self.segment_match(segments).tanh()
        weighted = self.segment_weights(matches)[..., None] * match_vectors
        states, _ = self.over_segments(weighted.flatten(0, 1))
        final_states = states.view_as(weighted)[contexts, :, last_segments]
        summary = torch.cat([final_states, match_vectors[contexts, :, last_segments], recent], dim=-1)
        return (self.output(summary) + self.skip(recent))[..., 0]

    def segment_weights(self, matches: Matches) -> Tensor:
        """Weigh each context's segments for each candidate, by the mean of a softmax on meaning and one on wording.

        The result has shape (contexts, candidates, segments), sums to 1 over the segments, and is 0 for padding.
        """
        similarities = torch.from_numpy(matches.segments[..., [COSINE, WORD_OVERLAP]])
        is_padding = torch.arange(similarities.shape[2]) >= torch.from_numpy(matches.n_segments)[:, None]
        logits = _FEATURE_SCALE * self.sharpness * similarities
        return logits.masked_fill(is_padding[:, None, :, None], -torch.inf).softmax(dim=2).mean(dim=-1)

    def sequel_scores(self, matches: Matches) -> Tensor:
        """Score how well each candidate follows the last two turns, as an answer does a question unlike it."""
        last_exchange = torch.from_numpy(matches.recent_vectors[:, :2]).flatten(1)
        candidates = torch.from_numpy(matches.candidate_vectors)
        # Unit vectors have small entries, and the layers start out expecting a variance of 1.
        scale = candidates.shape[1] ** 0.5
        products = self.expected(scale * last_exchange) @ self.offered(scale * candidates).T
        return products / _SEQUEL_WIDTH**0.5


def _projection(n_inputs: int) -> nn.Module:
    return nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(n_inputs, _SEQUEL_WIDTH), nn.Tanh())
