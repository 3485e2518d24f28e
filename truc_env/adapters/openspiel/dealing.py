"""The deal as chance moves.

Chance turns a card, if the rules do, and then deals each seat its kinds from weak to strong. The
first card that is left of a kind stands for that kind. So no two deals are the same to the
players, and OpenSpiel's tree is as small as it can be. Last, where that is in doubt, it decides
for each seat whether its gesture will be caught: 1 if so.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

from truc_env.engine.state import TABLE, ruleset
from truc_env.engine.unseen import fitting_counts
from truc_env.rules import Rules
from truc_env.rules.actions import actions_of, card_action, parse_move
from truc_env.rules.constants import HAND, NONE
from truc_env.rules.kinds import card_kinds
from truc_env.views import Views
from truc_env.views.counts import counts_of
from truc_env.views.hand import Hand
from truc_env.views.seat import seat_view

Sampler = Callable[[], float]  # gives uniform numbers from 0 to 1


def turned_count(rules: Rules) -> int:
    return 1 if rules.trumps == "turned" else 0


def card_count(rules: Rules) -> int:
    return turned_count(rules) + HAND * rules.players


def catch_count(rules: Rules) -> int:
    return rules.players if 0 < rules.catch < 1 else 0


def _kinds(rules: Rules, dealt: list[int]) -> tuple[int, ...]:
    return card_kinds(rules, dealt[0] // len(rules.suits) if turned_count(rules) else 0)


def outcomes(rules: Rules, dealt: list[int]) -> list[tuple[int, float]]:
    """The cards that chance may deal next, with their probabilities."""
    if len(dealt) >= card_count(rules):
        return [(0, 1 - rules.catch), (1, rules.catch)]
    if len(dealt) < turned_count(rules):
        return [(card, 1 / len(rules.ranks)) for card in range(0, rules.deck, len(rules.suits))]
    kinds, place = _kinds(rules, dealt), (len(dealt) - turned_count(rules)) % HAND
    floor = kinds[dealt[-1]] if place else 0
    left = [card for card in range(rules.deck) if card not in dealt]
    held = [kinds[card] for card in dealt[len(dealt) - place :]]
    ways = _completions([kinds[card] for card in left], held, floor)
    first = {kinds[card]: card for card in reversed(left)}
    return sorted((first[kind], count / sum(ways.values())) for kind, count in ways.items())


def _completions(left: list[int], held: list[int], floor: int) -> dict[int, int]:
    """For each kind, the hands that have it as their weakest card after those `held`."""
    needed, ways = HAND - len(held), {}
    for kind in sorted({kind for kind in left if kind >= floor}):
        same, stronger = left.count(kind), sum(other > kind for other in left)
        before = held.count(kind)
        # Of the `same + before` cards of this kind, the hand takes `before + more`. The ways for
        # the weaker kinds are common to all, but those for `floor` change if it takes no more.
        count = sum(
            math.comb(same + before, before + more) * math.comb(stronger, needed - more)
            for more in range(1, needed + 1)
        )
        if held and kind != floor:
            count *= math.comb(left.count(floor) + held.count(floor), held.count(floor))
        if count:
            ways[kind] = count
    return ways


def resampled_history(hand: Hand, seen: Views, seat: int, sampler: Sampler) -> list[int]:
    """A deal and moves that the seat cannot tell from this hand's, with all that it has not seen
    random. `seen` is its view."""
    rules, view = hand.rules, seat_view(hand, seat)

    def pick(count: int) -> int:
        return min(int(sampler() * count), count - 1)

    shown = [list(held) for held in view["hands"]]
    for event in view["events"]:
        if event["move"] == "card":
            shown[event["seat"]].append(event["card"])
    hands = _completed(seen, seat, shown, view["turned"], pick)
    played = [iter(cards[len(held) :]) for cards, held in zip(hands, view["hands"], strict=True)]
    caught, actions = [sampler() < rules.catch for _ in range(catch_count(rules))], []
    for event in view["events"]:
        mover, gesture = event["seat"], event["signal"]
        if event["move"] == "card":
            card = next(played[mover])
            actions.append(card_action(rules, hand.turned_rank, card, event["face_down"]))
        elif event["move"] == "signal":
            signals = actions_of(rules).signals
            actions.append(signals[pick(len(signals)) if gesture is None else gesture])
            if caught and (mover ^ seat) & 1:
                caught[mover] = gesture is not None
        else:
            actions.append(parse_move(rules, NONE, event["move"])[0])
    dealt = [] if view["turned"] is None else [rules.card(view["turned"])]
    kinds = _kinds(rules, dealt)
    for held in hands:
        for kind in sorted(kinds[card] for card in held):
            dealt.append(next(c for c in range(rules.deck) if kinds[c] == kind and c not in dealt))
    return [*dealt, *map(int, caught), *actions]


def _completed(
    seen: Views,
    seat: int,
    shown: list[list[str | None]],
    turned: str | None,
    pick: Callable[[int], int],
) -> list[list[int]]:
    """Each seat's cards, with a random one for each None, so that all fit what was declared."""
    rules, known = seen.rules, {turned}.union(*shown)
    unseen = [card for card in range(rules.deck) if rules.card_name(card) not in known]
    hands = [[rules.card(name) for name in cards if name] for cards in shown]
    fitting = {}
    for other, own in enumerate(hands):
        counts = fitting_counts(
            ruleset(rules)[0],
            seen.records[0],
            (other - seat) % rules.players,
            np.zeros(1, TABLE)[0],
        )
        if counts != NONE:
            ways = list(itertools.combinations(unseen, HAND - len(own)))
            kinds = np.array(card_kinds(rules))[[[*own, *more] for more in ways]]
            fitting[other] = list(itertools.compress(ways, counts >> counts_of(rules, kinds) & 1))
    while True:  # until no two of them take one card
        drawn = {other: list(ways[pick(len(ways))]) for other, ways in fitting.items()}
        taken = [card for cards in drawn.values() for card in cards]
        if len(set(taken)) == len(taken):
            break
    unseen = [card for card in unseen if card not in taken]

    def card_for(other: int, name: str | None) -> int:
        stock = drawn.get(other, unseen)
        return stock.pop(pick(len(stock))) if name is None else rules.card(name)

    return [[card_for(other, name) for name in cards] for other, cards in enumerate(shown)]
