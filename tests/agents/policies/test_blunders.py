"""No trained agent loses the match for certain when it need not, or turns down a certain win."""

from dataclasses import replace

import numpy as np
import pytest

import truc_agents
from support import QUICK, random_views
from truc_agents.policies.blunders import at_match_point, blunders
from truc_agents.policies.checkpoint import Checkpoint
from truc_agents.policies.slots import slot_actions
from truc_env import ACCEPT, FOLD, RAISE, Game, Rules
from truc_env.rules.actions import action_names
from truc_env.rules.constants import FIRST_CARD, NONE
from truc_env.rules.presets import OPTIONS


def barred(views):
    return blunders(views.rules, views.__getattr__, np) & (slot_actions(views)[0] != NONE)


def fate(game, side):
    """1 or -1 if the side wins or loses the match in this hand, with open cards and no raise."""
    if game.last_hand:
        return 0 if not game.over else 1 if game.winner == side else -1
    results = [fate(then(game, move), side) for move in game.legal_moves() if move != "raise"]
    return max(results) if game.seat % 2 == side else min(results)


def then(game, move):
    game = game.copy()
    game.play(move)
    return game


def test_a_barred_move_is_never_better_than_the_rest_whatever_the_hidden_cards(rng):
    rules, found = Rules.load("mini", reraise=True, face_down=True), set()
    for seed in range(150):
        game = Game(rules, seed=seed, score=rng.integers(1, 4, 2).tolist())
        while not game.last_hand:
            view, side = game.view(), game.seat % 2
            slots, bars = slot_actions(view)[0][0], barred(view)[0]
            if bars.any() and view.trick[0]:
                fates = {
                    slot: fate(then(game, int(slots[slot])), side)
                    for slot in np.flatnonzero(slots != NONE)
                    if slot != RAISE
                }
                kept = max(fates[slot] for slot in fates if not bars[slot])
                for slot in np.flatnonzero(bars):
                    assert fates[slot] == -1 or kept == 1
                    found.add(min(slot, FIRST_CARD))
            game.play(str(rng.choice([move for move in game.legal_moves() if move != "fold"])))
    assert found == {FOLD, ACCEPT, FIRST_CARD}


@pytest.mark.parametrize("preset", OPTIONS)
def test_a_move_is_always_left_and_only_a_match_point_has_blunders(preset):
    for views in random_views(Rules.load(preset), 64, 60):
        views = views[views.waiting == 0]
        bars, slots = barred(views), slot_actions(views)[0]
        assert ((slots != NONE) & ~bars).any(1).all()
        assert not bars[~at_match_point(views.__getattr__)].any()


LOW, HIGH = ["4o", "5o", "6c"], ["3e", "3b", "7c"]
COUNTS = [["7c", "6c", "4b"], ["3o", "2e", "5b"]]


@pytest.mark.parametrize(
    ("rules", "hands", "score", "moves", "expected"),
    [
        ("catalan", [LOW, HIGH], [11, 0], "raise", {"fold"}),
        ("catalan", [LOW, HIGH], [5, 10], "4o 7c 3e raise", {"fold"}),
        ("catalan", [LOW, HIGH], [5, 10], "raise", set()),
        ("catalan", [LOW, ["4c", "5e", "3b"]], [11, 5], "5o 4c 6c", {"play 5"}),
        ("catalan", [HIGH, ["4c", "4e", "4b"]], [10, 5], "7c 4c raise", {"accept"}),
        ("argentine", COUNTS, [29, 29], "envit", {"fold"}),
        ("argentine", COUNTS, [28, 29], "envit", set()),
        ("argentine", COUNTS, [9, 5], "envit falta-envit", {"fold"}),  # the leader's 33 wins
        ("argentine", COUNTS, [5, 9], "envit falta-envit", set()),
    ],
)
def test_what_is_barred(rules, hands, score, moves, expected):
    game = Game(rules, players=2, dealer=1, hands=hands, score=score)
    for move in moves.split():
        game.play(move)
    actions = slot_actions(game.view())[0][barred(game.view())]
    assert {action_names(game.rules)[action] for action in actions} == expected


@pytest.mark.parametrize("episode", ["match", "hand"])
def test_a_new_agent_is_guarded_and_one_that_was_stored_before_plays_as_it_did(episode, tmp_path):
    run = truc_agents.train(
        out=tmp_path / "run", steps=100, **QUICK | {"rules": "mini", "episode": episode}
    )
    game = Game("mini", score=[3, 3], seed=0)
    game.play("raise")
    assert truc_agents.load(run.folder).probabilities(game.view())[0, FOLD] == 0
    stored = Checkpoint.read(run.checkpoint)
    replace(stored, model=replace(stored.model, guarded=False)).write(tmp_path / "old.safetensors")
    assert truc_agents.load(tmp_path / "old.safetensors").probabilities(game.view())[0, FOLD] > 0.1
