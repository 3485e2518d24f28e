"""Lower bounds: trained exploiters, and search on top of them."""

import json
import signal

import numpy as np
import pytest

import truc_agents
from support import Quirky, random_actions, twin_for
from truc_agents.analysis.payoffs import match_payoffs
from truc_agents.evaluation.exploitability import bound
from truc_agents.evaluation.exploitability.deviations import departures
from truc_agents.evaluation.exploitability.local_best_response import Searching, search_gains
from truc_agents.policies.checkpoint import checkpoints_of
from truc_env import Game, Rules, TrucError, records
from truc_env.agents.policy import ask

MINI, TEAMS = Rules.load("mini"), Rules.load("mini", ranks="RA23", players=4)


@pytest.mark.parametrize(("rules", "episode"), [(MINI, "match"), (TEAMS, "hand")])
@pytest.mark.slow
def test_search_earns_in_real_play_what_its_advantages_add_up_to(rules, episode, rng):
    base, agent = Quirky(1), truc_agents.load("bluffer")
    payoffs = match_payoffs(base, agent, rules, 40_000, rng) if episode == "match" else None
    search = Searching(base, agent, payoffs, samples=64)
    gains = search_gains(search, rules, payoffs, 1000, 0, 0) / 2
    searched, plain = (
        truc_agents.duel(policy, agent, rules, count, episode=episode)
        for policy, count in ((search, 4000), (base, 40_000))
    )
    figure = "win_rate" if episode == "match" else "points_per_hand"
    earned = getattr(searched, figure) - getattr(plain, figure)
    width = np.ptp(searched.interval if episode == "match" else searched.points_interval)
    assert abs(gains.mean() - earned) < width < earned / 2


@pytest.mark.slow
def test_a_searching_pair_shares_no_cards(rng):
    rules, swapped = Rules.load("paulista"), 0
    search = Searching(Quirky(1), Quirky(2), samples=32)
    for seed in range(6):
        game = Game(rules, "hand", seed)
        while not game.over:
            hand = game.hand
            twin = twin_for(game.seat, hand, rng)
            swapped += twin.hand.held[game.seat ^ 2] != hand.held[game.seat ^ 2]
            assert np.array_equal(ask(search, twin.view()), ask(search, game.view()))
            game.play(random_actions(game.view().mask, rng)[0])
    assert swapped > 20


@pytest.mark.slow
def test_search_finds_most_of_a_networks_exact_figure_and_no_more(mini_run, tmp_path):
    exact = truc_agents.exploit(mini_run.folder, episode="hand").exploitability
    found = truc_agents.exploit(
        mini_run.folder, episode="hand", method="search", steps=300_000, out=tmp_path
    )
    assert found.interval[0] < exact < 1.15 * found.exploitability
    assert [point.stage for point in found.curve[-3:]] == ["training", "trained", "with search"]
    assert (found.curve[-1].bound, found.curve[-1].interval) == (
        found.exploitability,
        found.interval,
    )
    low, high = truc_agents.duel(tmp_path, mini_run.folder, episode="hand").points_interval
    assert low < found.curve[-2].interval[1] and found.curve[-2].interval[0] < high


@pytest.mark.slow
def test_a_pair_of_exploiters_finds_more_than_any_single_seat_can():
    rules = Rules.load("mini-teams")
    exact = truc_agents.exploit("maniac", rules, "hand")
    found = truc_agents.exploit("maniac", rules, "hand", method="train", steps=250_000)
    assert exact.one_seat < found.interval[0] < exact.exploitability
    assert {row.game for row in found.calibration} >= {"mini-teams"}
    assert all(row.teams and row.method == "train" for row in found.calibration)


@pytest.mark.parametrize("method", ["train", "search"])
def test_no_bound_is_below_zero_and_the_same_seed_gives_the_same(mini_hand, method):
    first, again = (
        truc_agents.exploit(mini_hand.folder, episode="hand", method=method, steps=1) for _ in "ab"
    )
    assert first.interval == again.interval
    assert first.interval[0] == 0 <= min(point.bound for point in first.curve)


def test_a_network_gives_its_head_start_whether_it_is_named_or_passed(mini_run, tmp_path):
    agent = truc_agents.load(mini_run.folder)
    named, passed = (
        truc_agents.exploit(each, episode="hand", method="train", steps=1, out=tmp_path / name)
        for name, each in (("a", mini_run.folder), ("b", agent))
    )
    assert named.interval == passed.interval
    weights = (each.parameters[0].ravel() for each in (truc_agents.load(passed.folder), agent))
    assert np.corrcoef(*weights)[0, 1] > 0.99


@pytest.mark.parametrize("rules", [MINI, TEAMS], ids=["two", "teams"])
@pytest.mark.slow
def test_after_ctrl_c_the_same_command_goes_on_but_not_against_another_agent(rules, tmp_path):
    def press(done, text):
        if done > 0.3:
            signal.raise_signal(signal.SIGINT)

    settings = {"episode": "hand", "method": "train", "steps": 6000}
    with pytest.raises(KeyboardInterrupt):
        truc_agents.exploit("honest", rules, out=tmp_path, progress=press, **settings)
    assert 0 < int(checkpoints_of(tmp_path)[-1].stem) < 6000
    whole, resumed = (
        truc_agents.exploit("honest", rules, out=o, **settings) for o in (None, tmp_path)
    )
    assert resumed.interval == whole.interval
    with pytest.raises(TrucError, match="another agent"):
        truc_agents.exploit("caller", rules, out=tmp_path, **settings)


def test_a_folder_that_cannot_be_written_is_refused_before_any_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TrucError, match="cannot"):
        truc_agents.exploit("honest", MINI, method="search", steps=10**9, out=tmp_path / "file/out")


@pytest.mark.parametrize(
    ("taus", "least"),
    [
        ({1: 0.9, 2: 0.7, 3: 0.8, 4: 0.9}, 3),
        ({1: 0.8}, 1),
        ({1: 0.9, 2: 0.79}, np.inf),
        ({}, np.inf),
    ],
)
def test_bounds_rank_only_from_a_budget_on_that_passed_the_test(taus, least, monkeypatch):
    rankings = [{"steps": steps, "tau": tau} for steps, tau in taus.items()]
    monkeypatch.setattr(bound, "_measured", lambda: {"rankings": rankings})
    assert bound.steps_to_rank() == least


class Timid:
    """It never raises, so it never sees a raise, and folds to one."""

    def probabilities(self, views):
        table = ask(truc_agents.load("caller"), views)
        table[:, [0, 1]] = table[:, [1, 0]]
        return table


def test_a_leak_is_named_with_its_answer_and_a_real_hand():
    leaks = departures(truc_agents.load("maniac"), Timid(), MINI, 4000, 0)
    assert "a weak hand raises to 2" in leaks[0].description
    assert "the agent would 0.0% of the time" in leaks[0].description
    assert "folds in 100% (in self-play, 0% and 0%)" in leaks[0].description
    assert sum(leak.gain for leak in leaks) == pytest.approx(1, abs=0.1)
    assert leaks[0].example["moves"][leaks[0].move][1] == "raise"
    assert records.check(1, json.dumps(leaks[0].example)).error is None
    assert departures(Timid(), Timid(), MINI, 4000, 0) == []


@pytest.mark.slow
def test_the_command_prints_the_bound_its_calibration_its_curve_and_the_leaks(truc):
    out = truc("exploit", "honest", "--players", 4, "--episode", "hand", "--steps", 1).out
    for part in ("lower bound", "this method found", "trained", "with search", "hardly ever"):
        assert part in out
