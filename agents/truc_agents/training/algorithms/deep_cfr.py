"""Deep counterfactual regret minimisation (Brown et al., arXiv 1811.00164).

An update is an iteration of CFR by external sampling. One network learns the regrets so far, and
gives the next strategy by regret matching. The agent learns the average of those strategies. Both
weigh an iteration by its number, as linear CFR does.

The paper has a network of regrets for each seat, and trains the agent once, at the end. Here one
serves all seats, and the agent learns as the run goes, so that every checkpoint can play.
"""

import torch
from torch import Tensor

from truc_agents.training.algorithms.base import Algorithm
from truc_agents.training.algorithms.parts import fit, frozen_copy, greedy, mean_sum, polyak_update
from truc_agents.training.algorithms.settings import DeepCfrSettings
from truc_agents.training.batch import Batch
from truc_agents.training.trainer import Trainer

_AFRESH = 10  # times as many gradient steps, for regrets that are learned from the first weights


class DeepCfr(Algorithm):
    Settings = DeepCfrSettings

    def __init__(self, trainer: Trainer) -> None:
        super().__init__(trainer)
        self.replay, slots = self.settings, (trainer.outputs,)
        self.policy, self.advantage = trainer.network(), trainer.network()
        self.policy_optimiser = trainer.optimiser(self.policy)
        self.advantage_optimiser = trainer.optimiser(self.advantage)
        self.regrets = trainer.memory(self.replay.memory, True, regret=slots, iteration=())
        self.strategies = trainer.memory(self.replay.memory, True, strategy=slots, iteration=())
        self.untrained, self.iteration = frozen_copy(trainer, self.advantage), 0

    def update(self) -> dict[str, float]:
        trainer, size, steps = self.trainer, self.replay.replay_batch, self.replay.replay_steps
        self.iteration += 1
        batch = trainer.traverse(self.regret_matching)
        own, others = batch[batch.notes["traverses"]], batch[~batch.notes["traverses"]]
        values = own.notes["values"]
        regret = values - (own.probabilities * values).sum(1, keepdim=True)
        self.regrets.add(own, regret=regret, iteration=self.stamp(own))
        self.strategies.add(others, strategy=others.probabilities, iteration=self.stamp(others))

        learned = self.learn_regrets()
        strategies = (self.strategies.sample(size) for _ in range(steps))
        return learned | fit(
            trainer, self.policy, self.policy_optimiser, self.imitation, strategies
        )

    def learn_regrets(self) -> dict[str, float]:
        steps, progress = self.replay.replay_steps, None
        if self.replay.afresh:  # a whole training in each iteration, with a schedule of its own
            polyak_update(self.advantage, self.untrained, 1)
            self.advantage_optimiser.state.clear()
            steps *= _AFRESH
            progress = [step / steps for step in range(steps)]
        regrets = (self.regrets.sample(self.replay.replay_batch) for _ in range(steps))
        optimiser = self.advantage_optimiser
        return fit(self.trainer, self.advantage, optimiser, self.regret_loss, regrets, progress)

    def regret_matching(self, batch: Batch) -> Tensor:
        """Where no regret is positive it takes the highest, as the paper does."""
        regrets = self.trainer.logits(self.advantage, batch)
        positive = regrets.clamp_min(0) * batch.mask
        total = positive.sum(1, keepdim=True)
        return torch.where(total > 0, positive / total, greedy(regrets, batch.mask))

    def stamp(self, batch: Batch) -> Tensor:
        return torch.full((len(batch),), self.iteration)

    def weights(self, batch: Batch) -> Tensor:
        """[n, slots]: by iteration, and about 1 on average."""
        return batch.mask * (2 / self.iteration * batch.notes["iteration"][:, None])

    def regret_loss(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        error = self.trainer.logits(self.advantage, batch) - batch.notes["regret"]
        loss = mean_sum(self.weights(batch) * error.square())
        return loss, {"loss/regret": loss}

    def imitation(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """Cross-entropy has the same minimum as the paper's squared error, and learns faster."""
        log_policy = batch.log_policy(self.trainer.logits(self.policy, batch))
        weights = batch.mask if self.replay.even_average else self.weights(batch)
        loss = -mean_sum(weights * batch.notes["strategy"] * log_policy)
        return loss, {"loss/policy": loss}
