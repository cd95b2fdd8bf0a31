"""The training loop that the attention segmenter's networks share."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

# The rate rises over this share of the schedule, so that the first noisy gradients do no harm.
_WARM_UP_SHARE = 0.1

# The schedule is this much longer than the run, so that even a run of one step has a warm-up to be in.
_EXTRA_SCHEDULE_STEPS = 20

# Keeps the weights small. Higher fits the training corpora less closely.
_WEIGHT_DECAY = 0.1

# Gradients are clipped to this norm, so that one odd batch cannot undo the rest.
_MAX_GRADIENT_NORM = 1.0


def minimise(
    step_loss: Callable[[], Tensor],
    parameters: Mapping[str, Tensor],
    steps: int,
    learning_rate: float,
    on_step: Callable[[], None],
) -> dict[str, np.ndarray]:
    """Lower the loss by AdamW, at a rate that peaks at `learning_rate`. Return the parameters by name, as arrays."""
    tensors = list(parameters.values())
    optimiser = torch.optim.AdamW(tensors, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, total_steps=steps + _EXTRA_SCHEDULE_STEPS, pct_start=_WARM_UP_SHARE
    )
    for _ in range(steps):
        optimiser.zero_grad()
        step_loss().backward()
        torch.nn.utils.clip_grad_norm_(tensors, _MAX_GRADIENT_NORM)
        optimiser.step()
        schedule.step()
        on_step()
    return {name: tensor.detach().numpy() for name, tensor in parameters.items()}
