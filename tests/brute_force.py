"""A best response by playing out every deal through `Game`. It uses nothing of the solver."""

import functools
import itertools
from collections import Counter, defaultdict

import numpy as np

from truc_env import Game, Views
from truc_env.agents.policy import ask


def power(rules, card, turned):
    """What tells a card from others: its rank, and among trumps its suit too."""
    if turned is not None:
        return card if card[0] == (2 * rules.ranks)[rules.ranks.index(turned[0]) + 1] else card[0]
    return card if rules.trumps != "none" and card in rules.trumps else card[0]


def known(rules, cards, turned):
    return turned and turned[0], tuple(sorted(power(rules, card, turned) for card in cards))


@functools.cache
def deals(rules):
    """One real deal for each that makes a difference, with its probability."""
    deck, counts, examples = set(map(rules.card_name, range(rules.deck))), Counter(), {}
    for turned in sorted(deck) if rules.trumps == "turned" else [None]:
        for first in itertools.combinations(sorted(deck - {turned}), 3):
            for second in itertools.combinations(sorted(deck - {turned, *first}), 3):
                key = known(rules, first, turned), known(rules, second, turned)
                counts[key] += 1
                examples[key] = {"hands": [first, second], "turned": turned}
    return [(examples[key], count / counts.total()) for key, count in counts.items()]


def _face_down(game):
    """The first action that plays a card face down, if any does."""
    actions = game.view().mask.shape[1]
    return (actions + 3) // 2 if game.rules.face_down else actions


def after(game, action):
    game = game.copy()
    game.play(action)
    return game


def _value(worlds, seat, policy, payoff):
    """`worlds` are (game, weight) pairs that `seat` cannot tell apart."""
    game = worlds[0][0]
    if game.over:
        return sum(weight * payoff(world.score) for world, weight in worlds)
    if game.seat == seat:
        return max(
            _value(
                [(after(world, action), weight) for world, weight in worlds], seat, policy, payoff
            )
            for action in game.legal_actions()
        )
    views = Views(game.rules, np.concatenate([world.view().records for world, _ in worlds]))
    seen, face_up = defaultdict(list), _face_down(game)
    for (world, weight), chances in zip(worlds, ask(policy, views).tolist(), strict=True):
        for action in np.flatnonzero(chances).tolist():
            seen[min(action, face_up)].append((after(world, action), weight * chances[action]))
    return sum(_value(group, seat, policy, payoff) for group in seen.values())


def move_values(policy, game, payoff):
    """Each action's value to the seat to move, or [] if the policy never lets play get there."""
    rules, seat, hand = game.rules, game.seat, game.hand
    moves, own = game.view().moves[0].tolist(), known(rules, hand.dealt[seat], hand.turned)
    worlds = [
        (Game(rules, "hand", 0, dealer=1, score=hand.score, **deal), weight)
        for deal, weight in deals(rules)
        if known(rules, deal["hands"][seat], deal["turned"]) == own
    ]
    for mover, seen in moves[: len(hand.moves)]:
        face_up, unseen = _face_down(game), seen == game.view().mask.shape[1]
        worlds = [
            (after(world, action), weight * chance)
            for world, weight in worlds
            for action in world.legal_actions()
            if action == seen or (unseen and action >= face_up)
            if (chance := ask(policy, world.view())[0, action].item() if mover else 1)
        ]
    total = sum(weight for _, weight in worlds)
    return worlds and {
        action: _value([(after(w, action), p / total) for w, p in worlds], seat, policy, payoff)
        for action in game.legal_actions()
    }


def in_one_hand(policy, rules, seat, score, payoff):
    """What `seat` gets when seat 0 leads. `payoff` takes the score after the hand."""
    by_own_hand = defaultdict(list)
    for deal, weight in deals(rules):
        game = Game(rules, "hand", 0, dealer=1, score=score, **deal)
        by_own_hand[known(rules, deal["hands"][seat], deal["turned"])].append((game, weight))
    return sum(_value(worlds, seat, policy, payoff) for worlds in by_own_hand.values())


def points(policy, rules, seat, score=(0, 0)):
    def won(final):
        return final[seat] - score[seat] - final[1 - seat] + score[1 - seat]

    return in_one_hand(policy, rules, seat, score, won)


def match_chances(policy, rules):
    """In each seat of the first hand, under rules in which every hand scores."""

    @functools.cache
    def chance(seat, score):
        if max(score) >= rules.target:
            return float(score[1 - seat] < rules.target)
        return in_one_hand(policy, rules, seat, score, lambda s: chance(1 - seat, (s[1], s[0])))

    return [chance(seat, (0, 0)) for seat in (0, 1)]
