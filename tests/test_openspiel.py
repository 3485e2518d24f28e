import numpy as np
import pytest

import truc_agents
from support import Quirky, random_rules
from truc_env.policy import ask
from truc_env.rules import PRESETS

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python.algorithms.exploitability import exploitability  # noqa: E402
from open_spiel.python.policy import TabularPolicy  # noqa: E402

from truc_env import openspiel  # noqa: E402


@pytest.mark.parametrize(
    "rules", [*PRESETS, *(random_rules(np.random.default_rng(seed)) for seed in range(4))]
)
def test_random_sim_test_passes(rules):
    pyspiel.random_sim_test(openspiel.load_game(rules), num_sims=5, serialize=True, verbose=False)


@pytest.fixture(scope="module")
def table():
    return TabularPolicy(openspiel.load_game("mini"))


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["bluffer", Quirky(), "solution"], ids=lambda a: str(a)[:8])
def test_exploitability_on_mini_equals_openspiels(table, mini_hand, agent):
    policy = truc_agents.load(mini_hand.folder if agent == "solution" else agent, "mini")
    rows = np.vstack([ask(policy, openspiel.view(state)) for state in table.states]).astype(float)
    table.action_probability_array = rows / rows.sum(axis=1, keepdims=True)
    ours = truc_agents.exploit(policy, "mini", "hand").exploitability
    assert ours == pytest.approx(exploitability(table.game, table), abs=1e-5)
