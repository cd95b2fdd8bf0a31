"""The losses of the self-supervised model. Each takes shares of shape (texts, topics), and returns a scalar."""

import torch

# A topic's standard deviation should reach this share of what it has when texts are spread evenly, one topic each.
_TARGET_SPREAD = 0.7


def invariance_loss(one: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """Return the mean squared distance between the shares of two views of the same texts."""
    return (one - other).square().sum(dim=1).mean()


def variance_loss(shares: torch.Tensor) -> torch.Tensor:
    """Penalise topics whose share varies too little between texts: 0 if all vary enough, 1 if none varies."""
    count = shares.shape[1]
    target = _TARGET_SPREAD * max(count - 1, 1) ** 0.5 / count
    deviation = (shares.var(dim=0) + 1e-8).sqrt()
    return (1 - deviation / target).clamp(min=0).mean()


def covariance_loss(shares: torch.Tensor) -> torch.Tensor:
    """Penalise redundant topics, by the sum of the squared covariances between different topics."""
    centred = shares - shares.mean(dim=0)
    covariance = centred.T @ centred / len(shares)
    off_diagonal = covariance - covariance.diag().diag()
    return off_diagonal.square().sum()


def prior_loss(shares: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
    """Return the maximum mean discrepancy between shares and draws from the prior, less the draws' constant term."""
    share_roots = (shares + 1e-8).sqrt()
    draw_roots = draws.sqrt()
    return _mean_diffusion_kernel(share_roots, share_roots) - 2 * _mean_diffusion_kernel(share_roots, draw_roots)


def _mean_diffusion_kernel(one: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """Average the diffusion kernel of the simplex over all pairs of rows, which are square roots of shares."""
    # The gradient of the arc cosine is infinite at 1.
    angles = (one @ other.T).clamp(max=1 - 1e-5).acos()
    return (-angles.square()).exp().mean()
