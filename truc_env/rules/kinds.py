"""Kinds of card. Cards that the rules cannot tell apart in a hand are one kind.

With the envit suits matter to the count, so each card is a kind, and several kinds can have one
*power* in a trick. In the other games a kind's power is its number.
"""

import dataclasses
import functools

from truc_env.rules.constants import NONE
from truc_env.rules.options import Rules


@functools.lru_cache(maxsize=256)
def cards_only(rules: Rules) -> Rules:
    """The same game with no envit and no gestures. Its kinds are this one's powers."""
    return dataclasses.replace(rules, envits=0, signals=0, catch=0)


@functools.lru_cache(maxsize=1024)
def card_kinds(rules: Rules, turned: int = 0) -> tuple[int, ...]:
    """Each card's kind: the plain ranks that have cards left, then the trumps one by one.

    `turned` is the turned card's rank, where the rules turn one.
    """
    suits = len(rules.suits)
    if rules.trumps == "turned":
        first = (max(turned, 0) + 1) % len(rules.ranks) * suits
        trumps = list(range(first, first + suits))
    else:
        trumps = [] if rules.trumps == "none" else [rules.card(name) for name in rules.trumps]
    alike = 1 if rules.envits else suits
    places = [
        rules.deck + trumps.index(card) if card in trumps else card // alike
        for card in range(rules.deck)
    ]
    return tuple(map(sorted(set(places)).index, places))


@functools.lru_cache(maxsize=256)
def kind_powers(rules: Rules) -> tuple[int, ...]:
    powers = dict(zip(card_kinds(rules), card_kinds(cards_only(rules)), strict=True))
    return tuple(powers[kind] for kind in range(len(powers)))


@functools.lru_cache(maxsize=256)
def kind_count(rules: Rules) -> int:
    return max(card_kinds(rules)) + 1


def trump_count(rules: Rules) -> int:
    if isinstance(rules.trumps, str):
        return len(rules.suits) if rules.trumps == "turned" else 0
    return len(rules.trumps)


def kind_names(rules: Rules, turned: int = NONE) -> list[str]:
    """A kind is named by its rank, or by its card where the suit matters, given the turned rank."""
    plain = 0 if rules.envits else kind_count(rules) - trump_count(rules)
    if rules.trumps == "turned" and turned == NONE:
        return [f"plain rank {n + 1}" for n in range(plain)] + [f"trump {s}" for s in rules.suits]
    kinds = card_kinds(rules, turned)
    cards = [rules.card_name(kinds.index(kind)) for kind in range(kind_count(rules))]
    return [card[0] for card in cards[:plain]] + cards[plain:]
