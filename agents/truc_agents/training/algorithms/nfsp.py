"""Neural fictitious self-play (Heinrich and Silver, arXiv 1603.01121).

Q-learning finds a best response to the other seats' play. The agent imitates all the best responses
so far, and it is their average that nears an equilibrium. The paper has a pair of networks for each
seat. Here one pair serves all, as a view says where its seat is.
"""

import torch
from torch import Tensor

from truc_agents.training.algorithms.base import Algorithm
from truc_agents.training.algorithms.parts import (
    fit,
    frozen_copy,
    greedy,
    polyak_update,
    probabilities,
)
from truc_agents.training.algorithms.settings import NfspSettings
from truc_agents.training.batch import Batch
from truc_agents.training.trainer import Trainer

_RECENT = 5  # times fewer decisions in Q-learning's memory than in the reservoir


class Nfsp(Algorithm):
    Settings = NfspSettings

    def __init__(self, trainer: Trainer) -> None:
        super().__init__(trainer)
        self.replay = self.settings
        self.policy, self.q = trainer.network(), trainer.network()
        self.policy_optimiser = trainer.optimiser(self.policy)
        self.q_optimiser = trainer.optimiser(self.q)
        self.target = frozen_copy(trainer, self.q)
        self.transitions = trainer.memory(self.replay.memory // _RECENT, reward=(), wait=())
        self.responses = trainer.memory(self.replay.memory, reservoir=True)

    def update(self) -> dict[str, float]:
        trainer, replay = self.trainer, self.replay
        batch = trainer.play(self.behaviour)
        wait = batch.next_turn
        later = batch.returns[torch.arange(len(batch), device=trainer.device) + wait]
        self.transitions.add(batch, reward=batch.returns - (wait > 0) * later, wait=wait)
        self.responses.add(batch[self.responds(batch)])

        polyak_update(self.target, self.q, 1)
        targets = (self.with_targets() for _ in range(replay.replay_steps))
        moves = (self.responses.sample(replay.replay_batch) for _ in range(replay.replay_steps))
        learned = fit(trainer, self.q, self.q_optimiser, self.q_loss, targets)
        return learned | fit(trainer, self.policy, self.policy_optimiser, self.imitation, moves)

    def responds(self, batch: Batch) -> Tensor:
        """Whether the seat plays this hand by its best response, and not by the average."""
        return batch.notes["lot"] < self.replay.anticipation

    def behaviour(self, batch: Batch) -> Tensor:
        logits, responds = self.trainer.logits, self.responds(batch)
        policy = probabilities(batch.log_policy(logits(self.policy, batch)), batch.mask)
        responding = batch[responds]
        best = greedy(logits(self.q, responding), responding.mask)
        uniform = responding.mask / responding.mask.sum(1, keepdim=True)
        policy[responds] = best.lerp(uniform, self.replay.exploration * (1 - self.trainer.progress))
        return policy

    @torch.no_grad()
    def with_targets(self) -> Batch:
        """Each has its reward, and the best value at the same seat's next turn if it has one."""
        places = self.transitions.draw(self.replay.replay_batch)
        batch = self.transitions[places]
        wait = batch.notes["wait"].long()
        later = self.transitions[places + wait]
        values = self.trainer.logits(self.target, later)
        best = values.masked_fill(later.mask == 0, -torch.inf).amax(1)
        return batch.noting(target=batch.notes["reward"] + (wait > 0) * best)

    def q_loss(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        value = self.trainer.logits(self.q, batch).gather(1, batch.taken)[:, 0]
        loss = (value - batch.notes["target"]).square().mean()
        return loss, {"loss/value": loss}

    def imitation(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        log_policy = batch.log_policy(self.trainer.logits(self.policy, batch))
        loss = -log_policy.gather(1, batch.taken).mean()
        return loss, {"loss/policy": loss}
