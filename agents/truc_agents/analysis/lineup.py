"""The agents at a block of duplicate tables: who is asked, who is told, and what was said."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from truc_agents.policies.language.speaker import Notes, Speaker
from truc_env.engine.state import Array
from truc_env.player import Player, Seated, is_player
from truc_env.policy import Policy
from truc_env.render.replies import Said
from truc_env.tables.tables import Tables

_NOTED_AT_ONCE = 16  # decisions: all that a kill can take from an agent that is not thread-safe


class Company:
    """`lineup` sits in order at the even tables, and with the sides swapped at the odd ones.

    An agent with a memory is seated apart at the even and the odd tables, which have the same
    cards. `said[table, hand][move]` has the replies of text agents, which `seed` seeds.
    """

    def __init__(
        self, lineup: Sequence[Policy | Player], notes: Notes | None = None, seed: str = ""
    ) -> None:
        self._notes, self._seed, self._seated = notes, seed, list[Seated]()
        self._numbers = np.empty((2, len(lineup)), np.int64)  # by a table's parity and the seat
        known: dict[tuple[int, int], int] = {}
        for odd, seat in np.ndindex(2, len(lineup)):
            agent = lineup[seat ^ odd]
            apart = is_player(agent) and not isinstance(agent, Speaker)
            self._numbers[odd, seat] = known.setdefault((id(agent), odd * apart), len(known))
            if len(known) > len(self._seated):
                self._seated.append(Seated(agent, alone=False))
        self.said: dict[tuple[int, int], dict[int, Said]] = defaultdict(dict)
        self._part, self._replaying = "", False

    @contextmanager
    def at(self, rows: Array) -> Iterator[None]:
        """Tables whose play rests on no others', and are played to their ends in this block.

        An agent with a memory would not know of the moves that the notes made for it. So its noted
        moves are used only if they are all there, and else it plays these tables again.
        """
        self._part = f"tables {rows[0]} to {rows[-1]}"
        self._replaying = self._notes is not None and bool(self._notes.get(self._part))
        yield
        if self._notes is not None and not self._replaying and any(map(_has_memory, self._seated)):
            self._notes.keep({self._part: True})

    def reseat(self) -> None:
        """Give each seat a new copy of its agent, which remembers nothing."""
        self._seated = [Seated(seated.agent, alone=False) for seated in self._seated]

    def chances(self, tables: Tables, rows: Array, judged: bool = False) -> Array:
        """Of each action, where one agent is to move at all these tables. Play is `judged` if a
        figure will rest on it."""
        seated = self._seated[self._numbers[rows[0] & 1, tables.seat[rows[0]]]]
        if not isinstance(seated.agent, Speaker):
            return seated.ask(tables, rows)
        views = tables.views(rows)
        exchanges = seated.agent.answer(views, _keys(tables, rows), self._notes, self._seed, judged)
        for row, table, each in zip(rows.tolist(), tables.state[rows], exchanges, strict=True):
            kept = Said(each.replies, each.defaulted)
            self.said[row, int(table["hands_played"])][int(table["moves"])] = kept
        return np.eye(views.mask.shape[1])[np.array([each.action for each in exchanges])]

    def moves(self, tables: Tables, rows: Array, uniforms: Array) -> Array:
        """An action for each table, drawn with its uniform."""
        movers, actions = self._numbers[rows & 1, tables.seat[rows]], np.empty(len(rows), np.int64)
        for number, seated in enumerate(self._seated):
            if not len(own := np.flatnonzero(movers == number)):
                continue
            if self._notes is None or isinstance(seated.agent, Speaker):
                actions[own] = drawn(self.chances(tables, rows[own], judged=True), uniforms[own])
            else:
                actions[own] = self._noted(self._notes, seated, tables, rows[own], uniforms[own])
        return actions

    def _noted(
        self, notes: Notes, seated: Seated, tables: Tables, rows: Array, uniforms: Array
    ) -> list[int]:
        keys, again = _keys(tables, rows), seated.remembers and not self._replaying
        keys = [f"{self._part}: {key}" for key in keys] if seated.remembers else keys
        new = np.flatnonzero([again or type(notes.get(key)) is not int for key in keys])
        size = len(rows) if again or getattr(seated.agent, "thread_safe", False) else _NOTED_AT_ONCE
        for first in range(0, len(new), size):
            part = new[first : first + size]
            actions = drawn(self.chances(tables, rows[part]), uniforms[part]).tolist()
            notes.keep({keys[n]: action for n, action in zip(part, actions, strict=True)})
        return [notes.get(key) for key in keys]

    def tell(self, tables: Tables, rows: Array, status: Array) -> None:
        """After a move at these tables, and before the next deal."""
        for number, seated in enumerate(self._seated):
            if _has_memory(seated) and not self._replaying:
                halves, seats = np.nonzero(self._numbers == number)
                own = rows & 1 == halves[0]
                seated.tell(tables, rows[own], status[own], seats.tolist())


def _has_memory(seated: Seated) -> bool:
    return seated.remembers and not isinstance(seated.agent, Speaker)


def drawn(chances: Array, uniforms: Array) -> Array:
    running = chances.cumsum(axis=1)
    return (running > uniforms[:, None] * running[:, -1:]).argmax(axis=1)


def _keys(tables: Tables, rows: Array) -> list[str]:
    """What names a decision in a block: its table, its hand, the score and the actions so far."""
    state = tables.state[rows]
    columns = (state[name].tolist() for name in ("hands_played", "score", "moves"))
    return [
        f"{row} {hand} {score[0]}-{score[1]} {','.join(map(str, log[:moves]))}"
        for row, log, hand, score, moves in zip(
            rows.tolist(), state["log"][..., 1].tolist(), *columns, strict=True
        )
    ]
