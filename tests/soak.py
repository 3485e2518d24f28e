"""Random play under random rules, with every invariant checked at every step.

NUMBA_BOUNDSCHECK=1 python tests/soak.py 100_000_000
"""

import sys

import numpy as np

from support import random_actions, random_rules
from truc_agents.solver.scores import outcomes
from truc_env.engine import match
from truc_env.engine.state import MAX_KINDS, MAX_MOVES, ruleset
from truc_env.tables.tables import Tables, table_seeds


def fingerprint(kinds):
    """Equal for rows with the same kinds in any order. A missing card, -1, adds nothing."""
    marks = np.append(np.random.default_rng(0).integers(2**40, size=MAX_KINDS), 0)
    return marks[kinds].sum(axis=-1)


def check_cards(rules, state):
    seats = rules.players
    assert (np.sort(state["deck"][:, : rules.deck], axis=1) == np.arange(rules.deck)).all()
    kind_of = ruleset(rules)["kind_of"][0]
    dealt = kind_of[np.maximum(state["turned"], 0)[:, None], state["deck"][:, : 3 * seats]]
    held, played = state["held"][:, :seats], state["played"][:, :, :seats].swapaxes(1, 2)
    assert (fingerprint(held) + fingerprint(played) == fingerprint(dealt.reshape(held.shape))).all()


def soak(decisions, seed, tables=2048):
    rng, done = np.random.default_rng(seed), 0
    while done < decisions:
        rules = random_rules(rng)
        batch = Tables(rules, table_seeds(tables, int(rng.integers(2**32))), match.MATCH_FOR_POINTS)
        longest = min(MAX_MOVES, 3 * rules.players + 2 * len(rules.stakes) - 1)
        longest += rules.players * bool(rules.signals) + (rules.envits + 3) * bool(rules.envits)
        for _ in range(60):
            views = batch.views(batch.all)
            assert views.mask.any(axis=1).all(), rules
            assert views.observation.any(axis=1).all(), rules
            status, rewards = batch.play(batch.all, random_actions(views.mask, rng))
            assert not rewards.sum(axis=1).any(), rules
            assert rules.envits or np.isin(abs(rewards), [0, *rules.stakes]).all(), rules
            ended = batch.state[status != match.GOES_ON]
            listed = outcomes(rules).pairs[outcomes(rules).of(ended, 0)]
            assert (listed == ended["points"]).all(), rules
            assert (ended["score"] + listed < rules.target).any(axis=1).all(), rules
            assert not rewards[status == match.GOES_ON].any(), rules
            assert (batch.state["moves"] <= longest).all(), rules
            assert (batch.state["score"] < rules.target).all(), rules
            check_cards(rules, batch.state)
            batch.go_on(batch.all, status)
            done += tables
    return done


if __name__ == "__main__":
    print(f"{soak(int(sys.argv[1]), seed=1):,} decisions broke no invariant")
