import numpy as np
import pytest

import truc_agents
from support import Quirky, random_rules
from truc_env import Views
from truc_env.policy import ask
from truc_env.rules import PRESETS

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python.policy import TabularPolicy  # noqa: E402

from truc_env import openspiel  # noqa: E402


@pytest.mark.parametrize(
    "rules", [*PRESETS, *(random_rules(np.random.default_rng(seed)) for seed in range(4))]
)
def test_random_sim_test_passes(rules):
    pyspiel.random_sim_test(openspiel.load_game(rules), num_sims=5, serialize=True, verbose=False)


@pytest.mark.slow
def test_exploitability_on_mini_equals_openspiels(mini_hand):
    game = openspiel.load_game("mini")
    states, cached = TabularPolicy(game).states, pyspiel.load_game(f"cached_tree(game={game})")
    views = Views(game.rules, np.concatenate([openspiel.view(state).records for state in states]))
    for agent in ("bluffer", Quirky(), mini_hand.folder):
        rows = ask(truc_agents.load(agent, "mini"), views).astype(float)
        table = {
            state.information_state_string(): [
                (a, row[a] / row.sum()) for a in state.legal_actions()
            ]
            for state, row in zip(states, rows, strict=True)
        }
        theirs = pyspiel.exploitability(cached, pyspiel.TabularPolicy(table))
        ours = truc_agents.exploit(agent, "mini", "hand").exploitability
        assert ours == pytest.approx(theirs, abs=1e-5)
