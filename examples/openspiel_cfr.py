"""Solve `mini` with OpenSpiel's own CFR+.

pip install ".[openspiel]"
python examples/openspiel_cfr.py
"""

import argparse

from open_spiel.python.algorithms import cfr, expected_game_score, exploitability

from truc_env import openspiel

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=200)
    game = openspiel.load_game("mini")
    solver = cfr.CFRPlusSolver(game)
    for _ in range(parser.parse_args().iterations):
        solver.evaluate_and_update_policy()
    policy = solver.average_policy()
    value = expected_game_score.policy_value(game.new_initial_state(), [policy, policy])[0]
    print(f"the leader's value: {value:.4f}")
    print(f"exploitability: {exploitability.exploitability(game, policy):.4f}")
