"""The measures, on agents whose bluffing is known by construction."""

import itertools
import math

import numpy as np
import pytest

import truc_agents
from truc_agents.analysis import duplicate
from truc_agents.analysis.bluffs import archive
from truc_agents.analysis.bluffs.bluffing import bluff_rates
from truc_agents.analysis.bluffs.measures import Measures
from truc_agents.policies.strength import strength
from truc_env import ACCEPT, FOLD, RAISE, Game, TrucError
from truc_env.agents.policy import ask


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
    assert min(sign * np.array(found.measures["bluff_earnings"].interval)) > 0.4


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


def test_beside_records_the_equilibriums_bluffs_are_priced_as_theirs_are(truc, mini_hand):
    solution, game = mini_hand.folder, {"matches": 200, "episode": "hand"}
    truc_agents.duel(solution, solution, record="h.jsonl", **game)
    found = truc_agents.bluffs("h.jsonl", solution=solution, **game)
    assert found.measures["bluff_earnings"] == found.equilibrium.measures["bluff_earnings"]
    assert "open cards" in " ".join(truc("bluffs", "h.jsonl").out.split())
    assert not truc_agents.bluffs(solution, **game).open_cards


@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("agent", "matches", "said"),
    [
        (Planned(0.3, 0.05, 0.8), 2, "too few hands to tell"),
        (Planned(0, 0, 0), 2, "too few hands to tell"),
        (Planned(0, 0, 0), 600, "never raises"),
        (Planned(0.5, 0.1, 0), 300, "weak hands more than strong"),
        (Planned(0.1, 0.9, 0.1), 300, "middling hands more"),
        (Planned(0.1, 0.4, 0.8), 300, "mostly for value"),
        (Planned(0, 0.4, 0.8), 1000, "all but never bluffs"),
    ],
)
def test_the_style_is_what_the_agent_does(agent, matches, said):
    assert said in truc_agents.bluffs(agent, "mini", matches).style


@pytest.mark.parametrize("pairs", [3, 30])
@pytest.mark.slow
def test_every_measures_interval_covers_the_truth_in_small_samples(pairs):
    whole = truc_agents.bluffs("bluffer", "mini", 4000)
    table, covered = whole.decisions, []
    for _, rows in itertools.islice(table.groupby(table.group // pairs), 40):
        measures = Measures(whole.rules, whole.threshold)
        measures.add({name: column.to_numpy() for name, column in rows.items()})
        covered.append(
            [
                not found.count or found.interval[0] <= truth.value <= found.interval[1]
                for found, truth in zip(
                    measures.estimates().values(), whole.measures.values(), strict=True
                )
            ]
        )
    assert np.mean(covered, axis=0).min() >= 0.85
    assert np.mean(covered) >= 0.95


def test_records_of_several_games_are_measured_one_game_at_a_time(tmp_path):
    path = tmp_path / "h"
    two, four = (
        truc_agents.duel("bluffer", "honest", "mini", 4, record=path, players=n) for n in (2, 4)
    )
    with pytest.raises(TrucError, match=r"of mini, and from line \d+ of mini-teams"):
        truc_agents.bluffs(path)
    for picked, played in (({"rules": "mini"}, two), ({"players": 4}, four)):
        found = truc_agents.bluffs(path, **picked)
        assert (found.rules, found.hands) == (played.rules, played.hands)
    with pytest.raises(TrucError, match="only of mini in matches, mini"):
        truc_agents.bluffs(path, "put")


@pytest.mark.parametrize(
    "given",
    [{"matches": 2000}, {"seed": 0}, {"episode": "hand"}, {"opponent": "honest"}, {"seat": 2}],
)
def test_records_refuse_what_they_cannot_honour(tmp_path, given):
    truc_agents.duel("bluffer", "honest", "mini", 2, record=tmp_path / "h")
    with pytest.raises(TrucError, match=next(iter(given))):
        truc_agents.bluffs(tmp_path / "h", **given)


@pytest.mark.parametrize(("seeds", "groups"), [((0, 0, 0), 2), ((0, 1, 2), 6), ((0, 1, 0), 4)])
def test_appended_duels_are_independent_only_if_their_cards_differ(tmp_path, seeds, groups):
    for seed in seeds:
        truc_agents.duel("bluffer", "honest", "catalan", 4, seed, record=tmp_path / "h")
    assert truc_agents.bluffs(tmp_path / "h").decisions.group.nunique() == groups


def test_a_recorded_hand_shows_the_very_cards_that_were_played(tmp_path):
    hands = [["3o", "3c", "4b"], ["2e", "2b", "7o"]]
    game = Game(episode="hand", dealer=1, hands=hands, record=tmp_path / "h")
    for move in ("3c", "2b", "raise", "fold"):
        game.play(move)
    assert truc_agents.bluffs(tmp_path / "h").hand(0).record() == game.hand.record()


def test_hands_that_were_too_many_to_keep_are_played_again(monkeypatch):
    monkeypatch.setattr(duplicate, "_PAIRS", 8)
    agent = Planned(0.3, 0.1, 0.8)
    kept = truc_agents.bluffs(agent, "mini", 40)
    monkeypatch.setattr(archive, "_KEPT_BYTES", 1)
    flat = truc_agents.bluffs(agent, "mini", 40)
    assert flat.decisions.equals(kept.decisions)
    assert flat.hand(flat.hands - 1).record() == kept.hand(kept.hands - 1).record()
    agent.rates[:] = 0
    with pytest.raises(TrucError, match="no longer play them the same"):
        flat.hand(flat.hands - 1)


@pytest.mark.parametrize("trained_on", ["match", "hand"])
def test_a_training_log_gives_each_name_one_definition(trained_on):
    agent = truc_agents.load("bluffer", "mini")
    expected = {}
    for episode, prefix in (("match", ""), ("hand", "hand_")):
        if episode in ("match", trained_on):
            found = truc_agents.bluffs(agent, matches=200, seed=3, episode=episode)
            expected |= {
                f"{prefix}share": found.bluff_share,
                f"{prefix}success": found.bluff_success,
            }
    assert bluff_rates(agent, agent.rules, trained_on, 200, 3) == expected
