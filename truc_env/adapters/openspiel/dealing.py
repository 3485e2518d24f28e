"""The deal as chance moves.

Chance turns a card, if the rules do, and then deals each seat its kinds from weak to strong. The
first card that is left of a kind stands for that kind. So no two deals are the same to the
players, and OpenSpiel's tree is as small as it can be.
"""

import math
from collections.abc import Callable

from truc_env.rules import Rules
from truc_env.rules.actions import CALLS, card_action
from truc_env.rules.constants import HAND
from truc_env.rules.kinds import card_kinds
from truc_env.views.hand import Hand
from truc_env.views.seat import seat_view

Sampler = Callable[[], float]  # gives uniform numbers from 0 to 1


def turned_count(rules: Rules) -> int:
    return 1 if rules.trumps == "turned" else 0


def _kinds(rules: Rules, dealt: list[int]) -> tuple[int, ...]:
    return card_kinds(rules, dealt[0] // len(rules.suits) if turned_count(rules) else 0)


def outcomes(rules: Rules, dealt: list[int]) -> list[tuple[int, float]]:
    """The cards that chance may deal next, with their probabilities."""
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


def resampled_history(hand: Hand, seat: int, sampler: Sampler) -> list[int]:
    """A deal and moves that the seat cannot tell from this hand's, with the unseen cards random."""
    rules, view = hand.rules, seat_view(hand, seat)
    seen = {view["turned"], *(event["card"] for event in view["events"])}.union(*view["hands"])
    unseen = [card for card in range(rules.deck) if rules.card_name(card) not in seen]

    def card_for(name: str | None) -> int:
        if name is not None:
            return rules.card(name)
        return unseen.pop(min(int(sampler() * len(unseen)), len(unseen) - 1))

    hands, actions = [[card_for(name) for name in held] for held in view["hands"]], []
    for event in view["events"]:
        if event["move"] == "card":
            hands[event["seat"]].append(card := card_for(event["card"]))
            actions.append(card_action(rules, hand.turned_rank, card, event["face_down"]))
        else:
            actions.append(CALLS.index(event["move"]))
    dealt = [] if view["turned"] is None else [rules.card(view["turned"])]
    kinds = _kinds(rules, dealt)
    for held in hands:
        for kind in sorted(kinds[card] for card in held):
            dealt.append(next(c for c in range(rules.deck) if kinds[c] == kind and c not in dealt))
    return dealt + actions
