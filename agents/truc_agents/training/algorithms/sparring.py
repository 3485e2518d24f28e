"""The pair that a team spars with, which `looks` at each other's cards.

Plain self-play makes each seat safe from one player, and leaves a pair's conventions unanswered.
This pair finds them. Its `blind` policy is the team's own actor, told that it spars.

The price of a look rises with the stake. At one price, the pair would see nothing at low stakes and
everything at high ones, where the team would then be ready for no pair that can exist.
"""

from torch import Tensor, nn

from truc_agents.training.algorithms.looks import advantage_loss, look, scheduled
from truc_agents.training.algorithms.parts import probabilities
from truc_agents.training.batch import Batch
from truc_agents.training.collector import Behaviour
from truc_agents.training.trainer import Trainer

_PROGRESS, _BETA = (0, 0.3, 1), (3, 2, 1)  # as multiples of `looking`
_FIT = 2  # the weight of the charges, for a stake of 1, in the actor's loss


class SparringPair(nn.Module):
    def __init__(self, trainer: Trainer) -> None:
        super().__init__()
        self.trainer, self.advantage = trainer, trainer.critic(rivals=False)

    @property
    def beta(self) -> float:
        return self.trainer.config.ppo.looking * scheduled(self.trainer.progress, _PROGRESS, _BETA)

    def behaviour(self, actor: nn.Module) -> Behaviour:
        """Of both sides: the agent plays by the actor alone."""
        trainer, beta = self.trainer, self.beta

        def behaviour(batch: Batch) -> Tensor:
            policy = probabilities(batch.log_policy(trainer.logits(actor, batch)), batch.mask)
            spars = batch.sparring[:, 0]
            ours = batch[spars]
            advantage = trainer.values(self.advantage, ours, rivals=False)
            policy[spars] = look(policy[spars], advantage / trainer.at_stake(ours), beta)[0]
            return policy

        return behaviour

    def charges(self, batch: Batch, kl: Tensor) -> Tensor:
        """For each decision, from the KL of how it was played to the actor."""
        return (batch.sparring * self.trainer.at_stake(batch))[:, 0] * kl / self.beta

    def loss(self, batch: Batch, values: Tensor, target: Tensor, kl: Tensor) -> Tensor:
        spars = batch.sparring[:, 0]
        ours = batch[spars]
        advantage = self.trainer.values(self.advantage, ours, rivals=False)
        fit = advantage_loss(ours, advantage, values[spars], target[spars]) if len(ours) else 0
        return fit / 4 + _FIT * (spars * kl).mean() / self.beta
