"""Fit how far `adaptive` leans on each habit, by REINFORCE, and print the table for its source.

python benchmarks/adaptive.py [ROUNDS]
"""

import sys

import numpy as np

import truc_agents
from truc_agents.policies.adaptive import LEANS, Adaptive
from truc_env import FOLD, RAISE
from truc_env.agents.policy import sample

OPPONENTS = {"honest": 3.0, "champion": 1.0, "bluffer": 0.5, "maniac": 0.7, "caller": 0.5}
MATCHES, RATE = 1024, 1.0
CAUTION = 0.8  # of the fit, which overrates what a few hands tell of a balanced opponent


class Learning(Adaptive):
    """Adds each hand's points, times the gradient of the log of its moves' chances, to `total`."""

    def __deepcopy__(self, memo):
        copied = super().__deepcopy__(memo)
        copied.scores = np.zeros((MATCHES, 2, LEANS[0].size))
        return copied

    def decide(self, views, tables, seat):
        chances = super().decide(views, tables, seat)
        taken = np.eye(chances.shape[1])[sample(chances, self.rng)]
        surprise = (taken - chances)[:, [FOLD, RAISE], None]
        self.scores[tables] += surprise * self.evidence(views, tables)[:, None]
        return taken

    def hand_ended(self, views, tables, seat, points):
        ours, theirs = (self.rules.target - views.score).T
        self.total += np.tensordot(np.clip(points, -theirs, ours), self.scores[tables], 1)
        self.scores[tables] = 0
        super().hand_ended(views, tables, seat, points)


def main(rounds: int = 80) -> None:
    champion, leans = truc_agents.load("champion", "catalan"), np.zeros_like(LEANS)
    agent = Learning(champion, champion.rules, leans)
    agent.rng, agent.total = np.random.default_rng(0), np.zeros((2, LEANS[0].size))
    mean, square = np.zeros((2, *leans.shape))
    for done in range(1, rounds + 1):
        gradient = np.zeros_like(leans)
        for name, weight in OPPONENTS.items():
            agent.total[:] = 0
            opponent = champion if name == "champion" else name
            truc_agents.duel(agent, opponent, matches=MATCHES, seed=1000 + done)
            gradient += weight * agent.total.reshape(leans.shape)
        mean += (gradient - mean) / min(done, 5)
        square += (gradient**2 - square) / min(done, 20)
        leans += RATE * (1.1 - done / rounds) * mean / np.sqrt(square + 1e-9)
    print((CAUTION * leans).round().astype(int).tolist())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
