"""Seats agents at many tables, asks each for its moves, and tells it how its hands end."""

from collections.abc import Iterator, Sequence

import numpy as np

from truc_env.agents.player import Seated
from truc_env.agents.policy import Policy, sample_with
from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.rules.constants import NONE
from truc_env.tables.tables import Tables


class Lineup:
    """`places[table, seat]` is an index into `seated`, or NONE where the caller moves.

    With more tables than rows, the rows repeat. Tables that share an agent ask it in one call.
    """

    def __init__(self, seated: list[Seated], places: Array) -> None:
        self.seated, self.places = seated, places

    def groups(self, tables: Tables, rows: Array) -> Iterator[tuple[Seated, Array]]:
        """Each agent that is to move at these tables, and which of `rows` are its own."""
        movers = self.places[rows % len(self.places), tables.seat[rows]]
        for number in np.bincount(movers).nonzero()[0]:
            yield self.seated[number], (movers == number).nonzero()[0]

    def moves(self, tables: Tables, rows: Array, uniforms: Array) -> Array:
        """An action for each table, drawn with its random number from 0 to 1."""
        actions = np.empty(len(rows), np.int64)
        for seated, own in self.groups(tables, rows):
            actions[own] = self._draw(seated, tables, rows[own], uniforms[own])
        return actions

    def _draw(self, seated: Seated, tables: Tables, rows: Array, uniforms: Array) -> Array:
        return sample_with(seated.ask(tables, rows), uniforms)

    def tell(self, tables: Tables, rows: Array, status: Array) -> None:
        """After a move at these tables, and before the next deal."""
        for number, seated in enumerate(self.seated):
            if self._is_told(seated):
                over = rows[status != match.GOES_ON]
                for seat, places in enumerate(self.places[over % len(self.places)].T):
                    seated.end_hands(tables, over[places == number], seat)
                seated.end_matches(tables, rows[status >= match.ENDED])

    def _is_told(self, seated: Seated) -> bool:
        return seated.remembers


def play_out(
    policies: Sequence[Policy],
    tables: Tables,
    rng: np.random.Generator,
    swapped: Array | None = None,
) -> None:
    """Play every table to its end. The policies sit in order, or with the sides `swapped`."""
    first_seats = np.array([[p is q for q in policies].index(True) for p in policies])
    swaps = np.zeros(1, np.int64) if swapped is None else swapped
    places = first_seats[np.arange(len(policies)) ^ swaps[:, None]]
    lineup = Lineup([Seated(policy) for policy in policies], places)
    playing = np.flatnonzero(tables.seat != NONE)
    tables.run(playing, lambda rows: lineup.moves(tables, rows, rng.random(len(rows))))
