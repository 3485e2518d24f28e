"""Train a small recurrent agent against a mix of opponents, and seat it as a Player.

python examples/recurrent.py

It is not told whom it plays. Its GRU runs through a whole match, so it can find that out.
"""

import argparse

import gymnasium
import numpy as np
import torch
from torch import nn

import truc_agents

OPPONENTS = ["caller", "maniac", "honest", "bluffer"]
TABLES, UNROLL, MEMORY, DISCOUNT = 256, 16, 64, 0.8


class Net(nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.see = nn.Sequential(nn.Linear(inputs, MEMORY), nn.ReLU())
        self.remember = nn.GRUCell(MEMORY, MEMORY)
        self.head = nn.Linear(2 * MEMORY, actions + 1)

    def forward(self, observations, masks, memory):
        """Gives the policy, the value and the new memory."""
        seen = self.see(torch.from_numpy(observations))
        memory = self.remember(seen, memory)
        out = self.head(torch.cat([seen, memory], dim=1))
        logits = out[:, :-1].masked_fill(torch.from_numpy(masks == 0), -torch.inf)
        return torch.distributions.Categorical(logits=logits), out[:, -1], memory


def train(rules, steps):
    """Advantage actor-critic, with gradients through the last UNROLL decisions."""
    torch.manual_seed(0)
    game = {"rules": rules, "reward": "points", "autoreset_mode": "SameStep"}
    env = gymnasium.make_vec("truc_env:truc/Truc-v0", TABLES, **game)
    env.set_attr("opponent", OPPONENTS * (TABLES // len(OPPONENTS)))
    net = Net(env.single_observation_space.shape[0], env.single_action_space.n)
    optimiser = torch.optim.Adam(net.parameters(), 5e-3)
    (observations, info), memory = env.reset(seed=0), torch.zeros(TABLES, MEMORY)
    for _ in range(steps // (TABLES * UNROLL)):
        memory, made = memory.detach(), []
        for _ in range(UNROLL):
            policy, value, memory = net(observations, info["action_mask"], memory)
            actions = policy.sample()
            observations, rewards, ended, cut, info = env.step(actions.numpy())
            goes_on = torch.from_numpy(~(ended | cut))
            memory = memory * goes_on[:, None]  # a new match, and a blank memory
            made.append((policy, actions, value, torch.from_numpy(rewards), goes_on))
        loss, returns = 0, net(observations, info["action_mask"], memory)[1].detach()
        for policy, actions, value, rewards, goes_on in reversed(made):
            returns = rewards + DISCOUNT * goes_on * returns
            advantage = returns - value
            loss -= policy.log_prob(actions) * advantage.detach() + 0.02 * policy.entropy()
            loss += 0.1 * advantage**2
        optimiser.zero_grad()
        loss.mean().backward()
        optimiser.step()
    return net


class Recurrent:
    """A Player. Each seat gets its own copy, so the memory is kept by table alone."""

    per_table = True  # and no table affects another

    def __init__(self, net):
        self.net, self.memory = net, {}

    @torch.no_grad()
    def decide(self, views, tables, seat):
        blank = np.zeros(MEMORY, np.float32)
        before = torch.from_numpy(np.array([self.memory.get(table, blank) for table in tables]))
        policy, _, after = self.net(views.observation, views.mask, before)
        self.memory.update(zip(tables, after.numpy(), strict=True))
        return policy.probs

    def hand_ended(self, views, tables, seat, points):
        """As in training, it learns the result from the next hand's score."""

    def match_ended(self, views, tables, seat, results):
        for table in tables:
            self.memory.pop(table, None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", default="catalan")
    parser.add_argument("--steps", type=int, default=3_000_000)
    args = parser.parse_args()
    agent = Recurrent(train(args.rules, args.steps))
    for opponent in OPPONENTS:
        duel = truc_agents.duel(agent, opponent, args.rules, matches=2000)
        low, high = duel.interval
        print(f"win rate against {opponent}: {duel.win_rate:.3f} ({low:.3f} to {high:.3f})")
