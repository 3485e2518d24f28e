"""A network that learns to play as another agent does: here, as a solved game's equilibrium.

python examples/distil.py
truc train configs/champion-distilled.toml
"""

import argparse

import torch

import truc_agents

EXPLORATION = 0.3  # the share of random moves, for the half of the seats that make any
HEAVIEST = 3  # of a decision's weight


class Distil(truc_agents.Algorithm):
    settings = ("minibatches",)
    teacher = "solutions/catalan"

    def __init__(self, trainer):
        super().__init__(trainer)
        self.agent = truc_agents.load(self.teacher, trainer.config.rules)
        self.policy = trainer.network()
        self.optimiser = trainer.optimiser(self.policy)
        self.optimiser.param_groups[0]["betas"] = 0.9, 0.99  # the target stands still

    def update(self):
        trainer, ppo = self.trainer, self.trainer.config.ppo
        batch = trainer.play(self.explore)
        taught = batch.in_slots(self.agent.probabilities(batch.views))
        batch = batch.noting(target=taught * own_reach(batch, taught)[:, None])
        self.optimiser.param_groups[0]["lr"] = ppo.learning_rate * (1 - trainer.progress) ** 1.5
        for minibatch in batch.split(ppo.minibatches):
            scalars = trainer.backward(self.loss, minibatch, self.policy)
            self.optimiser.step()
        return scalars

    def explore(self, batch):
        """Random moves take the other seat to where the teacher's own play never would."""
        share = EXPLORATION * (batch.notes["lot"][:, None] < 0.5)
        own = batch.log_policy(self.trainer.logits(self.policy, batch)).softmax(1)
        return own.lerp(batch.mask / batch.mask.sum(1, keepdim=True), share)

    def loss(self, batch):
        log_policy = batch.log_policy(self.trainer.logits(self.policy, batch))
        loss = -(batch.notes["target"] * log_policy).sum(1).mean()
        return loss, {"loss/policy": loss}


def own_reach(batch, taught):
    """How much likelier the teacher was to make the seat's earlier moves.

    What it would do after a move that it never makes is arbitrary, and not worth learning.
    """
    odds = (taught.gather(1, batch.taken) / batch.probabilities.gather(1, batch.taken))[:, 0]
    reach, rows = torch.ones_like(odds), batch.next_turn.nonzero()[:, 0]
    while len(rows):
        later = rows + batch.next_turn[rows]
        reach[later] = reach[rows] * odds[rows]
        rows = later[batch.next_turn[later] > 0]
    return reach.clamp_max(HEAVIEST)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rules", default="catalan")
    parser.add_argument("--steps", default="8e6")
    settings = vars(parser.parse_args()) | {"episode": "hand", "matches": 0}

    Distil.teacher = f"solutions/{settings['rules']}-hand"
    truc_agents.solve(settings["rules"], "hand", out=Distil.teacher)
    settings |= {"algorithm": Distil, "depth": 3, "learning_rate": 0.01, "hands": 1024}
    run = truc_agents.train(out="runs/distil", resume=True, **settings)
    print(f"exploitability: {truc_agents.exploit(run.folder, episode='hand').exploitability:.3f}")
