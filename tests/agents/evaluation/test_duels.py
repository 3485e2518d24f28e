import itertools
import json

import numpy as np
import pytest

import truc_agents
from truc_agents.analysis.duplicate import blocks
from truc_agents.analysis.intervals import Ratio
from truc_env import FOLD, RAISE, Rules
from truc_env.system import machine


@pytest.mark.parametrize(("agent", "rules"), [("bluffer", "catalan"), ("random", "le-truc")])
def test_an_agent_against_itself_scores_half_within_its_interval(agent, rules):
    result = truc_agents.duel(agent, agent, rules, 4000)
    assert result.interval[0] < 0.5 < result.interval[1] < 0.53
    assert result.points_interval[0] < 0 < result.points_interval[1]


def test_duplicate_deals_cancel_the_luck_of_the_cards(tmp_path):
    result = truc_agents.duel("honest", "honest", matches=200, record=tmp_path / "h")
    assert (result.win_rate, result.points_per_hand) == (0.5, 0)
    hands = [json.loads(line) for line in (tmp_path / "h").read_text().splitlines()]
    first, second = ([h["hands"] for h in hands if h["match"] == n] for n in (6, 7))
    assert first == second != []


def test_the_result_follows_the_seed_and_not_the_cores(monkeypatch):
    def play(seed, count):
        monkeypatch.setattr(machine, "core_count", lambda: count)
        return truc_agents.duel("bluffer", "random", "mini", 10_000, seed)

    assert play(1, 1) == play(1, 3) != play(2, 3)


class Gambler:
    """Opens with a raise or else a fold, and folds to anything. Its hands have a closed form."""

    def __init__(self, raising):
        self.raising = raising

    def probabilities(self, views):
        table = np.zeros(views.mask.shape)
        table[:, RAISE] = self.raising * views.mask[:, RAISE]
        table[:, FOLD] = 1 - table[:, RAISE]
        return table


@pytest.mark.parametrize(("matches", "ours", "theirs"), [(60, 0.7, 0.4), (600, 0.95, 0.05)])
def test_intervals_cover_a_known_truth_95_times_in_100(matches, ours, theirs):
    truth = (ours + 1 - theirs) / 2
    results = [
        truc_agents.duel(Gambler(ours), Gambler(theirs), "mini", matches, seed, episode="hand")
        for seed in range(600)
    ]
    wins = np.mean([low <= truth <= high for low, high in (r.interval for r in results)])
    points = np.mean(
        [r.points_interval[0] <= 2 * truth - 1 <= r.points_interval[1] for r in results]
    )
    assert 0.93 <= wins <= 0.99
    assert points >= 0.93


def test_winning_every_match_leaves_room_for_doubt():
    low, high = Ratio().add([2] * 10, [2] * 10).interval()
    assert 0.6 < low < 0.9
    assert high == 1


def test_a_partner_changes_a_teams_result():
    alone, hindered = (
        truc_agents.duel("honest", "honest", "le-truc", 400, partner=p) for p in (None, "random")
    )
    assert hindered.interval[1] < 0.3 < alone.win_rate


def test_naming_the_other_agent_first_mirrors_the_result():
    ours, theirs = (
        truc_agents.duel(*pair, "mini", 300)
        for pair in itertools.permutations(["bluffer", "random"])
    )
    assert ours.win_rate == pytest.approx(1 - theirs.win_rate)
    assert ours.points_per_hand == -theirs.points_per_hand


@pytest.mark.parametrize("pairs", [3, 10, 50])
@pytest.mark.parametrize("truth", [0.5, 0.8, 0.977, 0.999])
def test_an_interval_covers_a_win_rate_near_certainty_in_a_few_matches(rng, pairs, truth):
    ends = np.array(
        [Ratio().add(won, [2] * pairs).interval() for won in rng.binomial(2, truth, (400, pairs))]
    )
    assert np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1])) >= 0.94


def test_long_matches_are_played_in_smaller_blocks():
    endless = Rules.load("mini", ranks="A", suits="ocebds", split_draws=True)
    work = list(blocks(10_001, 0, endless))
    assert max(2 * block.pairs * endless.max_hands for block in work) <= 200_000
    assert work[-1].first_pair + work[-1].pairs == sum(block.pairs for block in work) == 5001
