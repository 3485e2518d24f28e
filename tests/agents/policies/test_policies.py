import sys

import numpy as np
import pytest

import truc_agents
from support import Quirky, random_rules, random_views
from truc_agents.policies.neural import MlpPolicy
from truc_agents.policies.scripted import BUILT_IN
from truc_env import FOLD, RAISE, Game, Rules, TrucError, truc_v0
from truc_env.agents.policy import ask
from truc_env.rules import PRESETS


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_agents_play_legally_under_any_rules(name, rng):
    for rules in [*PRESETS.values(), *(random_rules(rng) for _ in range(15))]:
        for views in random_views(rules, tables=4 if name == "sampler" else 32, steps=20):
            chances = truc_agents.load(name, rules).probabilities(views)
            assert np.allclose((chances * views.mask).sum(axis=1), 1)


@pytest.mark.parametrize("preset", ["catalan", "paulista"])
def test_each_scripted_agent_has_its_habit(preset):
    extra = 0
    for views in random_views(preset):
        names = ("random", "caller", "maniac", "honest", "bluffer:0.3")
        random, caller, maniac, honest, bluffer = (ask(truc_agents.load(n), views) for n in names)
        assert np.allclose(random * views.mask.sum(axis=1, keepdims=True), views.mask)
        assert not caller[:, [FOLD, RAISE]].any()
        assert np.array_equal(maniac[:, RAISE], views.mask[:, RAISE])
        bluffs = bluffer[:, RAISE] - honest[:, RAISE]
        assert np.allclose(bluffs[bluffs != 0], 0.3)
        extra += bluffs.sum()
    assert extra > 10


def test_a_club_player_wins_a_trick_as_cheaply_as_it_can():
    game = Game(dealer=1, hands=[["7o", "4c", "4b"], ["3e", "Sb", "5o"]])
    game.play("7o")
    assert truc_agents.act(truc_agents.load("caller"), game.view()) == game.move_actions()["Sb"]


def test_a_club_player_does_not_overtake_its_partner():
    hands = [["4o", "4c", "4b"], ["2e", "5b", "5o"], ["6o", "6c", "6b"], ["3o", "7c", "Rb"]]
    game = Game(players=4, dealer=3, hands=hands)
    for move in ("4o", "2e", "6o"):
        game.play(move)
    assert truc_agents.act(truc_agents.load("caller"), game.view()) == game.move_actions()["7c"]


@pytest.mark.parametrize("preset", ["catalan", "le-truc"])
@pytest.mark.slow
def test_the_baselines_are_no_straw_men(preset):
    for better, worse in [("caller", "random"), ("honest", "caller"), ("sampler", "caller")]:
        assert truc_agents.duel(better, worse, preset, 300).interval[0] > 0.55


def test_act_samples_the_mixed_policy(rng):
    env = truc_v0.env()
    env.reset(seed=0)
    seen = env.last()[0]
    counts = np.bincount([truc_agents.act(Quirky(), seen, rng) for _ in range(1000)], minlength=13)
    assert counts / 1000 == pytest.approx(ask(Quirky(), env.game.view())[0], abs=0.05)


def test_act_needs_the_seat_to_move():
    env = truc_v0.env()
    env.reset(seed=0, options={"dealer": 1})
    with pytest.raises(TrucError, match="not its move"):
        truc_agents.act(truc_agents.load("honest"), env.observe("player_1"))


@pytest.mark.parametrize("scale", [1e4, 1e20, 1e37])
def test_extreme_logits_still_give_finite_legal_probabilities(mini_run, scale):
    parameters = truc_agents.load(mini_run.checkpoint).parameters
    policy = MlpPolicy(Rules.load("mini"), [np.float32(scale) * array for array in parameters])
    for views in random_views("mini"):
        assert np.allclose((policy.probabilities(views) * views.mask).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda _, mask: mask * np.nan, "NaN"),
        (lambda _, mask: mask[:, 1:] / 2, "the shape"),
        (lambda _, mask: mask[0] / mask[0].sum(), "the shape"),
        (lambda _, mask: np.full(mask.shape, 1 / 13), "which is illegal"),
        (lambda _, mask: mask - 1.0, "not logits"),
        (lambda _, mask: mask * 1.0, "sums to"),
        (lambda _, mask: None, "not an array of numbers"),
    ],
)
def test_a_policys_bad_answer_is_named(function, message):
    with pytest.raises(TrucError, match=message):
        truc_agents.duel(truc_agents.as_policy(function), "honest", matches=4)


@pytest.mark.parametrize("form", ["mine:Mine", "mine:made", "mine:make", "mine.py:Mine"])
def test_a_users_policy_is_named_by_module_and_attribute(truc, tmp_path, monkeypatch, form):
    (tmp_path / "mine.py").write_text(
        "class Mine:\n    def probabilities(self, views):\n"
        "        return views.mask / views.mask.sum(axis=1, keepdims=True)\n"
        "made = Mine()\nmake = lambda: made\n"
    )
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    mine, random = (truc("eval", a, "honest", "--matches", 20, "--json") for a in (form, "random"))
    assert mine.json == random.json


@pytest.mark.parametrize(
    "rules", [*PRESETS.values(), Rules(players=4)], ids=lambda rules: rules.slug
)
@pytest.mark.slow
def test_each_champion_beats_the_scripted_agents(rules):
    for opponent in ("maniac", "honest", "bluffer"):
        assert (
            truc_agents.duel("champion", opponent, rules, 400 if rules.envits else 1000).interval[0]
            > 0.5
        )
