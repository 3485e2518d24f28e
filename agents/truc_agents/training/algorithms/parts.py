"""Small pieces that several algorithms use."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn

from truc_agents.training.batch import Batch
from truc_agents.training.trainer import Loss, Trainer


def falling(learning_rate: float, progress: float) -> float:
    """The rate at some point of a run. It ends at a twentieth."""
    return learning_rate * (0.05 + 0.95 * (1 - progress) ** 1.5)


def scheduled(progress: float, points: tuple[float, ...], values: tuple[float, ...]) -> float:
    """From each value to the next in even ratios."""
    return float(np.exp(np.interp(progress, points, np.log(values))))


def fit(
    trainer: Trainer,
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    loss: Loss,
    batches: Iterable[Batch],
    progress: Iterable[float] | None = None,
) -> dict[str, float]:
    """Take a gradient step on each batch, and give the means of the loss's measures.

    The rate falls with `progress`, which is the run's unless each step is given its own.
    """
    measured = []
    for batch, share in zip(batches, progress or itertools.repeat(trainer.progress), strict=False):
        optimiser.param_groups[0]["lr"] = falling(trainer.config.ppo.learning_rate, share)
        measured.append(trainer.backward(loss, batch, network))
        optimiser.step()
    return means(measured)


def means(measured: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: fmean(each[name] for each in measured) for name in measured[0]}


def greedy(values: Tensor, mask: Tensor) -> Tensor:
    """All the probability on the open slot of the highest value."""
    best = values.masked_fill(mask == 0, -torch.inf).argmax(1, keepdim=True)
    return torch.zeros_like(mask).scatter_(1, best, 1)


def probabilities(log_policy: Tensor, mask: Tensor) -> Tensor:
    """`log_policy.exp()`, which is slow for the huge negative numbers in the empty slots."""
    return (log_policy * mask).exp() * mask


def mean_sum(terms: Tensor) -> Tensor:
    """The mean over the decisions of the sum over their slots."""
    return terms.sum() / len(terms)


def frozen_copy(trainer: Trainer, network: nn.Module) -> nn.Module:
    """It is made anew, as a deep copy's compiled methods and lambdas would run the original."""
    copy = trainer.network().requires_grad_(False)
    polyak_update(copy, network, 1)
    return copy


@torch.no_grad()
def polyak_update(average: nn.Module, network: nn.Module, share: float) -> None:
    """Move this share of the way to a network's weights, and take its buffers as they are."""
    for ours, theirs in zip(average.parameters(), network.parameters(), strict=True):
        ours.lerp_(theirs, share)
    for kept, module in zip(average.modules(), network.modules(), strict=True):
        for name, buffer in module.named_buffers(recurse=False):
            setattr(kept, name, buffer.clone())
