"""A best response by playing out every deal through `Game`. It uses nothing of the solver."""

import functools
import itertools
from collections import Counter, defaultdict

import numpy as np

from truc_env import Game, Views
from truc_env.policy import ask


@functools.cache
def deals(rules):
    """One real deal for each pair of hands by rank, with its probability."""
    deck, counts, examples = set(map(rules.card_name, range(rules.deck))), Counter(), {}
    for first in itertools.combinations(sorted(deck), 3):
        for second in itertools.combinations(sorted(deck - set(first)), 3):
            ranks = tuple(card[0] for card in first + second)
            counts[ranks] += 1
            examples[ranks] = [first, second]
    return [(examples[ranks], count / counts.total()) for ranks, count in counts.items()]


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
    seen, face_up = defaultdict(list), 3 + len(game.rules.ranks)
    for (world, weight), chances in zip(worlds, ask(policy, views).tolist(), strict=True):
        for action in np.flatnonzero(chances).tolist():
            seen[min(action, face_up)].append((after(world, action), weight * chances[action]))
    return sum(_value(group, seat, policy, payoff) for group in seen.values())


def move_values(policy, game, payoff):
    """Each action's value to the seat to move, or [] if the policy never lets play get there."""
    rules, seat, hand = game.rules, game.seat, game.hand
    moves, own = game.view().moves[0].tolist(), sorted(card[0] for card in hand.dealt[seat])
    worlds = [
        (Game(rules, "hand", 0, dealer=1, hands=hands, score=hand.score), weight)
        for hands, weight in deals(rules)
        if sorted(card[0] for card in hands[seat]) == own
    ]
    for mover, seen in moves[: len(hand.moves)]:
        face_up, unseen = 3 + len(rules.ranks), seen == game.view().mask.shape[1]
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
    for hands, weight in deals(rules):
        game = Game(rules, "hand", 0, dealer=1, hands=hands, score=score)
        by_own_hand[tuple(card[0] for card in hands[seat])].append((game, weight))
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
