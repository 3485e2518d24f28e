"""Regularised Nash dynamics (Perolat et al., arXiv 2206.15378).

A mover pays `eta * log(policy / regulariser)` to the other side. That game has one equilibrium,
which the replicator dynamics reach, here by NeuRD (Hennes et al., arXiv 1906.00190). It then
becomes the next regulariser, and these approach an equilibrium of the real game.

The paper corrects for stale play by V-trace. Here each update's hands are fresh, so the critic
learns lambda-returns, and it sees all the cards.
"""

import torch
from torch import Tensor

from truc_agents import Algorithm, Batch, Trainer
from truc_agents.training.algorithms.settings import RnadSettings

_MINIBATCHES = 4
_RARE = 0.05  # a less likely action's return corrects the critic only in part


class Rnad(Algorithm):
    Settings = RnadSettings

    def __init__(self, trainer: Trainer) -> None:
        super().__init__(trainer)
        self.actor, self.critic = trainer.network(), trainer.critic()
        self.optimisers = [trainer.optimiser(self.actor), trainer.optimiser(self.critic)]
        # The agent is the paper's target network.
        self.policy, self.regulariser, self.previous = (trainer.network() for _ in range(3))
        for network in self.policy, self.regulariser, self.previous:
            network.load_state_dict(self.actor.state_dict())

    def update(self) -> dict[str, float]:
        trainer, settings = self.trainer, self.settings
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - 0.95 * trainer.progress)
        age = trainer.clock.updates % settings.iteration_updates
        if age == 0:
            self.previous.load_state_dict(self.regulariser.state_dict())
            self.regulariser.load_state_dict(self.policy.state_dict())
        batch = trainer.play(self.actor)
        with torch.no_grad():  # the new regulariser takes over during half an iteration
            old, new = (trainer.logits(each, batch) for each in (self.previous, self.regulariser))
            logits = old.lerp(new, min(2 * age / settings.iteration_updates, 1))
        for part in batch.noting(regulariser=batch.log_policy(logits)).split(_MINIBATCHES):
            scalars = trainer.backward(self.loss, part, self.actor, self.critic)
            trainer.step(*self.optimisers)
            state = self.policy.state_dict()
            for name, value in self.actor.state_dict().items():
                is_weight = value.is_floating_point()
                state[name].copy_(
                    state[name].lerp(value, settings.target_rate) if is_weight else value
                )
        return scalars

    def loss(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        settings, mask = self.settings, batch.mask
        logits, values = (
            self.trainer.logits(self.actor, batch),
            self.trainer.values(self.critic, batch),
        )
        taken = values.gather(1, batch.taken)[:, 0]
        with torch.no_grad():
            log_policy = batch.log_policy(logits) * mask
            policy = log_policy.exp() * mask
            paid = settings.eta * (log_policy - batch.notes["regulariser"] * mask)
            target = batch.lambda_returns((policy * (values - paid)).sum(1), taken, 0.9)
            chance = batch.probabilities.gather(1, batch.taken).clamp_min(_RARE)
            q = (values - paid).scatter_add(1, batch.taken, (target - taken)[:, None] / chance)
            force = (q - (policy * q).sum(1, keepdim=True)) * mask
        centred = logits - (logits * mask).sum(1, keepdim=True) / mask.sum(1, keepdim=True)
        within = centred.detach() * force.sign() < settings.threshold
        neurd = -(centred * force * within).sum(1).mean()
        value_loss = (taken - target).square().mean()
        entropy = -(policy * log_policy).sum(1).mean()
        return neurd + value_loss / 2, {"loss/value": value_loss, "policy/entropy": entropy}
