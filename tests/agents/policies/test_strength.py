"""Strength, against the referee playing out every card."""

import copy
import itertools

import numpy as np
import pytest

from referee import Referee
from truc_agents.policies.strength import double_dummy, strength
from truc_env import Game, Rules


def open_result(referee, side):
    if referee.seat is None:
        return (1 + np.sign(referee.points[side] - referee.points[1 - side])) / 2
    results = []
    for card in referee.hands[referee.seat]:
        after = copy.deepcopy(referee, {id(referee.rules): referee.rules})
        after.play(card)
        results.append(open_result(after, side))
        if results[-1] == (referee.seat % 2 == side):
            break
    return max(results) if referee.seat % 2 == side else min(results)


@pytest.mark.parametrize("options", [{}, {"split_draws": True}, {"trumps": ["Ao"]}])
def test_strength_is_the_chance_of_winning_the_cards_over_all_unseen_hands(options):
    rules, mine = Rules.load("mini", **options), ["Ab", "2o", "3c"]
    unseen = [card for card in map(rules.card_name, range(12)) if card not in [*mine, "2e"]]
    results = []
    for others in itertools.combinations(unseen, 2):
        hands = [["2e", *others], mine]
        referee = Referee(rules.options(), [0, 0], 1, hands)
        referee.play("2e")
        results.append(open_result(referee, 1))
    game = Game(rules, dealer=1, hands=hands)
    game.play("2e")
    assert strength(game.view())[0] == pytest.approx(np.mean(results))


def test_a_teams_strength_uses_the_partners_cards_only_when_it_sees_them():
    hands = [["4o", "4c", "5b"], ["6e", "6b", "7o"], ["3o", "3c", "3b"], ["Ro", "Rc", "Sb"]]
    blind, seeing = (Game(players=4, dealer=3, hands=hands, open_partners=o) for o in (False, True))
    assert strength(blind.view())[0] < 0.45
    assert strength(seeing.view())[0] == 1


@pytest.mark.parametrize(
    ("preset", "options"),
    [("le-truc", {}), ("paulista", {}), ("mini-teams", {}), ("mini-teams", {"split_draws": True})],
)
def test_a_teams_open_result_is_that_of_perfect_play(preset, options, rng):
    for seed in range(30):
        game = Game(preset, "hand", seed, **options)
        hand = game.hand
        referee = Referee(game.rules.options(), hand.score, hand.dealer, hand.dealt, hand.turned)
        for _ in range(1 + seed % 7):
            card = str(rng.choice(referee.hands[referee.seat]))
            referee.play(card)
            game.play(card)
        found = double_dummy(game.rules, game._tables.state, game._tables.all)
        assert found[0, -1] == open_result(referee, referee.seat % 2)
