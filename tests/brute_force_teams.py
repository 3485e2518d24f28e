"""What a side wins from a pure policy, by playing out every deal through `Game`. It uses nothing
of the solver. A `Leaf` is one end of one deal, with the pair's two hands."""

import functools
import itertools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from brute_force import after
from truc_env import Game
from truc_env.agents.policy import ask


class Leaf(NamedTuple):
    hands: tuple
    moves: tuple  # (the partner who moved or None, the action, the policy's own action there)
    value: float


def deals(rules):
    """For a deck of two ranks: one real deal for each that makes a difference, and its chance."""
    low, high, suits = *rules.ranks, len(rules.suits)
    for highs in itertools.product(range(4), repeat=4):
        if max(sum(highs), 12 - sum(highs)) <= suits:
            cards = {rank: iter([rank + suit for suit in rules.suits]) for rank in rules.ranks}
            hands = [[next(cards[high if n < h else low]) for n in range(3)] for h in highs]
            ways = math.perm(suits, sum(highs)) * math.perm(suits, 12 - sum(highs))
            ways *= math.prod(math.comb(3, h) for h in highs)
            yield highs, hands, ways / math.perm(2 * suits, 12)


def leaves(policy, rules, side, options=Game.legal_actions):
    """`options(game)` are the actions that the pair may take."""
    usual = {}

    def below(game, moves):
        if game.over:
            yield moves, game.score[side] - game.score[1 - side]
            return
        key = game.view().records.tobytes()
        if key not in usual:
            usual[key] = int(ask(policy, game.view()).argmax())
        ours = game.seat & 1 == side
        for action in options(game) if ours else [usual[key]]:
            move = game.seat // 2 if ours else None, int(action), usual[key]
            yield from below(after(game, action), (*moves, move))

    return [
        Leaf((highs[side], highs[side + 2]), moves, chance * points)
        for highs, hands, chance in deals(rules)
        for moves, points in below(Game(rules, "hand", 0, dealer=3, hands=hands), ())
    ]


def _grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _best(ends, depth, follower=None):
    """For one player, who cannot tell these ends apart so far."""
    if depth == len(ends[0].moves):
        return sum(end.value for end in ends)
    mover = ends[0].moves[depth][0]
    if mover is not None and mover == follower:
        ends = [end for end in ends if end.moves[depth][1] == end.moves[depth][2]]
    groups = _grouped(ends, lambda end: end.moves[depth][1]).values()
    return (sum if mover in (None, follower) else max)(
        _best(g, depth + 1, follower) for g in groups
    )


def open_hands(ends):
    return sum(_best(group, 0) for group in _grouped(ends, lambda end: end.hands).values())


def one_seat(ends):
    return max(
        sum(_best(g, 0, 1 - seat) for g in _grouped(ends, lambda e, s=seat: e.hands[s]).values())
        for seat in (0, 1)
    )


def planner(ends, depth=0):
    """A pair's best, by trying at each public history every way to give each hand an action."""
    if not ends or depth == len(ends[0].moves):
        return sum(end.value for end in ends)
    mover, by_action = ends[0].moves[depth][0], _grouped(ends, lambda end: end.moves[depth][1])
    if mover is None:
        return sum(planner(group, depth + 1) for group in by_action.values())

    @functools.cache
    def worth(action, hands):
        return planner([e for e in by_action[action] if e.hands[mover] in hands], depth + 1)

    by_hand = _grouped(ends, lambda end: end.hands[mover])
    options = [{end.moves[depth][1] for end in group} for group in by_hand.values()]
    return max(
        sum(
            worth(action, frozenset(h for h, a in zip(by_hand, plan, strict=True) if a == action))
            for action in set(plan)
        )
        for plan in itertools.product(*options)
    )


def _plans(ends, numbers, seat, depth=0):
    """Every pure strategy of one seat with one hand, as the set of the ends that it allows."""
    if depth == len(ends[numbers[0]].moves):
        return [frozenset(numbers)]
    groups = _grouped(numbers, lambda n: ends[n].moves[depth][1]).values()
    below = [_plans(ends, group, seat, depth + 1) for group in groups]
    if ends[numbers[0]].moves[depth][0] == seat:
        return [plan for plans in below for plan in plans]
    return [frozenset().union(*parts) for parts in itertools.product(*below)]


def every_joint_strategy(ends):
    """A pair's best, over all pure strategies of both seats, and how many pairs of those there
    are. The second seat's hands do not affect each other, so each takes its own maximum."""
    plans, values = [[], []], np.array([end.value for end in ends])
    for seat in 0, 1:
        for numbers in _grouped(range(len(ends)), lambda n, s=seat: ends[n].hands[s]).values():
            found = _plans(ends, numbers, seat)
            plans[seat].append(np.array([np.isin(range(len(ends)), list(p)) for p in found]))
    total = 0
    for second in plans[1]:
        sums = np.zeros(len(second))
        for first in plans[0]:
            sums = sums[..., None, :] + first * values @ second.T
        total += sums.max(axis=-1)
    return total.max(), math.prod(map(len, plans[0] + plans[1]))
