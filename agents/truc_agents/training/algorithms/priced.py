"""The exploiter of a team: partners who may look at each other's cards, at a rising price.

A pair gains most by conventions, of which neither half pays alone, so gradients do not find them.
With open hands the pair is one player, and has no such false summits. So each partner plays

    seeing(a | own, partner's) ∝ blind(a | own) exp(β Q(own, partner's, a))

and the side is charged KL(seeing ‖ blind) / β for it, inside Q. `blind` is fitted to `seeing`, as
in the Blahut-Arimoto algorithm. A move that tells the partner something now pays, as it lowers the
later charges. β falls until looking is worth nothing, and `blind` alone is the exploiter.
"""

import torch
from torch import Tensor

from truc_agents.training.algorithms.base import Algorithm
from truc_agents.training.algorithms.parts import (
    frozen_copy,
    mean_sum,
    means,
    polyak_update,
    probabilities,
    scheduled,
)
from truc_agents.training.batch import Batch
from truc_agents.training.trainer import Trainer

# Each schedule has its value at the start, when the conventions have formed, and at the end.
_PROGRESS = (0, 0.45, 1)
_BETA = (1.2, 0.7, 0.1)
_FLOOR = (0.25, 0.06, 0.0005)  # the share of moves at random, which keeps unused lines answered
_RATE = (0.008, 0.008, 0.0006)
_BLIND_RATE = 3  # times the others'
_WARM_UP = 20  # gradient steps
_AVERAGE = 0.05  # the share of the steps that the saved weights average over
_TRACE = 0.1
_UNLIKELY = 0.1  # the weight in the fit of Q that even a slot that is never played has


class PricedLooks(Algorithm):
    def __init__(self, trainer: Trainer) -> None:
        super().__init__(trainer)
        self.blind, self.critic = trainer.network(), trainer.critic()
        self.advantage = trainer.critic(rivals=False)
        self.optimisers = [trainer.optimiser(n) for n in (self.blind, self.critic, self.advantage)]
        self.policy, self.gradient_steps = frozen_copy(trainer, self.blind), 0

    def scheduled(self, schedule: tuple[float, ...]) -> float:
        return scheduled(self.trainer.progress, _PROGRESS, schedule)

    def update(self) -> dict[str, float]:
        trainer, measured = self.trainer, []
        batch = trainer.play(lambda part: self.seeing(part, *self.outputs(part))[0])
        for minibatch in batch.split(trainer.config.ppo.minibatches):
            networks = self.blind, self.critic, self.advantage
            measured.append(trainer.backward(self.loss, minibatch, *networks))
            self.gradient_steps += 1
            rate = self.scheduled(_RATE) * min(1, self.gradient_steps / _WARM_UP)
            for optimiser, factor in zip(self.optimisers, (_BLIND_RATE, 1, 1), strict=True):
                optimiser.param_groups[0]["lr"] = factor * rate
            trainer.step(*self.optimisers)
            polyak_update(self.policy, self.blind, 1 / (1 + _AVERAGE * (self.gradient_steps - 1)))
        return means(measured)

    def outputs(self, batch: Batch) -> tuple[Tensor, Tensor]:
        log_blind = batch.log_policy(self.trainer.logits(self.blind, batch))
        return log_blind, self.trainer.values(self.advantage, batch, rivals=False)

    def seeing(self, batch: Batch, log_blind: Tensor, advantage: Tensor) -> tuple[Tensor, Tensor]:
        beta, floor, mask = self.scheduled(_BETA), self.scheduled(_FLOOR), batch.mask
        blind = probabilities(log_blind, mask).lerp(mask / mask.sum(1, keepdim=True), floor)
        return look(blind, advantage, beta)

    def loss(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        log_blind, advantage = self.outputs(batch)
        values = self.trainer.values(self.critic, batch)
        value_taken = values.gather(1, batch.taken)[:, 0]
        with torch.no_grad():
            seeing, charge = self.seeing(batch, log_blind, advantage)
            target = batch.lambda_returns((seeing * values).sum(1) - charge, value_taken, _TRACE)
        value_loss = (value_taken - target).square().mean()
        fit = advantage_loss(batch, advantage, values, target)
        loss = (value_loss + fit) / 2 - mean_sum(seeing * log_blind)
        return loss, {"loss/value": value_loss.detach(), "charge": charge.mean()}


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
