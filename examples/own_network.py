"""Train your own network: any torch module that takes (inputs, outputs).

python examples/own_network.py
truc eval runs/own-network honest --episode hand --model examples.own_network:Gated
"""

import argparse

from torch import nn

import truc_agents


class Gated(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, 128), nn.GLU(), nn.Linear(64, 128), nn.GLU())
        self.head = nn.Linear(64, outputs)

    def forward(self, observations):
        return self.head(self.body(observations))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rules", default="catalan")
    parser.add_argument("--steps", default="3e6")
    settings = vars(parser.parse_args()) | {"episode": "hand", "hands": 1024, "matches": 0}

    run = truc_agents.train(model=Gated, out="runs/own-network", resume=True, **settings)
    # A file never makes truc-rl import code, so name the class again to open the checkpoint.
    agent = truc_agents.load(run.folder, model=Gated)
    print(f"exploitability: {truc_agents.exploit(agent, episode='hand').exploitability:.3f}")
