"""Partners who may look at each other's cards, at a price.

A pair gains most by conventions, of which neither half pays alone, so gradients do not find them.
With open hands the pair is one player, and has no such false summits. So each partner plays

    seeing(a | own, partner's) ∝ blind(a | own) exp(β Q(own, partner's, a))

and the side is charged KL(seeing ‖ blind) / β for it, inside Q. `blind` is fitted to `seeing`, as
in the Blahut-Arimoto algorithm. A move that tells the partner something now pays, as it lowers the
later charges. The lower β is, the more the pair plays as a real one could.
"""

import numpy as np
import torch
from torch import Tensor

from truc_agents.training.algorithms.parts import mean_sum
from truc_agents.training.batch import Batch

_UNLIKELY = 0.1  # the weight in the fit of Q that even a slot that is never played has


def scheduled(progress: float, points: tuple[float, ...], values: tuple[float, ...]) -> float:
    """From each value to the next in even ratios."""
    return float(np.exp(np.interp(progress, points, np.log(values))))


def look(blind: Tensor, advantage: Tensor, beta: float) -> tuple[Tensor, Tensor]:
    """The probabilities of one who looks, and the charge for looking."""
    tilt = (beta * (advantage - (blind * advantage).sum(1, keepdim=True))).clamp(-10, 10)
    weights = blind * tilt.exp()
    total = weights.sum(1, keepdim=True)
    seeing = weights / total
    return seeing, (seeing * (tilt - total.log())).sum(1) / beta


def advantage_loss(batch: Batch, advantage: Tensor, values: Tensor, target: Tensor) -> Tensor:
    """Fits what a side knows to the `values` of a critic that sees the rivals' cards too, which
    takes most of the luck out. The slot that was taken has its `target` instead."""
    old = batch.probabilities
    with torch.no_grad():
        found = values.scatter(1, batch.taken, target[:, None])
        found -= (old * found).sum(1, keepdim=True)
    return mean_sum(batch.mask * (old + _UNLIKELY) * (advantage - found).square())
