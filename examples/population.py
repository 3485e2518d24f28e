"""Your own algorithm with a setting of its own: fictitious play over a window of best responses.

It is a variant of PSRO, whose mixture is an even one over the newest members.

truc train --algorithm examples.population:Window --set window=4 --rules mini --episode hand
"""

import pydantic
import torch

import truc_agents


class Window(truc_agents.Algorithm):
    class Settings(pydantic.BaseModel):
        window: int = pydantic.Field(8, ge=1, description="members that the mixture keeps")
        hands: int = 1024  # another default for one of the run's settings

    def __init__(self, trainer):
        super().__init__(trainer)
        self.policy, self.oracle = trainer.network(), trainer.network()
        self.optimisers = [trainer.optimiser(self.policy), trainer.optimiser(self.oracle)]
        self.population = [trainer.network()]  # it grows, and is still stored

    def update(self):
        trainer = self.trainer
        scalars = trainer.backward(self.gain, trainer.play(self.oracle, self.mixture), self.oracle)
        scalars |= trainer.backward(self.imitation, trainer.play(self.mixture), self.policy)
        trainer.step(*self.optimisers)
        if trainer.clock.updates % 10 == 9:
            self.population.append(trainer.network())
            self.population[-1].load_state_dict(self.oracle.state_dict())
            del self.population[: -self.settings.window]
        return scalars

    def mixture(self, batch):
        """Each side of each hand is played by one member."""
        members = (2 * batch.hand + batch.seat % 2) % len(self.population)
        logits = torch.stack([self.trainer.logits(each, batch) for each in self.population])
        return batch.log_policy(logits[members, torch.arange(len(batch))]).exp()

    def gain(self, batch):
        log_policy = batch.log_policy(self.trainer.logits(self.oracle, batch))
        gain = (log_policy.gather(1, batch.taken)[:, 0] * batch.returns).mean()
        entropy = -(log_policy.exp() * log_policy).sum(1).mean()
        return -gain - 0.15 * entropy, {"policy/entropy": entropy}

    def imitation(self, batch):
        log_policy = batch.log_policy(self.trainer.logits(self.policy, batch))
        loss = -(batch.probabilities * log_policy).sum(1).mean()
        return loss, {"loss/policy": loss}
