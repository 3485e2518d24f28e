import numpy as np
import pytest

import truc_agents
from support import Quirky
from truc_env import Rules
from truc_env.agents.policy import ask, sample

TEAMS = Rules.load("mini", ranks="RA23", players=4, brink=True, face_down=True)


def figure(duel, episode):
    if episode == "match":
        return duel.win_rate, duel.interval
    return duel.points_per_hand, duel.points_interval


@pytest.mark.parametrize(
    ("a", "b", "episode", "gain"),
    [
        ("honest", "equilibrium", "hand", 2),
        ("equilibrium", "bluffer", "match", 2),
    ],
)
@pytest.mark.slow
def test_exact_values_leave_no_bias_and_the_intervals_cover(a, b, episode, gain):
    a, b = (truc_agents.load(name, "mini", episode=episode) for name in (a, b))
    truth, within = figure(truc_agents.duel(a, b, matches=100_000, episode=episode), episode)
    steady, plain = (
        [
            figure(truc_agents.duel(a, b, None, 60, n, episode=episode, low_variance=low), episode)
            for n in range(64)
        ]
        for low in (True, False)
    )
    found, noisy = ([value for value, _ in each] for each in (steady, plain))
    assert abs(np.mean(found) - truth) < 3 * np.std(found) / 8 + np.ptp(within) / 2
    assert np.mean([low <= truth <= high for _, (low, high) in steady]) >= 0.92
    assert np.var(noisy) > gain * np.var(found)


@pytest.mark.parametrize(("episode", "matches"), [("hand", 2000), ("match", 600)])
@pytest.mark.slow
def test_rollouts_leave_no_bias_for_teams_whose_partners_differ(episode, matches):
    settings = {"episode": episode, "partner": Quirky()}
    truth = truc_agents.duel("honest", "bluffer", TEAMS, 40_000, 1, **settings)
    found = truc_agents.duel("honest", "bluffer", TEAMS, matches, low_variance=True, **settings)
    (value, interval), (true, within) = figure(found, episode), figure(truth, episode)
    assert found.luck_removed == "rollouts"
    assert abs(value - true) < (np.ptp(interval) + np.ptp(within)) * 0.6 < abs(true - 0.5) / 2


class OnlyMoves:
    """Like a person, it gives a move and no probabilities, and is not to be asked twice."""

    def __init__(self):
        self.rng, self.asked = np.random.default_rng(0), 0

    def probabilities(self, views):
        self.asked += len(views)
        moves = sample(ask(truc_agents.load("bluffer"), views), self.rng)
        return np.eye(views.mask.shape[1])[moves]


@pytest.mark.parametrize("against", ["equilibrium", "honest"])
def test_the_agent_under_test_is_asked_only_for_the_moves_that_it_plays(against):
    plain, steady = OnlyMoves(), OnlyMoves()
    for agent in (plain, steady):
        truc_agents.duel(agent, against, "mini", 50, low_variance=agent is steady)
    assert plain.asked == steady.asked > 0


def test_the_command_says_how_the_luck_was_taken_out(truc):
    words = "eval", "honest", "equilibrium", "--rules", "mini", "--matches", 10, "--low-variance"
    assert "out of the win rate, by exact values" in truc(*words).out
