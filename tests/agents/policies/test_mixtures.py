"""Mixtures: played by a draw, and exploited by weighing their members."""

import json

import numpy as np
import pytest

import truc_agents
from support import Quirky, random_rules
from truc_agents.analysis.replaying import moves_in
from truc_agents.policies.mixtures import _own_moves
from truc_env import FOLD, RAISE, Rules, TrucError, records
from truc_env.agents.lineup import play_out
from truc_env.engine.match import ONE_HAND
from truc_env.tables.tables import Tables, table_seeds

TINY_TEAMS = Rules.load("mini-teams", ranks="23", suits="ocebxy", stakes=(1, 2))


@pytest.mark.parametrize("seed", range(12))
def test_a_view_tells_what_its_seat_saw_and_did_before(seed, rng):
    rules = random_rules(np.random.default_rng(seed))
    tables = Tables(rules, table_seeds(40, seed), ONE_HAND)
    play_out([Quirky()] * rules.players, tables, rng)
    moves = moves_in(rules, tables.state)
    views, seats = moves.views(rules), moves.states["seat"]
    earlier, owners, actions = _own_moves(views)
    for n in range(len(views)):
        own = np.flatnonzero((moves.hand[:n] == moves.hand[n]) & (seats[:n] == seats[n]))
        assert np.array_equal(earlier.observation[owners == n], views.observation[own])
        assert np.array_equal(actions[owners == n], moves.actions[own])


@pytest.mark.parametrize("rules", ["mini", TINY_TEAMS], ids=["two", "teams"])
@pytest.mark.slow
def test_its_best_response_wins_the_weighted_mean_of_what_it_wins_from_each(rules, tmp_path):
    members, weights = [Quirky(1), "maniac", "caller"], [0.2, 0.3, 0.5]
    mixed = truc_agents.mixture(members, weights, rules)
    found = truc_agents.exploit(mixed, episode="hand", out=tmp_path)
    won = [truc_agents.duel(tmp_path, each, rules, 60_000, episode="hand") for each in members]
    alone = [truc_agents.exploit(each, rules, "hand").exploitability for each in members]
    assert found.exact
    expected = np.dot(weights, [duel.points_per_hand for duel in won])
    assert found.exploitability == pytest.approx(expected, abs=0.015)
    assert found.exploitability < np.dot(weights, alone) - 0.01
    same = truc_agents.mixture([members[0]] * 2, None, rules)
    assert truc_agents.exploit(same, episode="hand").exploitability == pytest.approx(alone[0], 1e-4)


class Always:
    """It makes its call whenever it can."""

    def __init__(self, call):
        self.call = call

    def probabilities(self, views):
        others = views.mask * (np.arange(views.mask.shape[1]) != FOLD + RAISE - self.call)
        table = np.where(views.mask[:, [self.call]], np.eye(others.shape[1])[self.call], others)
        return table / table.sum(axis=1, keepdims=True)


def test_a_draw_lasts_the_match_is_shared_by_partners_and_follows_the_weights(tmp_path):
    mixed = truc_agents.mixture([Always(FOLD), Always(RAISE)], [1, 3], "mini-teams")
    truc_agents.duel(mixed, "caller", matches=600, record=tmp_path / "h")
    calls = {}
    for _, line in records.lines(tmp_path / "h"):
        hand = json.loads(line)
        own = {move for seat, move in hand["moves"] if seat & 1 == hand["side_of_a"]}
        calls.setdefault(hand["match"], set()).update(own & {"fold", "raise"})
    assert max(map(len, calls.values())) == 1
    assert np.mean([each == {"raise"} for each in calls.values()]) == pytest.approx(0.75, abs=0.06)


def test_it_is_saved_with_its_members_and_is_an_agent_of_any_command(truc, mini_run, mini_hand):
    members = [mini_run.folder, mini_hand.folder, "bluffer:0.3", "random"]
    mixed = truc_agents.mixture(members, [1, 2, 3, 4], episode="hand")
    path = mixed.save("mixed")
    exact = truc_agents.exploit(mixed, episode="hand").exploitability
    assert truc("exploit", path, "--episode", "hand", "--json").json["exploitability"] == exact
    assert truc("eval", path, "random", "--matches", 100, "--json").json["win_rate"] > 0.5
    manifest = json.loads((path / "mixture.json").read_text()) | {"members": ["os:getcwd"] * 4}
    (path / "mixture.json").write_text(json.dumps(manifest))
    assert "missing from its mixture" in truc("eval", path, "random").err


def test_bad_mixtures_are_refused(tmp_path):
    for agents, weights, message in [
        ([], None, "above 0"),
        (["honest"], [1, 2], "weights"),
        (["honest", "random"], [-1, 2], "each weight"),
        (["adaptive"], None, "has a memory"),
    ]:
        with pytest.raises(TrucError, match=message):
            truc_agents.mixture(agents, weights)
    with pytest.raises(TrucError, match="never makes truc-rl import code"):
        truc_agents.mixture([Quirky()]).save(tmp_path)
    with pytest.raises(TrucError, match="draw lasts a match"):
        truc_agents.exploit(truc_agents.mixture(["honest", "maniac"]), "mini", method="exact")
