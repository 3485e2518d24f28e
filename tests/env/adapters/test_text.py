"""The text environment: its prompts, and how it reads replies."""

import json
import re

import numpy as np
import pytest

from support import random_rules, random_views, twin_for
from truc_env import Game, Rules, TrucError, records
from truc_env.render.manual import manual
from truc_env.render.prompts import Unreadable, prompt
from truc_env.rules import OPTIONS, PRESETS
from truc_env.tables.imagining import imagined
from truc_env.text import TextEnv
from truc_env.views.seat import seat_view


def offered(observation):
    return re.findall(r"\[[^]]+\]", observation.rpartition("Your moves:")[2])


def prompt_of(game):
    return prompt(seat_view(game.hand, game.seat), game.rules, "match")


@pytest.mark.parametrize("preset", PRESETS)
def test_a_match_is_played_by_its_text_alone_and_recorded(preset, rng, tmp_path):
    env, done, turns = TextEnv(preset, record=tmp_path / "hands.jsonl"), False, 0
    env.reset(num_players=env.rules.players, seed=1)
    while not done:
        done, info = env.step(f"Why not. {rng.choice(offered(env.get_observation()[1]))}")
        turns += 1
        assert info == {}
    rewards, counts = env.close()
    assert sorted(rewards.values()) == sorted([-1, 1] * (env.rules.players // 2))
    assert sum(seat["turn_count"] for seat in counts.values()) == turns
    replays = list(records.replay(tmp_path / "hands.jsonl"))
    assert {replay.error for replay in replays} == {None}
    assert sum(len(json.loads(replay.text)["replies"]) for replay in replays) == turns


@pytest.mark.parametrize("seed", range(12))
def test_a_prompt_tells_the_view_and_no_more(seed):
    rng = np.random.default_rng(seed)
    game, told = Game(random_rules(rng), "hand", seed), {}
    while not game.over:
        hand, asked = game.hand, prompt_of(game)
        assert prompt_of(twin_for(game.seat, hand, rng)).text == asked.text
        assert prompt(seat_view(imagined(game.view(), 0), 0), game.rules, "match") == asked
        assert sorted(asked.moves.values()) == game.legal_actions()
        assert [asked.read(f"[{name}]") for name in asked.moves] == list(asked.moves.values())
        assert told.setdefault(asked.text, len(hand.moves)) == len(hand.moves)
        game.play(int(rng.choice(game.legal_actions()[1:])))


@pytest.mark.parametrize("preset", ["paulista", "put", "argentine"])
def test_different_views_have_different_prompts(preset):
    seen = {}
    for views in random_views(preset, tables=8, steps=30):
        for row, view in enumerate(views.records):
            text = prompt(seat_view(imagined(views, row), 0), views.rules, "match").text
            assert seen.setdefault(text, view.tobytes()) == view.tobytes()


def test_every_option_shows_in_the_rules_text():
    base = Rules.load("argentine", signals=2)
    other = {"players": 6, "ranks": "567SCRA23", "suits": "oeb", "trumps": "none", "target": 9}
    other |= {"stakes": [1, 2], "three_ties": "nobody", "tie_lead": "first", "envits": 1}
    other |= {"falta": "malas", "declare": "end", "wilds": {"Ae": 9}, "signals": 3, "catch": 0.1}
    other |= {name: not value for name, value in base.options().items() if type(value) is bool}
    assert {*other, "max_hands"} == set(OPTIONS)
    for name, value in other.items():
        rules = Rules.load(base, envits=0) if name == "brink" else base
        assert manual(Rules.load(rules, **{name: value}), "match") != manual(rules, "match"), name


HELD = [["3o", "Rc", "4b"], ["2e", "2b", "7o"]]


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("[3]", "3"),
        ("I could [fold], but no. [ RAISE ]", "raise"),
        ("**[Truc!]**", "raise"),
        ("[raise to 2]", "raise"),
        ("[play r]", "R"),
        ("[Rc] [thinking]", "R"),
        ("Let me think.\r\nFold.", "fold"),
        ("[2]", None),
        ("[accept]", None),
        ("I will not fold, whatever comes", None),
        ("[fold] [raise] [4] [R] [3]", None),
        ("", None),
    ],
)
def test_replies_are_read_leniently(reply, move):
    asked = prompt_of(Game(dealer=1, hands=HELD))
    if move is None:
        with pytest.raises(Unreadable):
            asked.read(reply)
    else:
        assert asked.read(reply) == asked.moves[move]


def test_an_unreadable_reply_is_asked_for_again_and_then_replaced():
    env = TextEnv("catalan", "hand")
    env.reset(seed=0)
    seat, first = env.get_observation()
    assert env.step("Hm.") == (False, {"reason": "Your reply named no move."})
    assert env.get_observation()[0] == seat
    assert env.get_observation()[1].startswith(first + "\nYour reply named no move.")
    env.step("Hm.")
    assert f"plays {offered(first)[2][1:-1]}." in env.get_observation()[1]  # its weakest card
    assert env.close()[1][seat].items() >= {"unreadable": 2, "defaulted": 1}.items()
    with pytest.raises(TrucError, match="has 2 players"):
        env.reset(num_players=4)
