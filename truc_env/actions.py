"""Actions in words."""

import operator
from typing import Any

import numpy as np

from truc_env.engine import arrays
from truc_env.engine.moves import LEGAL, REASONS
from truc_env.engine.state import (
    ACCEPT,
    FIRST_CARD,
    FOLD,
    NONE,
    RAISE,
    Array,
    action_count,
    kind_count,
    ruleset,
)
from truc_env.errors import IllegalMove, TrucError, shown
from truc_env.rules import Rules

CALLS = ("fold", "accept", "raise")
DOWN = "down:"
_WORDS = {"fold": FOLD, "accept": ACCEPT} | dict.fromkeys(
    ("raise", "truc", "retruc", "truco", "retruco"), RAISE
)


def seat_name(seat: int) -> str:
    return f"player_{seat}"


def trump_count(rules: Rules) -> int:
    if isinstance(rules.trumps, str):
        return len(rules.suits) if rules.trumps == "turned" else 0
    return len(rules.trumps)


def kind_names(rules: Rules, turned: int = NONE) -> list[str]:
    """A plain kind is named by its rank and a trump by its card, given the turned card's rank."""
    plain = kind_count(rules) - trump_count(rules)
    if rules.trumps == "turned" and turned == NONE:
        return [f"plain rank {n + 1}" for n in range(plain)] + [f"trump {s}" for s in rules.suits]
    kinds = ruleset(rules)["kind_of"][0, max(turned, 0)].tolist()
    cards = [rules.card_name(kinds.index(kind)) for kind in range(kind_count(rules))]
    return [card[0] for card in cards[:plain]] + cards[plain:]


def action_names(rules: Rules, turned: int = NONE) -> list[str]:
    """
    >>> action_names(Rules.load("mini"))
    ['fold', 'accept', 'raise', 'play A', 'play 2', 'play 3']
    """
    cards = [f"play {kind}" for kind in kind_names(rules, turned)]
    hidden = [f"{card} face down" for card in cards]
    return [*CALLS, *cards, *(hidden if rules.face_down else ())]


def legal_actions(rules: Rules, tables: Array, row: int) -> list[int]:
    compiled = ruleset(rules)
    actions = range(action_count(rules))
    return [action for action in actions if arrays.refusal(compiled, tables, row, action) == LEGAL]


def illegal_action(rules: Rules, tables: Array, row: int, action: int) -> IllegalMove:
    """The error for an action that the kernel refuses."""
    seat = int(tables["seat"][row])
    if seat == NONE:
        return IllegalMove("nobody can move: the game is over.")
    names = action_names(rules, int(tables["turned"][row]))
    exists = 0 <= action < len(names)
    attempt = names[action] if exists else f"take action {action}"
    reason = REASONS[arrays.refusal(ruleset(rules), tables, row, action if exists else NONE)]
    legal = ", ".join(f"{a} ({names[a]})" for a in legal_actions(rules, tables, row))
    return IllegalMove(f"{seat_name(seat)} cannot {attempt}: {reason}. Legal actions: {legal}.")


def card_action(rules: Rules, turned: int, card: int, face_down: bool) -> int:
    """The action that plays a card."""
    kind = int(ruleset(rules)["kind_of"][0, max(turned, 0), card])
    return FIRST_CARD + kind + face_down * kind_count(rules)


def parse_move(rules: Rules, turned: int, text: str) -> tuple[int, int]:
    """The action that a move names, and its card or NONE.

    >>> parse_move(Rules(), NONE, " Retruc! "), parse_move(Rules(), NONE, "4O")
    ((2, -1), (3, 0))
    """
    word = text.strip().lower().rstrip("!")
    if word in _WORDS:
        return _WORDS[word], NONE
    down = word.startswith("down")
    try:
        card = rules.card(text.strip()[len("down") :].lstrip(": ") if down else text)
    except TrucError as error:
        if down or len(word) <= 3:
            raise
        raise TrucError(
            f"{shown(text)} is not a move. A move is a card, raise, accept or fold."
        ) from error
    return card_action(rules, turned, card, down), card


def checked_action(action: Any) -> int:
    """An action as an int. Trainers also hand over NumPy integers and arrays of one."""
    if type(action) is int:
        return action
    if getattr(action, "shape", None) == (1,):
        action = action[0]
    try:
        if not isinstance(action, bool | np.bool_):
            return operator.index(action)
    except TypeError:
        pass
    raise TrucError(f"an action must be an integer, not {shown(action)}.")
