"""The actions of a game, and the names of the moves that they stand for."""

import functools
import itertools
import operator
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from truc_env.errors import TrucError, quoted
from truc_env.rules.constants import FIRST_CARD, NONE
from truc_env.rules.customs import OTHER_WORDS, RAISE_WORDS
from truc_env.rules.kinds import card_kinds, kind_names
from truc_env.rules.ladder import ENVITS, call_number, ladder
from truc_env.rules.options import Rules

CALLS = ("fold", "accept", "raise")
DOWN, SIGNAL = "down:", "signal:"
# Each way of saying a call, with dashes for its spaces, and the call.
CALL_WORDS = {
    said.replace(" ", "-"): call
    for said, call in [
        *((call, call) for call in (*CALLS, *ENVITS)),
        *((said, "raise") for words in RAISE_WORDS.values() for said in words),
        *((said, call) for words in OTHER_WORDS.values() for call, said in words.items()),
        *{"call": "accept", "reraise": "raise", "re-raise": "raise"}.items(),
        *((call.removesuffix("-envit"), call) for call in ENVITS),
    ]
}


def seat_name(seat: int) -> str:
    return f"player_{seat}"


class Actions(NamedTuple):
    """A game's actions, group by group. A group that its rules lack is empty."""

    calls: range  # fold, accept and raise
    face_up: range  # by the card's kind
    face_down: range
    envit: range  # by the call's place on the ladder
    signals: range  # by gesture, from the still face on

    @property
    def cards(self) -> range:
        return range(self.face_up.start, self.face_down.stop)

    @property
    def side(self) -> range:
        """All that follow the cards."""
        return range(self.face_down.stop, self[-1].stop)


def _names_by_group(rules: Rules, turned: int = NONE) -> list[list[str]]:
    cards = [f"play {kind}" for kind in kind_names(rules, turned)]
    return [
        list(CALLS),
        cards,
        [f"{card} face down" for card in cards if rules.face_down],
        [call.name for call in ladder(rules)],
        [f"{SIGNAL}{number}" for number in range(rules.signals + 1) if rules.signals],
    ]


@functools.lru_cache(maxsize=256)
def actions_of(rules: Rules) -> Actions:
    ends = itertools.accumulate(map(len, _names_by_group(rules)), initial=0)
    return Actions(*itertools.starmap(range, itertools.pairwise(ends)))


def action_count(rules: Rules) -> int:
    return actions_of(rules)[-1].stop


def action_names(rules: Rules, turned: int = NONE) -> list[str]:
    """
    >>> action_names(Rules.load("mini"))
    ['fold', 'accept', 'raise', 'play A', 'play 2', 'play 3']
    """
    return [name for group in _names_by_group(rules, turned) for name in group]


@functools.lru_cache(maxsize=256)
def call_names(rules: Rules) -> Mapping[int, str]:
    """By action, the name of each move that plays no card."""
    cards = actions_of(rules).cards
    return {action: name for action, name in enumerate(action_names(rules)) if action not in cards}


def side_moves(rules: Rules) -> list[str]:
    return [call_names(rules)[action] for action in actions_of(rules).side]


def parse_call(rules: Rules, text: str) -> int | None:
    """The action of a move that is no card, as people type it."""
    word = "-".join(text.lower().replace("_", " ").strip("¡! \t\r\n").split())
    if gesture := re.fullmatch(r"signal[-:]*([0-9]{1,3})", word):
        if int(gesture[1]) > rules.signals or not rules.signals:
            has = f"signal:0 to signal:{rules.signals}" if rules.signals else "no signals"
            raise TrucError(f"there is no {word}: these rules have {has}.")
        return actions_of(rules).signals[int(gesture[1])]
    call = CALL_WORDS.get(word)
    if call not in ENVITS:
        return None if call is None else CALLS.index(call)
    if call not in side_moves(rules):
        raise TrucError(f"there is no {word}: these rules have no envit.")
    return actions_of(rules).envit[call_number(rules, call)]


def card_move(card: str, face_down: bool) -> str:
    """The name of the move that plays a card."""
    return DOWN + card if face_down else card


def card_action(rules: Rules, turned: int, card: int, face_down: bool) -> int:
    """The action that plays a card."""
    first = actions_of(rules).face_down.start if face_down else FIRST_CARD
    return first + card_kinds(rules, turned)[card]


def parse_move(rules: Rules, turned: int, text: str) -> tuple[int, int]:
    """The action that a move names, and its card or NONE.

    >>> parse_move(Rules(), NONE, " Retruc! "), parse_move(Rules(), NONE, "4O")
    ((2, -1), (3, 0))
    """
    if (action := parse_call(rules, text)) is not None:
        return action, NONE
    word = text.strip().lower()
    down = word.startswith("down")
    try:
        card = rules.card(text.strip()[len("down") :].lstrip(": ") if down else text)
    except TrucError as error:
        if down or len(word) <= 3:
            raise
        others = "".join(f"{move}, " for move in side_moves(rules)[:4])
        raise TrucError(
            f"{quoted(text)} is not a move. A move is a card, {others}raise, accept or fold."
        ) from error
    if down and not rules.face_down:
        return action_count(rules), card  # the one that stands for any face-down card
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
