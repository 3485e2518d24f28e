"""The envit, six players and gestures, from the agents to the commands."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import truc_agents
from support import QUICK, Quirky, random_views
from truc_agents.analysis.payoffs import match_payoffs
from truc_agents.policies.slots import slot_actions
from truc_agents.solver.scores import outcomes
from truc_env import FOLD, Game, Rules, TrucError
from truc_env.agents.policy import ask
from truc_env.rules.actions import action_names

HANDS = [["7c", "6c", "4b"], ["3o", "2e", "5b"]]
TEAMS = [["Ae", "5c", "6b"], ["4o", "5b", "Re"], ["4c", "Cb", "Ro"], ["3e", "3c", "7b"]]
SIGNALS = Rules.load("argentine", signals=9, catch=0.5)
GAMES = [Rules.load("valencian", players=6), Rules.load(SIGNALS, target=9)]


def chosen(agent, game):
    chances = ask(truc_agents.load(agent), game.view())[0]
    return {
        action_names(game.rules)[a]: round(float(chances[a]), 2) for a in np.flatnonzero(chances)
    }


def after(*moves, rules="argentine", hands=HANDS, **setup):
    game = Game(rules, players=len(hands), dealer=len(hands) - 1, hands=hands, **setup)
    for move in moves:
        game.play(move)
    return game


def test_scripted_agents_bet_the_envit_by_their_count():
    assert chosen("honest", after()) == {"envit": 1}
    assert chosen("honest", after("envit")) == {"fold": 1}
    assert chosen("honest", after("envit", score=[29, 0])) == {"accept": 1}  # or it loses the match
    assert chosen("honest", after("envit", "falta-envit")) == {"accept": 1}
    assert chosen("bluffer", after("4b"))["envit"] == 0.2
    assert chosen("caller", after("falta-envit")) == {"accept": 1}


def test_scripted_agents_make_read_and_fake_the_traditional_gestures():
    def at(*moves):
        return after(*moves, rules=SIGNALS, hands=TEAMS, caught=[])

    assert chosen("honest", at()) == {"signal:1": 1}
    assert chosen("honest", at("signal:1")) == {"signal:8": 1}
    assert chosen("liar", at("signal:1")) == {"signal:8": 0.5, "signal:1": 0.5}
    assert chosen("caller", at()) == {"signal:0": 1}
    assert chosen("honest", at("signal:0", "signal:0", "signal:2", "signal:0")) != chosen(
        "honest", at("signal:0", "signal:0", "signal:8", "signal:0")
    )


def test_a_network_may_fold_at_once_where_playing_on_can_cost_the_envit():
    for rules, offered in ("valencian", True), ("argentine", False), ("catalan", False):
        assert (slot_actions(Game(rules).view())[0][0, FOLD] == FOLD) == offered


def test_the_table_of_chances_allows_for_a_hand_that_pays_both_sides(rng):
    rules, agent = Rules.load("argentine", players=2, target=4), Quirky()
    honest = truc_agents.load("honest")
    chances = match_payoffs(honest, agent, rules, 60_000, rng)[:, 0, 0, outcomes(rules).index[0, 0]]
    low, high = truc_agents.duel(honest, agent, rules, 8000).interval
    assert low - 0.01 < chances.mean() < high + 0.01


@pytest.mark.parametrize("rules", GAMES, ids=lambda rules: rules.slug)
def test_every_agent_plays_and_strength_is_a_chance(rules):
    for views in random_views(rules, 8, 30):
        for name in "honest", "maniac", "liar":
            ask(truc_agents.load(name), views)
    ask(truc_agents.load("sampler"), views)
    assert (abs(truc_agents.strength(views, 8) - 0.5) <= 0.5).all()


@pytest.mark.slow
def test_the_measures_tell_a_code_from_a_still_face_and_from_a_liar():
    still, honest, liar = (
        truc_agents.bluffs(agent, SIGNALS, 400, episode="hand")
        for agent in ("caller", "honest", "liar")
    )
    assert [round(each.value, 9) for each in still.gestures.values()] == [0] * 5
    assert honest.gestures["cards_bits"].interval[0] > liar.gestures["cards_bits"].interval[1] > 0
    assert honest.gestures["misleading"].interval[1] < liar.gestures["misleading"].interval[0]
    assert min(honest.gestures[f"{who}_change"].interval[0] for who in ("partner", "rivals")) > 0
    assert honest.envit["bluff_share"].value == 0 < liar.envit["bluff_share"].value
    weak = liar.decisions.query("bet == 'envit' and strength < 1 / 3 and not answering")
    assert weak.bluff.mean() == pytest.approx(0.2, abs=0.06)


def test_the_envit_is_measured_apart_from_the_truc(tmp_path):
    moves = [[0, "raise"], [1, "envit"], [0, "fold"], [1, "fold"]]
    record = {"rules": "argentine", "options": {"players": 2}, "dealer": 1, "hands": HANDS}
    (tmp_path / "h").write_text(json.dumps(record | {"moves": moves, "points": [1, 1]}))
    table = truc_agents.bluffs(tmp_path / "h").decisions
    assert table[["move", "bet", "action", "answer", "bluff"]].values.tolist() == [
        [0, "truc", "raise", "fold", True],
        [0, "envit", "card", "", False],
        [1, "envit", "raise", "fold", True],
        [2, "envit", "fold", "", False],
        [3, "truc", "fold", "", False],
    ]
    assert table.points_without[2] == -1


@pytest.mark.parametrize("rules", GAMES, ids=lambda rules: rules.slug)
@pytest.mark.slow
def test_the_commands_work(truc, rules, monkeypatch):
    run = truc_agents.train(out="run", steps=1000, **QUICK | {"rules": rules})
    assert (
        truc(
            "eval", run.folder, "liar", "--matches", 4, "--episode", "hand", "--record", "h.jsonl"
        ).status
        == 0
    )
    assert truc("replay", "h.jsonl", "--gif", "h.gif", "--show").status == 0
    assert "the envit" in truc("bluffs", "h.jsonl", "--report", "b.html").out
    review = truc("review", "h.jsonl", "--episode", "hand", "--judge", "honest", "--json").json
    assert review["decisions"] == sum(
        len(json.loads(line)["moves"]) for line in Path("h.jsonl").read_text().splitlines()
    )
    assert "a missed envit" in review["kinds"]
    assert "does not cover the envit" in truc("exploit", run.folder, "--method", "exact").err
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\n" * 9))
    assert (
        "Hand over"
        in truc(
            "play", run.folder, "--rules", rules_file(rules), "--episode", "hand", "--seed", 0
        ).out
    )


def rules_file(rules):
    Path("r.toml").write_text(tomli_w.dumps(rules.options()))
    return "r.toml"


def test_the_terminal_speaks_the_local_words(truc, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("No Quiero\n" * 3))
    printed = truc("play", "maniac", "--rules", "argentine", "--players", 2, "--seed", 1).out
    assert '"envido!"' in printed
    assert "accept (quiero)" in printed
    assert "for the envit" in printed


def asked(**position):
    return truc_agents.ask(
        "honest", "argentine", players=2, episode="hand", hand="7c 6c 4b", **position
    )


def test_a_declared_count_moves_the_belief():
    assert asked(moves="envit accept", said="33 good").holdings[0].count < 33
    assert asked(moves="real envido, quiero, 3o", said="7 33", position=1).holdings[
        0
    ].count == pytest.approx(7)
    assert asked(moves="falta envido").moves[0].move == "accept"


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        ({"moves": "envit accept"}, "give what was declared"),
        ({"moves": "envit accept", "said": "30 good"}, "has a count of 33"),
        ({"moves": "envit accept", "said": "33 20"}, "cannot go 33, 20"),
        ({"said": "33 good"}, "no count has been declared"),
        ({"moves": "signal:1"}, "no signals"),
    ],
)
def test_an_impossible_position_gets_its_reason(position, cause):
    with pytest.raises(TrucError, match=cause):
        asked(**position)
