"""Finished hands, read from records and played again."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from truc_env import records
from truc_env.engine import arrays
from truc_env.engine.state import VIEW, Array, ruleset
from truc_env.errors import TrucError
from truc_env.rules import Rules, RulesLike
from truc_env.tables.game import Game
from truc_env.tables.tables import Tables
from truc_env.views import Views


class Moves(NamedTuple):
    """Hand by hand and in order: each move's hand, the table before it, and its action."""

    hand: Array
    states: Array
    actions: Array

    def only(self, kept: Array) -> "Moves":
        return Moves(*(column[kept] for column in self))

    def views(self, rules: Rules) -> Views:
        """The movers'."""
        records = np.empty(len(self.states), VIEW)
        seats = np.ascontiguousarray(self.states["seat"])
        arrays.look(ruleset(rules), self.states, np.arange(len(seats)), seats, records)
        return Views(rules, records)


def moves_in(rules: Rules, hands: Array) -> Moves:
    """`hands` are tables as they ended."""
    tables, steps = Tables.of_hands(rules, hands), []
    tables.redeal(tables.all)
    for move in range(hands["moves"].max()):
        rows = np.flatnonzero(hands["moves"] > move)
        actions = hands["log"][rows, move, 1].astype(np.int64)
        steps.append((rows, tables.state[rows], actions))
        tables.play(rows, actions)
    moves = Moves(*(np.concatenate(column) for column in zip(*steps, strict=True)))
    return moves.only(np.argsort(moves.hand, kind="stable"))


def of_one_game(
    path: Path, rules: RulesLike | None, options: Mapping[str, Any]
) -> Iterator[tuple[int, str, dict[str, Any], Game]]:
    """Each numbered line of the game that is asked for, or of the only one. There is one."""
    wanted = None if rules is None else Rules.load(rules, **options)
    fits: dict[Rules, bool] = {}
    for number, text in records.lines(path):
        try:
            record = records.parse(text)
            *_, game = records.steps(record)
        except TrucError as error:
            raise TrucError(f"{path}: line {number}: {error}") from None
        if game.rules not in fits:
            fits[game.rules] = game.rules == (wanted or Rules.load(game.rules, **options))
            if len(both := [each.name for each in fits if fits[each]]) > 1:
                raise TrucError(
                    f"{path} holds records of {both[0]}, and from line {number} of {both[1]}. "
                    "Pick one game with --rules."
                )
        if fits[game.rules]:
            yield number, text, record, game
    if not fits:
        raise TrucError(f"{path} holds no records.")
    if not any(fits.values()):
        held = ", ".join(each.name for each in list(fits)[:5])
        raise TrucError(f"{path} holds no records of the rules that you named, only of {held}.")
