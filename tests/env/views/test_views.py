"""A view holds all that a seat knows, and nothing else."""

import json

import numpy as np
import pytest

from support import HANDS, random_actions, random_rules, random_views, shuffled_for, twin_for
from truc_env import Game, Rules, TrucError, Views, truc_v0
from truc_env.render.table import picture
from truc_env.render.text import describe
from truc_env.rules import PRESETS
from truc_env.rules.actions import parse_move
from truc_env.views import observation
from truc_env.views.observation import as_bytes, layout
from truc_env.views.seat import seat_view

GAMES = [*PRESETS.values(), *(random_rules(np.random.default_rng(seed)) for seed in range(12))]
GAMES += [Rules.load("argentine", players=6, signals=3, catch=0.5, open_partners=True)]
each_game = pytest.mark.parametrize("rules", GAMES, ids=lambda rules: rules.slug)


@each_game
def test_the_observation_decodes_back_to_the_view(rules):
    for views in random_views(rules):
        decoded = Views.from_observation(views.observation, rules)
        assert np.array_equal(decoded.records, views.records)


@each_game
def test_the_fast_encoder_follows_the_table_of_fields(rules):
    source, low, high = layout(rules).bounds
    for views in random_views(rules):
        values = as_bytes(views.records)[:, source]
        assert np.array_equal(views.observation, (low <= values) & (values <= high))
        assert np.array_equal(views.compact_observation, views.observation)


def unseen(hand, viewer, seat, move):
    if move.startswith("signal"):
        return (viewer - seat) % 2 and seat not in hand.caught
    return move.startswith("down") and not hand.shows(viewer, seat)


@each_game
def test_a_view_recalls_every_move_in_order(rules):
    game, rng, made = Game(rules, seed=0), np.random.default_rng(0), []
    hidden = game.view().mask.shape[1]
    while not game.over:
        hand = game.hand
        made = made[: len(hand.moves)]
        for viewer in range(rules.players):
            expected = [
                [
                    (seat - viewer) % rules.players,
                    hidden if unseen(hand, viewer, seat, move) else action,
                ]
                for (seat, move), action in zip(hand.moves, made, strict=True)
            ]
            assert [
                move for move in game.view(viewer).moves[0].tolist() if move[0] >= 0
            ] == expected
        made.append(int(random_actions(game.view().mask, rng)[0]))
        game.play(made[-1])


@each_game
def test_cards_that_a_seat_cannot_see_change_nothing_for_it(rules):
    rng = np.random.default_rng(1)
    env, twin = (truc_v0.env(rules, "hand") for _ in range(2))
    for seed in range(6):
        env.reset(seed=seed, options={"score": rng.integers(rules.target, size=2)})
        while not env.game.over:
            env.step(random_actions(env.last()[0]["action_mask"], rng)[0])
            hand, viewer = env.game.hand, int(rng.integers(rules.players))
            setup, moves = shuffled_for(viewer, hand, rng)
            twin.reset(seed=99, options=setup)
            for move in moves:
                twin.step(parse_move(rules, hand.turned_rank, move)[0])
            name = f"player_{viewer}"
            np.testing.assert_equal(twin.observe(name), env.observe(name))
            assert twin.infos[name] == env.infos[name]


EXTREME = [
    Rules(ranks="4567QJKA23", suits="o", trumps="turned", face_down=True, target=1, stakes=(1,)),
    Rules(ranks="A", suits="ocebdshx", three_ties="nobody", face_down=True),
    Rules(ranks="01234", suits="01", trumps=[rank + suit for rank in "01234" for suit in "01"]),
    Rules(
        players=4,
        ranks="0123456789TJQKABCDEFGHIL",
        suits="dshc9",
        trumps="turned",
        stakes=tuple(range(89, 101)),
        target=100,
        reraise=True,
        face_down=True,
    ),
]


def played_out(rules, rng):
    """Each step of a hand from a random score, with cards chosen by suit."""
    game = Game(rules, "hand", int(rng.integers(99)), score=rng.integers(rules.target, size=2))
    while not game.over:
        moves = game.legal_moves()
        game.play(str(rng.choice(moves[1:] if rng.random() < 0.95 else moves)))
        yield game


@pytest.mark.parametrize("rules", GAMES + EXTREME, ids=lambda rules: rules.slug)
@pytest.mark.slow
def test_cards_that_a_seat_cannot_see_change_neither_its_json_nor_its_text_nor_its_picture(rules):
    rng, swaps = np.random.default_rng(2), 0
    for _ in range(6):
        for game in played_out(rules, rng):
            hand, viewer = game.hand, int(rng.integers(rules.players))
            twin = twin_for(viewer, hand, rng)
            view, other = seat_view(hand, viewer), seat_view(twin.hand, viewer)
            assert json.loads(json.dumps(view)) == view == other
            assert describe(view) == describe(other)
            if seat_view(hand) != seat_view(twin.hand):
                swaps, swapped = swaps + 1, (view, other)
    assert swaps > 3
    assert picture(swapped[0]) == picture(swapped[1])


def test_a_seat_view_tells_the_hand_as_the_seat_saw_it():
    game = Game(episode="hand", dealer=1, hands=HANDS, score=[3, 5], face_down=True)
    for move in ("4b", "2b", "down:7o", "raise"):
        game.play(move)
    asked, raiser = seat_view(game.hand, 1), seat_view(game.hand, 0)
    assert raiser["hands"] == [["Rc", "3o"], [None]]
    assert [event["card"] for event in raiser["events"]] == ["4b", "2b", None, None]
    assert [event["card"] for event in asked["events"]] == ["4b", "2b", "7o", None]
    assert [(t["finished"], t["taker"]) for t in raiser["tricks"]] == [(True, 1), (False, None)]
    assert (asked["stake"], asked["offer"], asked["events"][-1]["raised_to"]) == (1, 2, 2)
    assert (asked["legal_moves"], raiser["legal_moves"]) == (["fold", "accept"], [])
    game.play("fold")
    ended = seat_view(game.hand, 0)
    assert ended["outcome"] == {"winner": 0, "points": 1, "folded": True, "score": [4, 5]}
    assert ended["hands"][1] == [None]
    assert seat_view(game.hand)["hands"][1] == ["2e"]


def test_catalan_has_thirteen_actions_by_kind():
    game = Game(dealer=1, hands=[["3o", "3c", "4b"], ["2e", "2b", "7o"]])
    assert game.view().mask[0].tolist() == [1, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("spoil", [lambda o: o / 2, lambda o: o[:-1], np.zeros_like, np.ones_like])
def test_what_is_no_observation_is_refused(spoil):
    with pytest.raises(TrucError, match="observation"):
        Views.from_observation(spoil(Game(seed=0).view().observation[0]), Rules())


def test_a_field_may_stand_past_a_views_128th_byte(monkeypatch):
    rules = Rules.load("argentine")
    views = next(random_views(rules))
    longer = np.dtype([("spare", "i1", 200), *observation.VIEW.descr])
    records = np.zeros(len(views), longer)
    records[list(views.records.dtype.names)] = views.records
    expected = views.observation
    monkeypatch.setattr(observation, "VIEW", longer)
    assert np.array_equal(observation.Layout(rules).encode(records), expected)
