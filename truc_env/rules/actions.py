"""The names of moves, and the actions that they stand for."""

import operator
from typing import Any

import numpy as np

from truc_env.errors import TrucError, quoted
from truc_env.rules.constants import ACCEPT, FIRST_CARD, FOLD, NONE, RAISE
from truc_env.rules.kinds import card_kinds, kind_count, kind_names
from truc_env.rules.options import Rules

CALLS = ("fold", "accept", "raise")
DOWN = "down:"
CALL_WORDS = {"fold": FOLD, "accept": ACCEPT, "call": ACCEPT} | dict.fromkeys(
    ("raise", "reraise", "re-raise", "truc", "retruc", "truco", "retruco"), RAISE
)


def seat_name(seat: int) -> str:
    return f"player_{seat}"


def action_names(rules: Rules, turned: int = NONE) -> list[str]:
    """
    >>> action_names(Rules.load("mini"))
    ['fold', 'accept', 'raise', 'play A', 'play 2', 'play 3']
    """
    cards = [f"play {kind}" for kind in kind_names(rules, turned)]
    hidden = [f"{card} face down" for card in cards]
    return [*CALLS, *cards, *(hidden if rules.face_down else ())]


def card_move(card: str, face_down: bool) -> str:
    """The name of the move that plays a card."""
    return DOWN + card if face_down else card


def card_action(rules: Rules, turned: int, card: int, face_down: bool) -> int:
    """The action that plays a card."""
    first = FIRST_CARD + kind_count(rules) if face_down else FIRST_CARD
    return first + card_kinds(rules, turned)[card]


def parse_move(rules: Rules, turned: int, text: str) -> tuple[int, int]:
    """The action that a move names, and its card or NONE.

    >>> parse_move(Rules(), NONE, " Retruc! "), parse_move(Rules(), NONE, "4O")
    ((2, -1), (3, 0))
    """
    word = text.strip().lower().rstrip("!")
    if word in CALL_WORDS:
        return CALL_WORDS[word], NONE
    down = word.startswith("down")
    try:
        card = rules.card(text.strip()[len("down") :].lstrip(": ") if down else text)
    except TrucError as error:
        if down or len(word) <= 3:
            raise
        raise TrucError(
            f"{quoted(text)} is not a move. A move is a card, raise, accept or fold."
        ) from error
    return card_action(rules, turned, card, down), card


def check_action(action: Any) -> int:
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
    raise TrucError(f"an action must be an integer, not {quoted(action)}.")
