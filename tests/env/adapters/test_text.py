"""The text environment: its prompts, and how it reads replies."""

import json
import re

import numpy as np
import pytest

from support import random_rules, random_views, twin_for
from truc_env import Game, Rules, TrucError, records, text
from truc_env.render.manual import manual
from truc_env.render.prompts import prompt
from truc_env.render.reading import Unreadable
from truc_env.rules import OPTIONS, PRESETS
from truc_env.tables.determinize import determinize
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
        assert prompt(seat_view(determinize(game.view(), 0), 0), game.rules, "match") == asked
        assert sorted(asked.moves.values()) == game.legal_actions()
        assert [asked.read(f"[{name}]") for name in asked.moves] == list(asked.moves.values())
        assert told.setdefault(asked.text, len(hand.moves)) == len(hand.moves)
        game.play(int(rng.choice(game.legal_actions()[1:])))


@pytest.mark.parametrize("preset", ["paulista", "put", "argentine"])
def test_different_views_have_different_prompts(preset):
    seen = {}
    for views in random_views(preset, tables=8, steps=30):
        for row, view in enumerate(views.records):
            text = prompt(seat_view(determinize(views, row), 0), views.rules, "match").text
            assert seen.setdefault(text, view.tobytes()) == view.tobytes()


def test_every_option_shows_in_the_rules_text():
    base = Rules.load("argentine", signals=2)
    other = {"players": 6, "ranks": "567SCRA23", "suits": "oeb", "trumps": "none", "target": 9}
    other |= {"stakes": [1, 2], "three_ties": "nobody", "tie_lead": "first", "envits": 1}
    other |= {"falta": "malas", "declare": "end", "wilds": {"Ae": 9}, "signals": 3, "catch": 0.1}
    other |= {"max_hands": 2}
    other |= {name: not value for name, value in base.options().items() if type(value) is bool}
    assert set(other) == set(OPTIONS)
    for name, value in other.items():
        rules = Rules.load(base, envits=0) if name == "brink" else base
        assert manual(Rules.load(rules, **{name: value}), "match") != manual(rules, "match"), name
    assert manual(Rules.load(base, target=9), "hand") != manual(base, "hand")  # for the falta


HELD = [["3o", "Rc", "4b"], ["2e", "2b", "7o"]]


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("[3]", "3"),
        ("I could [fold], but no. [ RAISE ]", "raise"),
        ("**[Truc!]**", "raise"),
        ("[raise to 2]", "raise"),
        ("[play r]", "R"),
        ("[Player 0] leads with [Rc]", "R"),
        ("[3], since it is my best. With a [3] I win the trick.", "3"),
        ("I will not [fold]. I play [3 of cups]", "3"),
        ("I won't play the [4], so I'll go with [my three] instead", "3"),
        ("I hold [4] [R] and [3]. I choose [R] to keep the [3].", "R"),
        ("Answer: [3]. My [4] is for later.", "3"),
        ("Move: [3]. Wait. My final answer is [raise], which is bolder.", "raise"),
        ("[raise] would be rash.\n\n**[4]**", "4"),
        ("I play [3] rather than [fold].", "3"),
        ("[4] loses, [R] may win: $\\boxed{\\text{R}}$", "R"),
        ("[4] is weak <answer>raise</answer>", "raise"),
        ("<think>I play [fold].</think>\nraise", "raise"),
        ("I play [fold].\n</think>\n\nLeading [3] is best", "3"),
        ("[THINK]Answer: [fold][/THINK][4]", "4"),
        (
            "<|channel|>analysis<|message|>[fold]<|end|><|channel|>final<|message|>[R]",
            "R",
        ),
        ("<think>Answer: [fold]</think> Let us play on.", None),
        ("<thought>Answer: [fold]", None),
        ("I will not [fold].", None),
        ("I could [fold], but I play the 3.", None),
        ("Many would choose [fold]. I play [the best one]", None),
        ("I thought of [fold] and went for [the best one]", None),
        ("Either [raise] or [fold]", None),
        ("My options:\n1. [raise]\n2. [fold]", None),
        ("Answer: [3]\nSecond choice: [4]", None),
        ("[raise] beats [fold]. I play [2]", None),
        ("Let me think.\r\nFold.", "fold"),
        ("[2]", None),
        ("[accept]", None),
        ("I will not fold, whatever comes", None),
        ("[fold] [raise] [4] [R] [3]", None),
        ("", None),
    ],
)
def test_a_reply_is_read_as_its_answer_or_not_at_all(reply, move):
    asked = prompt_of(Game(dealer=1, hands=HELD))
    if move is None:
        with pytest.raises(Unreadable):
            asked.read(reply)
    else:
        assert asked.read(reply) == asked.moves[move]


def test_a_reply_that_was_cut_off_counts_only_if_it_began_with_its_move():
    asked = prompt_of(Game(dealer=1, hands=HELD))
    assert asked.read("[3], because it is the", cut_off=True) == asked.moves["3"]
    for thinking in "Okay, so I play [fold], unless", "First the options:\nfold":
        with pytest.raises(Unreadable, match="cut off"):
            asked.read(thinking, cut_off=True)


def test_a_suit_in_words_is_not_dropped_where_it_matters():
    held = [["7h", "7s", "4d"], ["2d", "2s", "Kd"]]
    asked = prompt_of(Game("mineiro", dealer=1, hands=held, players=2))
    with pytest.raises(Unreadable):
        asked.read("[7 of hearts]")


def test_the_public_prompt_and_reader_are_the_environments():
    env, game = TextEnv("mini", "hand"), Game("mini", "hand", 3)
    env.reset(seed=3)
    views = game.view()[[0, 0]]
    assert text.prompt(views, "hand") == [env.get_observation()[1]] * 2 != text.prompt(views)
    assert text.read_replies(views, ["So [fold]", "[accept]"]) == [0, None]
    with pytest.raises(TrucError, match="list of 2"):
        text.read_replies(views, "[fold]")
    with pytest.raises(TrucError, match="seat to move"):
        text.prompt(game.view(1 - game.seat))


@pytest.mark.parametrize(("episode", "lost"), [("match", -1), ("hand", -2)])
def test_a_side_that_names_no_move_is_not_paid_for_the_default_moves(episode, lost):
    env, done = TextEnv("mini", episode, stakes=[1, 2]), False
    env.reset(seed=0)
    mute = env.get_observation()[0]
    while not done:  # the other side gives every hand away
        done, _ = env.step("Hm." if env.get_observation()[0] == mute else "[fold]")
    assert env.close()[0] == {mute: lost, 1 - mute: -lost}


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
