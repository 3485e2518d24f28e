"""Cards, seats and gestures as the page names them, for someone who knows no notation."""

import re
from collections import Counter
from collections.abc import Sequence

from truc_env.rules import Rules, customs
from truc_env.rules.cards import SPANISH_SUITS
from truc_env.rules.kinds import cards_only, kind_names

YOU = "You"
_SPANISH = {"o": "coins", "c": "cups", "e": "swords", "b": "batons"}
_FRENCH = {"d": "diamonds", "s": "spades", "h": "hearts", "c": "clubs"}
_RANKS = {"A": "ace", "T": "10", "J": "jack", "Q": "queen", "K": "king"}
_RANKS |= {"S": "sota", "C": "cavall", "R": "rei"}


def suit_names(rules: Rules) -> dict[str, str]:
    known = _SPANISH if set(rules.suits) <= set(SPANISH_SUITS) else _FRENCH
    return {suit: known.get(suit, f"suit {suit}") for suit in rules.suits}


def card_words(rules: Rules, card: str) -> str:
    """Of a card, or of a rank alone.

    >>> card_words(Rules(), "Ae"), card_words(Rules(), "R")
    ('ace of swords', 'rei')
    """
    rank = _RANKS.get(card[0], card[0])
    return f"{rank} of {suit_names(rules)[card[1]]}" if card[1:] else rank


def held_words(rules: Rules, kinds: Sequence[str]) -> str:
    """
    >>> held_words(Rules(), ["Ae", "3", "3"]), held_words(Rules(), ["A"])
    ('the ace of swords and two 3s', 'an ace')
    """
    parts = []
    for kind, count in Counter(kinds).items():
        name, one = card_words(rules, kind), "the" if kind[1:] else "an" if kind in "A8" else "a"
        parts.append((f"{one} {name}", f"two {name}s", f"three {name}s")[count - 1])
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])) or "no card left"


def deck_words(rules: Rules) -> dict[str, str]:
    return {card: card_words(rules, card) for card in map(rules.card_name, range(rules.deck))}


def spelled_out(rules: Rules, text: str) -> str:
    """
    >>> spelled_out(Rules(), "The trumps are 7o Ae.")
    'The trumps are 7 of coins, ace of swords.'
    """
    names = deck_words(rules)
    card = f"(?:{'|'.join(names)})"
    return re.sub(
        rf"\b{card}( {card})*\b",
        lambda run: ", ".join(map(names.__getitem__, run[0].split())),
        text,
    )


def picture_of(rules: Rules, kind: str) -> str:
    """A card that stands for a kind: itself, or one of that rank which is no trump."""
    trumps = () if isinstance(rules.trumps, str) else rules.trumps
    return kind if kind[1:] else next(kind + s for s in rules.suits if kind + s not in trumps)


def gesture_words(rules: Rules, turned: int, number: int) -> tuple[str, str]:
    """How a gesture looks, and what it says by custom, given the turned rank."""
    gesture = customs.code(rules)[number]
    meaning = gesture.meaning or "no message"
    if gesture.power is not None:
        meaning = held_words(rules, [kind_names(cards_only(rules), turned)[gesture.power]])
    return gesture.face or f"gesture {number}", meaning


def side_names(names: Sequence[str]) -> list[str]:
    """From the seats' names, as they stand inside a sentence."""
    if len(names) == 2:
        return ["you" if name == YOU else name for name in names]
    return ["your side", "their side"] if YOU in names else ["the even seats", "the odd seats"]
