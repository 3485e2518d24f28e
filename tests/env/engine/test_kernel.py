"""The kernel against the referee, and the rules that other engines have got wrong."""

import numpy as np
import pytest

from referee import Referee
from support import HANDS, random_rules
from truc_env import Game, IllegalMove, Rules
from truc_env.rules import PRESETS
from truc_env.tables.tables import Tables, table_seeds


def follow_match(rules, rng):
    game, score = Game(rules, seed=int(rng.integers(2**32))), [0, 0]
    dealer = game.hand.dealer
    while not game.over:
        hand = game.hand
        assert (hand.score, hand.dealer) == (score, dealer)
        referee = Referee(rules.options(), score, dealer, hand.dealt, hand.turned, hand.caught)
        while referee.seat is not None:
            moves = sorted(referee.legal())
            assert (game.seat, sorted(game.legal_moves())) == (referee.seat, moves)
            view = game.view()
            assert np.flatnonzero(view.mask[0]).tolist() == game.legal_actions()
            side = sum(map(len, referee.hands[game.seat & 1 :: 2])) - len(referee.hands[game.seat])
            assert (view.partner >= 0).sum() == side * referee.sees_partner(game.seat)
            assert view.signals[0].tolist() == referee.gestures_seen_by(game.seat)
            assert view.count[0] == (referee.counts[game.seat] if rules.envits else -1)
            said = {
                (seat - game.seat) % rules.players: n for seat, n in referee.said if n is not None
            }
            assert view.said[0].tolist() == [said.get(seat, -1) for seat in range(rules.players)]
            weights = np.array([0.1 if move == "fold" else 1 for move in moves])
            move = str(rng.choice(moves, p=weights / weights.sum()))
            referee.play(move)
            game.play(move)
        assert game.last_hand.points == referee.points
        assert (game.last_hand.envit or {}).get("said", []) == referee.said
        score = [before + points for before, points in zip(score, referee.points, strict=True)]
        dealer = (dealer + 1) % rules.players
        assert game.over == (max(score) >= rules.target)
    assert (game.score, game.winner) == (score, int(score[1] > score[0]))


@pytest.mark.parametrize("seed", range(8))
def test_the_referee_agrees_move_by_move_under_random_options(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        follow_match(random_rules(rng), rng)


@pytest.mark.parametrize(
    ("preset", "players"),
    [(name, n) for name, rules in PRESETS.items() for n in (2, 4, 6) if rules.deck >= 3 * n],
)
def test_the_referee_agrees_on_every_preset(preset, players):
    rng = np.random.default_rng(players)
    for _ in range(5):
        follow_match(Rules.load(preset, players=players), rng)


def played(*moves, **setup):
    game = Game(**{"episode": "hand", "dealer": 1, "hands": HANDS} | setup)
    for move in moves:
        game.play(move)
    return game


def test_only_the_accepter_may_retruc():
    game = played("truc", "accept")
    with pytest.raises(IllegalMove, match="player_0 cannot raise: its side made the last raise"):
        game.play("retruc")
    game.play("4b")
    assert "raise" in game.legal_moves()


@pytest.mark.parametrize(
    ("moves", "options", "reason"),
    [
        (["accept"], {}, "no raise waits"),
        (["raise", "2e"], {}, "must accept or fold first"),
        (["raise", "raise"], {}, "no raise in answer to a raise"),
        (["raise"], {"stakes": [1]}, "no higher stake"),
        (["raise"], {"brink": True, "score": [11, 11]}, "on the brink"),
        (["down:4b"], {}, "no face-down cards"),
        (["down:4b"], {"face_down": True}, "face down in the first trick"),
        (["3c"], {}, "holds no such card"),
        (["envit", "4b"], {"envits": 1}, "must accept or fold first"),
        (["envit", "raise"], {"envits": 1}, "must accept or fold first"),
        (["envit", "envit"], {"envits": 1}, "no such call here"),
        (["envit", "fold", "envit"], {"envits": 2}, "envit is closed"),
        (["4b", "truco", "real envido"], {"envits": 1}, "before its first card"),
        (["fold"], {"players": 4, "hands": None, "signals": 1}, "first make a gesture"),
        (["signal:1"] * 5, {"players": 4, "hands": None, "signals": 1}, "before anything else"),
    ],
)
def test_a_refusal_gives_its_reason(moves, options, reason):
    with pytest.raises(IllegalMove, match=reason):
        played(*moves, **options)


def test_a_fold_gives_the_stake_as_it_stood_before_the_raise():
    assert played("truc", "accept", "4b", "retruc", "fold").score == [0, 2]


def test_a_reraise_accepts_the_raise_before_it():
    assert played("raise", "raise", "fold", reraise=True).score == [0, 2]


def test_points_are_not_capped_at_the_target():
    assert played("raise", "accept", "fold", episode="match", score=[0, 11]).score == [0, 13]


def test_a_match_of_draws_is_truncated():
    game = Game(ranks="A", suits="ocebxy", three_ties="nobody", max_hands=5, seed=0)
    moves = 0
    while not game.over:
        game.play(game.legal_moves()[-1])
        moves += 1
    assert (moves, game.winner, game.score) == (30, None, [0, 0])


def test_the_named_one_of_two_equal_cards_is_played():
    game = played("4b", "2b")
    assert game.hand.held[1] == ["7o", "2e"]
    with pytest.raises(IllegalMove, match="holds no such card"):
        game.play("2b")


def test_a_copy_goes_its_own_way_with_the_same_cards():
    game = played("4b", episode="match", seed=3)
    copy = game.copy()
    copy.play("fold")
    assert game.score == [0, 0]
    game.play("fold")
    assert game.hand.dealt == copy.hand.dealt


def test_a_gesture_is_caught_as_often_as_the_rules_say():
    tables = Tables(Rules(players=6, signals=1, catch=0.3), table_seeds(20_000, 0))
    caught = tables.state["caught"]
    assert caught.mean(axis=0) == pytest.approx(0.3, abs=0.01)
    assert (caught[:, 0] & caught[:, 2]).mean() == pytest.approx(0.09, abs=0.01)


def test_the_decks_with_a_trump_of_another_rank():
    sizes = [Rules.load(name).deck for name in ("argentine", "valencian", "mallorcan", "menorcan")]
    assert sizes == [40, 22, 36, 30]
