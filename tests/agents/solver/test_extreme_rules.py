"""Legal rules that are far from any preset."""

import numpy as np
import pytest

import truc_agents
from support import Quirky
from truc_env import ACCEPT, FOLD, Rules, TrucError

ALL_DRAWS = Rules.load("mini", ranks="A", suits="ocebds", three_ties="nobody", target=2)


def test_a_deck_of_one_suit_is_solved_and_exploited(tmp_path):
    rules = Rules.load("mini", ranks="567A23", suits="o", stakes=(1, 2))
    solution = truc_agents.solve(rules, "hand", out=tmp_path)
    measured = truc_agents.exploit(tmp_path, episode="hand").exploitability
    assert measured == pytest.approx(solution.exploitability, abs=2e-6)
    assert measured <= solution.tolerance


class Stubborn:
    """Plays as `caller` does, but folds to some raises."""

    def __init__(self, folds):
        self.folds = folds

    def probabilities(self, views):
        table = truc_agents.load("caller").probabilities(views)
        table[:, FOLD] = self.folds * table[:, ACCEPT]
        table[:, ACCEPT] *= 1 - self.folds
        return table


@pytest.mark.parametrize(
    ("agent", "rules", "exact"),
    [
        (Stubborn(0.5), ALL_DRAWS, True),
        (Stubborn(0.02), Rules.load(ALL_DRAWS, max_hands=40), False),
        (Quirky(), Rules.load("mini", max_hands=2), False),
    ],
)
@pytest.mark.slow
def test_a_response_earns_its_figure_within_max_hands(tmp_path, caplog, agent, rules, exact):
    result = truc_agents.exploit(agent, rules, out=tmp_path)
    low, high = truc_agents.duel(tmp_path, agent, rules, 4000).interval
    assert 0.5 + result.exploitability == pytest.approx((low + high) / 2, abs=high - low)
    assert high - low < 0.04 < result.exploitability
    assert (result.exact, "lower bound" in caplog.text) == (exact, not exact)


def test_where_every_hand_is_drawn_a_solution_gives_no_match_away(tmp_path):
    solution = truc_agents.solve(ALL_DRAWS, out=tmp_path)
    assert solution.exploitability <= solution.tolerance
    assert np.array(solution.values) == pytest.approx(0.5, abs=solution.tolerance)


def test_a_match_that_max_hands_can_cut_short_is_not_solved(tmp_path):
    with pytest.raises(TrucError, match="max_hands=7 or more"):
        truc_agents.solve("mini", out=tmp_path, max_hands=6)
    assert not list(tmp_path.iterdir())


def test_a_leak_counts_the_folds_to_a_raise_only_where_that_raise_can_be_made():
    class Raiser(Stubborn):
        def probabilities(self, views):
            return 0.5 * super().probabilities(views) + 0.5 * np.where(
                (views.asked == 0)[:, None],
                truc_agents.load("maniac").probabilities(views),
                super().probabilities(views),
            )

    leaks = truc_agents.exploit(Raiser(0.1), "mini", "hand", stakes=(1, 2, 9)).leaks
    told = [leak.description for leak in leaks if "make that raise" in leak.description]
    assert any("raised to 9" in line for line in told)
    assert all("folds 10%" in line and "makes it with 50%" in line for line in told)
