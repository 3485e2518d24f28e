"""Regularised PPO (Schulman et al., arXiv 1707.06347), with a critic that sees all the cards.

Self-play by plain policy gradient circles round an equilibrium without closing in. A pull toward
a slowly moving reference damps the circling, as in magnetic mirror descent (Sokota et al., arXiv
2206.05825), and the saved policy is a still slower average of the weights.
"""

import math

import torch
from torch import Tensor, nn

from truc_agents.training.algorithms.base import Algorithm
from truc_agents.training.algorithms.parts import (
    falling,
    frozen_copy,
    mean_sum,
    means,
    polyak_update,
    probabilities,
)
from truc_agents.training.algorithms.settings import PpoSettings
from truc_agents.training.algorithms.sparring import SparringPair
from truc_agents.training.batch import Batch
from truc_agents.training.trainer import Trainer

_WARM_UP = 20  # gradient steps
_REFERENCE = 0.1  # the share of the saved policy's steps that the pull's reference averages over
_CRITIC_RATE = 0.4  # of the actor's; at the full rate the critic now and then diverges
_FIRST_HANDS = 512
_RARE = 0.02  # a less likely action is corrected only in part, which bounds the noise
_LEAGUE = 16  # past selves, taken at even steps through the run


class Ppo(Algorithm):
    Settings = PpoSettings

    def __init__(self, trainer: Trainer) -> None:
        super().__init__(trainer)
        self.ppo = self.settings
        self.actor, self.critic = trainer.network(), trainer.critic()
        self.pair = SparringPair(trainer) if self.ppo.spars_with_pair else None
        self.actor_optimiser = trainer.optimiser(self.actors)
        self.critic_optimiser = trainer.optimiser(self.critic)
        self.policy, self.reference = (frozen_copy(trainer, self.actor) for _ in range(2))
        past_selves = _LEAGUE if self.ppo.league else 0
        self.league = nn.ModuleList(frozen_copy(trainer, self.actor) for _ in range(past_selves))
        self.gradient_steps = self.snapshots = 0

    @property
    def actors(self) -> nn.Module:
        return nn.ModuleList([self.actor, self.pair.tilt]) if self.pair else self.actor

    def update(self) -> dict[str, float]:
        ppo, progress = self.ppo, self.trainer.progress
        player = self.pair.behaviour(self.actor) if self.pair else self.actor
        batch = self.trainer.play(player, self.rival(), self.share())
        entropy_weight = ppo.entropy + progress * (ppo.final_entropy - ppo.entropy)
        rate = falling(ppo.learning_rate, progress)

        def loss(part: Batch) -> tuple[Tensor, dict[str, Tensor]]:
            return self.loss(part, entropy_weight)

        measured = []
        for minibatch in batch.split(ppo.minibatches) * ppo.epochs:
            measured.append(self.trainer.backward(loss, minibatch, self.actors, self.critic))
            self.step(rate)
        scalars = means(measured)
        unexplained = scalars["loss/value"] / max(scalars.pop("target_variance"), 1e-9)
        return scalars | {
            "critic/explained_variance": 1 - unexplained,
            "schedule/learning_rate": rate,
            "schedule/entropy_weight": entropy_weight,
        }

    def share(self) -> float:
        """Of `hands`. Early on many small steps learn most, and later on noise is the limit."""
        hands = max(math.sqrt(self.trainer.clock.decisions), _FIRST_HANDS)
        return min(hands / self.ppo.hands, 1) if self.ppo.growing else 1

    def rival(self) -> nn.Module | None:
        """In a league, now and then one of its past selves."""
        rng = self.trainer.rng
        if self.league and self.snapshots <= self.trainer.progress * _LEAGUE:
            polyak_update(self.league[self.snapshots], self.actor, 1)
            self.snapshots += 1
        if rng.random() < self.ppo.league:
            return self.league[int(rng.integers(self.snapshots))]
        return None

    def loss(self, batch: Batch, entropy_weight: float) -> tuple[Tensor, dict[str, Tensor]]:
        """Tensors are [decision, slot]. The critic values every slot, so PPO's expectation over
        the old policy's actions is a sum, not a sample."""
        trainer, ppo, old = self.trainer, self.ppo, batch.probabilities

        logits = trainer.logits(self.actor, batch)
        with torch.no_grad():
            reference = trainer.logits(self.reference, batch)
        if self.pair:
            log_policy, charges = self.pair.look(logits, batch)
            log_reference = self.pair.tilted(reference, batch, self.pair.reference)
        else:
            log_policy, charges = batch.log_policy(logits), logits.new_zeros(len(batch))
            log_reference = batch.log_policy(reference)

        values = trainer.values(self.critic, batch)
        value_taken = values.gather(1, batch.taken)[:, 0]
        with torch.no_grad():
            # The unit of the advantages, and so of all that is weighed against them.
            unit = trainer.at_stake(batch) if ppo.by_stake else old.new_ones(len(batch), 1)
            expected = (old * values).sum(1) - unit[:, 0] * charges
            target = batch.lambda_returns(expected, value_taken, ppo.trace)
            advantage = corrected_advantages(values, old, batch.taken, target) / unit
        value_loss = (value_taken - target).square().mean()

        policy = probabilities(log_policy, batch.mask)
        ratio = policy / old.clamp_min(1e-20)
        clipped = ratio.detach().clamp(1 - ppo.clip, 1 + ppo.clip)
        # The lesser of the two gains. `torch.minimum` has the same gradient, and is twice as slow.
        surrogate = mean_sum(old * (ratio * advantage).clamp(max=clipped * advantage))
        entropy = -mean_sum(policy * log_policy)
        pull = mean_sum(policy * (log_policy - log_reference))
        # The pull fades against a pair, so that the agent can follow its latest conventions.
        pull_weight = falling(ppo.pull, trainer.progress) if self.pair else ppo.pull
        # The barrier keeps rare moves in play, so that they get an answer. A side that only spars
        # can afford many more of them than the agent can.
        barrier_weight = torch.where(batch.sparring, ppo.sparring, ppo.barrier)
        barred = batch.log_policy(logits) if ppo.blind_barrier else log_policy
        barrier = -mean_sum(barrier_weight * batch.mask * barred)

        loss = (
            -surrogate
            + pull_weight * pull
            - entropy_weight * (entropy - barrier)
            + value_loss / 2
            + charges.mean()
            + trainer.extra_loss(batch, logits)
        )
        with torch.no_grad():
            return loss, {
                "loss/policy": -surrogate,
                "loss/value": value_loss,
                "policy/entropy": entropy,
                "policy/kl": mean_sum(old * (old.clamp_min(1e-20).log() - log_policy)),
                "policy/kl_to_average": pull,
                "policy/clip_fraction": (ratio != clipped).gather(1, batch.taken).float().mean(),
                "target_variance": target.square().mean() - target.mean().square(),
            }

    def step(self, rate: float) -> None:
        """Apply the gradients, and move the two averages of the actor's weights."""
        self.gradient_steps += 1
        rate *= min(1, self.gradient_steps / _WARM_UP)
        self.actor_optimiser.param_groups[0]["lr"] = rate
        self.critic_optimiser.param_groups[0]["lr"] = _CRITIC_RATE * rate
        self.trainer.step(self.actor_optimiser, self.critic_optimiser)
        steps = self.ppo.average * (self.gradient_steps - 1)
        polyak_update(self.policy, self.actor, 1 / (1 + steps))
        recent = 1 / (1 + _REFERENCE * steps)
        polyak_update(self.reference, self.actor, recent)
        if self.pair:
            polyak_update(self.pair.reference, self.pair.tilt, recent)


def corrected_advantages(values: Tensor, policy: Tensor, taken: Tensor, target: Tensor) -> Tensor:
    """Each slot's advantage: the critic's guess, corrected by what the taken one then brought.

    The correction is weighted so that the critic's errors cancel on average, and the critic only
    removes noise (Schmid et al., arXiv 1809.03057). Left in, those errors get exploited.
    """
    error = target[:, None] - values.gather(1, taken)
    values = values.clone().scatter_add_(1, taken, error / policy.gather(1, taken).clamp_min(_RARE))
    return values - (policy * values).sum(1, keepdim=True)
