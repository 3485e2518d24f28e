"""Our NFSP and Deep CFR beside OpenSpiel's, on single hands of `mini`, for the same decisions.

python benchmarks/baselines.py

OpenSpiel's have the settings of its examples, but for networks as large as ours, and for NFSP Adam
and a schedule that fit so short a run. Their game's tree is cached first, which is not timed.
Ours take more gradient steps for each decision than by default, for the same reason, and Deep CFR
averages its iterations evenly. Their settings were chosen on other seeds.
"""

import json
import sys
import tempfile
import time

import numpy as np

from measure import header, row, run

DECISIONS, SEEDS, LAYERS = 300_000, range(3), (128, 128)
ITERATIONS = 25  # of OpenSpiel's Deep CFR
OURS = {
    "nfsp": {"hands": 128},
    "deep-cfr": {"hands": 64, "replay_steps": 8, "learning_rate": 0.008, "even_average": True},
}


class Theirs:
    """A torch network for each seat, from observations to the log-probabilities of actions."""

    def __init__(self, networks):
        self.networks = networks

    def probabilities(self, views):
        import torch

        observations = torch.tensor(views.observation)
        leads = torch.tensor(views.leader == 0)[:, None]
        logits = torch.where(leads, *(network(observations) for network in self.networks))
        return logits.clamp_min(-80).masked_fill(torch.tensor(views.mask == 0), -np.inf).softmax(1)


def cached_game():
    import pyspiel

    from truc_env import openspiel

    game = pyspiel.load_game(f"cached_tree(game={openspiel.load_game('mini')})")
    states = [game.new_initial_state()]
    while states:
        state = states.pop()
        if state.current_player() >= 0:
            for player in range(2):
                state.information_state_tensor(player)
        states += map(state.child, state.legal_actions())
    return game


def their_nfsp(game, seed):
    from open_spiel.python import rl_environment
    from open_spiel.python.pytorch import nfsp

    env = rl_environment.Environment(game)
    env.seed(seed)
    sizes = env.observation_spec()["info_state"][0], env.action_spec()["num_actions"]
    settings = {"optimizer_str": "adam", "rl_learning_rate": 1e-3, "sl_learning_rate": 1e-3}
    settings |= {"replay_buffer_capacity": 50_000, "update_target_network_every": 1000}
    settings |= {"epsilon_start": 0.06, "epsilon_end": 0.001, "epsilon_decay_duration": DECISIONS}
    agents = [
        nfsp.NFSP(seat, *sizes, LAYERS, DECISIONS, 0.1, seed=10 * seed + seat, **settings)
        for seat in range(2)
    ]
    decisions = 0
    while decisions < DECISIONS:
        step = env.reset()
        while not step.last():
            step = env.step([agents[step.observations["current_player"]].step(step).action])
            decisions += 1
        for agent in agents:
            agent.step(step)
    return Theirs([agent._avg_network for agent in agents]), decisions


def their_deep_cfr(game, seed):
    from open_spiel.python.pytorch.deep_cfr import DeepCFRSolver

    class Counting(DeepCFRSolver):
        decisions = 0

        def _sample_action_from_advantage(self, state, player):
            self.decisions += 1
            return super()._sample_action_from_advantage(state, player)

    settings = {"batch_size_advantage": 256, "batch_size_strategy": 256, "learning_rate": 1e-3}
    settings |= {"advantage_network_train_steps": 375, "policy_network_train_steps": 2500}
    settings |= {"num_iterations": ITERATIONS, "num_traversals": 375, "memory_capacity": 100_000}
    solver = Counting(game, LAYERS, LAYERS, seed=10 * seed, **settings)
    network, *_ = solver.solve()
    return Theirs([lambda observations: network(observations).log()] * 2), solver.decisions


def theirs(algorithm, seed):
    import truc_agents

    game, start = cached_game(), time.perf_counter()
    agent, decisions = {"nfsp": their_nfsp, "deep-cfr": their_deep_cfr}[algorithm](game, seed)
    seconds = time.perf_counter() - start
    return decisions, seconds, truc_agents.exploit(agent, "mini", "hand").exploitability


def ours(algorithm, seed, decisions):
    import truc_agents

    settings = {"rules": "mini", "episode": "hand", "seed": seed, "matches": 0, "threads": 1}
    settings |= OURS[algorithm]
    with tempfile.TemporaryDirectory() as folder:
        done = truc_agents.train(out=folder, algorithm=algorithm, steps=decisions, **settings)
        found = truc_agents.exploit(folder, episode="hand").exploitability
    return done.decisions, done.seconds, found


def main():
    """Theirs take ten minutes a run, so they get one seed."""
    header("algorithm", "whose", "decisions", "seconds", "exploitability, by seed")
    for algorithm in ("nfsp", "deep-cfr"):
        script = [sys.executable, __file__]
        peer = run([*script, "theirs", algorithm, 0], cores=1).result
        own = [run([*script, "ours", algorithm, seed, peer[0]], cores=1).result for seed in SEEDS]
        for whose, found in ("OpenSpiel's", [peer]), ("ours", own):
            decisions, seconds, each = np.array(found).T
            figures = ", ".join(f"{value:.3f}" for value in each)
            row(algorithm, whose, f"{decisions.mean():,.0f}", f"{seconds.mean():.1f}", figures)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:
        whose, algorithm, *numbers = sys.argv[1:]
        print(json.dumps(globals()[whose](algorithm, *map(int, numbers))))
