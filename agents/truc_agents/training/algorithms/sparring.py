"""The pair that a team spars with, whose partners look at each other's cards at a price.

Plain self-play makes each seat safe from one player, and leaves a pair's conventions unanswered.
This pair finds them. It is the team's own actor, told that it spars, whose logits get a `tilt` from
a network that sees both partners' cards. Both learn by PPO, and pay KL(tilted ‖ actor) / β.

A low β makes a truer opponent, and a high one an opponent that learns sooner. The larger the deck,
the more there is to learn, so β is in proportion to it.
"""

from copy import deepcopy

from torch import Tensor, nn

from truc_agents.training.algorithms.parts import probabilities, scheduled
from truc_agents.training.batch import Batch
from truc_agents.training.collector import Behaviour
from truc_agents.training.trainer import Trainer

_PROGRESS, _BETA = (0, 0.3, 1), (3, 2, 1)  # as multiples of the last
_DECK = 16  # cards, with which the last β is `looking`


class SparringPair(nn.Module):
    """`reference` is to the `tilt` what PPO's is to the actor."""

    def __init__(self, trainer: Trainer) -> None:
        super().__init__()
        self.trainer, self.tilt = trainer, trainer.critic(rivals=False)
        self.reference = deepcopy(self.tilt).requires_grad_(False)

    @property
    def beta(self) -> float:
        config = self.trainer.config
        last = config.ppo.looking * config.rules.deck / _DECK
        return last * scheduled(self.trainer.progress, _PROGRESS, _BETA)

    def tilted(self, logits: Tensor, batch: Batch, tilt: nn.Module) -> Tensor:
        """The log policy of both sides: the agent plays by the `logits` alone."""
        spars = batch.sparring[:, 0]
        tilts = self.trainer.values(tilt, batch[spars], rivals=False)
        return batch.log_policy(logits.index_put((spars,), tilts, accumulate=True))

    def look(self, logits: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """The log policy, and each decision's charge for what the partner's cards changed in it."""
        seeing, blind = self.tilted(logits, batch, self.tilt), batch.log_policy(logits)
        return seeing, (probabilities(seeing, batch.mask) * (seeing - blind)).sum(1) / self.beta

    def behaviour(self, actor: nn.Module) -> Behaviour:
        def behaviour(batch: Batch) -> Tensor:
            logits = self.trainer.logits(actor, batch)
            return probabilities(self.tilted(logits, batch, self.tilt), batch.mask)

        return behaviour
