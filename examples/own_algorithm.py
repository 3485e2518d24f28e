"""Your own algorithm: REINFORCE with an entropy bonus. The run folder, resuming, logging,
evaluation and ranks come with it.

python examples/own_algorithm.py
truc train --algorithm examples.own_algorithm:Reinforce --optimiser adam
"""

import argparse

import truc_agents


class Reinforce(truc_agents.Algorithm):
    settings = ("entropy",)  # it reads this one for itself

    def __init__(self, trainer):
        super().__init__(trainer)
        self.policy = trainer.network()
        self.optimiser = trainer.optimiser(self.policy)

    def update(self):
        batch = self.trainer.play(self.policy)
        scalars = self.trainer.backward(self.loss, batch, self.policy)
        self.optimiser.step()
        return scalars

    def loss(self, batch):
        log_policy = batch.log_policy(self.policy(batch.observations))
        gain = (log_policy.gather(1, batch.taken)[:, 0] * batch.returns).mean()
        entropy = -(log_policy.exp() * log_policy).sum(1).mean()
        return -gain - self.trainer.config.ppo.entropy * entropy, {"policy/entropy": entropy}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rules", default="catalan")
    parser.add_argument("--steps", default="3e6")
    settings = vars(parser.parse_args()) | {"episode": "hand", "hands": 1024, "matches": 0}

    settings |= {"algorithm": Reinforce, "optimiser": "adam", "entropy": 0.2}
    run = truc_agents.train(out="runs/own-algorithm", resume=True, **settings)
    print(f"exploitability: {truc_agents.exploit(run.folder, episode='hand').exploitability:.3f}")
