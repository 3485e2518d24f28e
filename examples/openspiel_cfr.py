"""Solve `mini` with OpenSpiel's own CFR+.

pip install ".[openspiel]"
python examples/openspiel_cfr.py
"""

import argparse

import pyspiel

from truc_env import openspiel

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=200)
    # With the tree cached, the C++ solver calls our Python game only once for each state.
    game = pyspiel.load_game(f"cached_tree(game={openspiel.load_game('mini')})")
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(parser.parse_args().iterations):
        solver.evaluate_and_update_policy()
    policy = solver.average_policy()
    value = pyspiel.expected_returns(game.new_initial_state(), policy, -1, True)[0]
    print(f"the leader's value: {value:.4f}")
    print(f"exploitability: {pyspiel.exploitability(game, policy):.4f}")
