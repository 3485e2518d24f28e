"""Kinds of card. Cards that the rules cannot tell apart in a hand are one kind."""

import functools

from truc_env.rules.constants import FIRST_CARD, NONE
from truc_env.rules.options import Rules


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
    strengths = [
        len(rules.ranks) + trumps.index(card) if card in trumps else card // suits
        for card in range(rules.deck)
    ]
    return tuple(map(sorted(set(strengths)).index, strengths))


@functools.lru_cache(maxsize=256)
def kind_count(rules: Rules) -> int:
    return max(card_kinds(rules)) + 1


def action_count(rules: Rules) -> int:
    return FIRST_CARD + kind_count(rules) * (2 if rules.face_down else 1)


def trump_count(rules: Rules) -> int:
    if isinstance(rules.trumps, str):
        return len(rules.suits) if rules.trumps == "turned" else 0
    return len(rules.trumps)


def kind_names(rules: Rules, turned: int = NONE) -> list[str]:
    """A plain kind is named by its rank and a trump by its card, given the turned card's rank."""
    plain = kind_count(rules) - trump_count(rules)
    if rules.trumps == "turned" and turned == NONE:
        return [f"plain rank {n + 1}" for n in range(plain)] + [f"trump {s}" for s in rules.suits]
    kinds = card_kinds(rules, turned)
    cards = [rules.card_name(kinds.index(kind)) for kind in range(kind_count(rules))]
    return [card[0] for card in cards[:plain]] + cards[plain:]
