"""Policy-space response oracles (Lanctot et al., arXiv 1711.00832).

A population grows by a best response to the Nash mixture of its members so far. Each response is
learned by an actor-critic. The agent imitates that mixture, so that it is one network. One
population serves all seats, as a view says where its seat is, and partners are the same member.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from truc_agents import Algorithm, Batch, Trainer
from truc_agents.training.algorithms.settings import PsroSettings

_MINIBATCHES = 4
_SMALLEST = 0.01  # a member with less of the mixture is left out, as each costs time
_SOFTENED = 0.3  # the next oracle starts from this share of the last one's weights


class Psro(Algorithm):
    Settings = PsroSettings

    def __init__(self, trainer: Trainer) -> None:
        super().__init__(trainer)
        self.policy, self.oracle = trainer.network(), trainer.network()
        self.critic = trainer.critic()
        self.optimisers = [trainer.optimiser(n) for n in (self.oracle, self.critic, self.policy)]
        self.population, self.payoffs = [trainer.network()], np.zeros((1, 1))
        self.mixture = np.ones(1)

    def update(self) -> dict[str, float]:
        trainer = self.trainer
        self.optimisers[2].param_groups[0]["lr"] = self.settings.learning_rate * (
            1 - 0.95 * trainer.progress
        )
        responses = trainer.play(self.oracle, self.draw_members(), share=2 / 3)
        mixed = trainer.play(self.draw_members(), share=1 / 3)
        for own, theirs in zip(
            responses.split(_MINIBATCHES), mixed.split(_MINIBATCHES), strict=True
        ):
            scalars = trainer.backward(self.oracle_loss, own, self.oracle, self.critic)
            scalars |= trainer.backward(self.imitation, theirs, self.policy)
            trainer.step(*self.optimisers)
        if (trainer.clock.updates + 1) % self.settings.oracle_updates == 0:
            self.add_member()
        return scalars | {"psro/population": len(self.population)}

    def draw_members(self) -> Callable[[Batch], Tensor]:
        """The mixture, as a function that plays each side of each hand by one member."""
        drawn = self.trainer.rng.choice(len(self.mixture), (self.settings.hands, 2), p=self.mixture)
        members = torch.from_numpy(drawn).to(self.trainer.device)

        def behaviour(batch: Batch) -> Tensor:
            movers, logits = members[batch.hand, batch.seat % 2], torch.zeros_like(batch.mask)
            for member in movers.unique().tolist():
                own = movers == member
                logits[own] = self.trainer.logits(self.population[member], batch[own])
            return batch.log_policy(logits).exp()

        return behaviour

    def oracle_loss(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        values = self.trainer.values(self.critic, batch)
        taken = values.gather(1, batch.taken)[:, 0]
        target = batch.lambda_returns((batch.probabilities * values).sum(1), taken, 0.9)
        log_policy = batch.log_policy(self.trainer.logits(self.oracle, batch)) * batch.mask
        policy = log_policy.exp() * batch.mask
        soft_values = values.detach() - self.settings.oracle_entropy * log_policy
        gain, value_loss = (policy * soft_values).sum(1).mean(), (taken - target).square().mean()
        return value_loss / 2 - gain, {"psro/oracle_gain": gain, "loss/value": value_loss}

    def imitation(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """Each member is imitated where it gets to, which weighs it by its chance to get there."""
        log_policy = batch.log_policy(self.trainer.logits(self.policy, batch))
        loss = -(batch.probabilities * log_policy).sum(1).mean()
        return loss, {"loss/policy": loss}

    @torch.no_grad()
    def add_member(self) -> None:
        member = self.trainer.network()
        member.load_state_dict(self.oracle.state_dict())
        row = np.array([self.payoff(member, other) for other in self.population])
        self.population.append(member)
        self.payoffs = np.block([[self.payoffs, -row[:, None]], [row, np.zeros(1)]])
        self.mixture = self.solve()
        for parameter in list(self.oracle.parameters())[-2:]:
            parameter.mul_(_SOFTENED)

    def payoff(self, first: nn.Module, second: nn.Module) -> float:
        """What one wins from the other in a hand."""
        batch = self.trainer.play(first, second)
        opens = torch.ones_like(batch.hand, dtype=torch.bool)
        opens[1:] = batch.hand[1:] != batch.hand[:-1]
        return self.trainer.mean(batch.returns[opens])

    def solve(self) -> np.ndarray:
        """Nearly a Nash mixture. An exact one would fit the noise in the sampled payoffs."""
        total = np.zeros(len(self.payoffs))
        for _ in range(self.settings.solver_steps):
            gains = self.payoffs @ total
            weights = np.exp(gains - gains.max())
            total += weights / weights.sum()
        total[total < min(_SMALLEST * total.sum(), total.max())] = 0
        return total / total.sum()
