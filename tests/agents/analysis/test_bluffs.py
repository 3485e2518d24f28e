"""The measures, on agents whose bluffing is known by construction."""

import copy
import itertools
import math

import numpy as np
import pytest

import truc_agents
from referee import Referee
from truc_agents.policies.strength import strength
from truc_env import ACCEPT, FOLD, RAISE, Game, Rules
from truc_env.policy import ask


class Planned:
    """Raises and accepts at set rates, and plays its cards as `caller` does."""

    def __init__(self, weak, middle, strong, accepts=1.0):
        self.rates, self.accepts = np.array([weak, middle, strong]), accepts

    def probabilities(self, views):
        table, strengths = ask(truc_agents.load("caller"), views), strength(views)
        table[:, FOLD] = (1 - self.accepts) * table[:, ACCEPT]
        table[:, ACCEPT] *= self.accepts
        raising = (
            self.rates[(strengths >= 1 / 3).astype(int) + (strengths > 2 / 3)] * views.may_raise
        )
        table *= 1 - raising[:, None]
        table[:, RAISE] = raising
        return table


def covers(estimate, truth):
    low, high = estimate.interval
    return low - 0.005 <= truth <= high + 0.005 and high - low < 0.2


def open_result(referee, side):
    if referee.seat is None:
        return (1 + np.sign(referee.points[side] - referee.points[1 - side])) / 2
    results = []
    for card in referee.hands[referee.seat]:
        after = copy.deepcopy(referee)
        after.play(card)
        results.append(open_result(after, side))
    return max(results) if referee.seat % 2 == side else min(results)


@pytest.mark.parametrize("options", [{}, {"split_draws": True}, {"trumps": ["Ao"]}])
def test_strength_is_the_chance_of_winning_the_cards_over_all_unseen_hands(options):
    rules, mine = Rules.load("mini", **options), ["Ab", "2o", "3c"]
    unseen = [card for card in map(rules.card_name, range(12)) if card not in [*mine, "2e"]]
    results = []
    for others in itertools.combinations(unseen, 2):
        hands = [["2e", *others], mine]
        referee = Referee(rules.options(), [0, 0], 1, hands)
        referee.play("2e")
        results.append(open_result(referee, 1))
    game = Game(rules, dealer=1, hands=hands)
    game.play("2e")
    assert strength(game.view())[0] == pytest.approx(np.mean(results))


def test_a_teams_strength_uses_the_partners_cards_only_when_it_sees_them():
    hands = [["4o", "4c", "5b"], ["6e", "6b", "7o"], ["3o", "3c", "3b"], ["Ro", "Rc", "Sb"]]
    blind, seeing = (Game(players=4, dealer=3, hands=hands, open_partners=o) for o in (False, True))
    assert strength(blind.view())[0] < 0.45
    assert strength(seeing.view())[0] == 1


def test_planned_rates_are_measured():
    found = truc_agents.bluffs(Planned(0.3, 0.05, 0.8, accepts=0.6), "mini", 1500)
    planned = {"weak_raise_rate": 0.3, "middle_raise_rate": 0.05, "strong_raise_rate": 0.8}
    planned |= {"slow_play": 0.2, "defence": 0.6, "bluff_success": 0.4}
    assert [
        name for name, truth in planned.items() if not covers(found.measures[name], truth)
    ] == []
    assert "polarised" in found.style
    assert found.by["stake"]["1"]["break_even"].value == pytest.approx(2 / 3)


def test_an_agent_that_raises_only_when_strong_never_bluffs_and_gives_much_away():
    found = truc_agents.bluffs(Planned(0, 0, 1), "mini", 500)
    assert (found.bluff_share, math.isnan(found.bluff_success)) == (0, True)
    assert found.measures["raise_bits"].interval[0] > 0.8


def test_a_random_agent_is_no_skilled_bluffer():
    found = truc_agents.bluffs("random", matches=1000, opponent="honest")
    assert found.measures["raise_bits"].value < 0.02
    assert found.bluff_share == pytest.approx(found.measures["weak_share"].value, abs=0.04)
    assert "noise, not skilled" in found.style


@pytest.mark.parametrize(("accepts", "sign"), [(0, 1), (1, -1)])
def test_bluffs_pay_against_a_folder_and_cost_against_a_caller(accepts, sign):
    found = truc_agents.bluffs(Planned(0.5, 0, 0), "mini", 500, opponent=Planned(0, 0, 0, accepts))
    assert found.bluff_success == 1 - accepts
    assert min(sign * np.array(found.measures["bluff_earnings"].interval)) > 0.5


def test_records_give_the_decisions_of_the_play_that_made_them(truc, tmp_path):
    agent = Planned(0.3, 0.1, 0.8, accepts=0.6)
    truc_agents.duel(agent, agent, "mini", 60, record=tmp_path / "h.jsonl")
    played, read = (
        truc_agents.bluffs(agent, "mini", 60),
        truc_agents.bluffs(tmp_path / "h.jsonl"),
    )
    table = read.decisions.drop(columns="points_without")
    assert table.equals(played.decisions.drop(columns="points_without"))
    assert table.bluff.sum() / (table.action == "raise").sum() == read.bluff_share
    assert truc("bluffs", "h.jsonl", "--report", "b.html").status == 0


def test_the_report_follows_a_run_beside_the_equilibrium(truc, mini_run, mini_match, tmp_path):
    words = [
        "--solution",
        mini_match.folder,
        "--checkpoints",
        "--matches",
        100,
        "--report",
        "b.html",
    ]
    result = truc("bluffs", mini_run.folder, *words, "--json").json
    assert str(mini_run.decisions) in result["history"]
    assert result["equilibrium"]["bluff_share"] > 0.1
    page = (tmp_path / "b.html").read_text(encoding="utf-8")
    assert all(title in page for title in ("The equilibrium", "Over training", "Telling hands"))


def test_bluffing_is_worth_more_the_more_is_forbidden(mini_hand):
    none, some, most = (truc_agents.bluffing_worth("mini", threshold=t) for t in (0, 1 / 3, 0.9))
    assert none.mean == 0
    assert some.error < min(some.leader, some.dealer)
    assert some.mean + some.error < most.mean
    assert some.value == pytest.approx(mini_hand.value, abs=some.error)
