"""The lineup of a duel, which can note its moves to go on after a stop, and keeps text replies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from truc_agents.policies.language.speaker import Notes, Speaker
from truc_env.agents.lineup import Lineup
from truc_env.agents.player import Player, Seated, is_player
from truc_env.agents.policy import Policy, sample_with
from truc_env.engine.state import Array
from truc_env.render.replies import Said
from truc_env.tables.tables import Tables

_NOTED_AT_ONCE = 16  # decisions: all that a kill can take from an agent that is not thread-safe


class DuplicateLineup(Lineup):
    """`agents` sit in order at the even tables, and with the sides swapped at the odd ones.

    An agent with a memory is seated apart at the even and the odd tables, which have the same
    cards. `said[table, hand][move]` has the replies of text agents, which `seed` seeds.
    """

    def __init__(
        self, agents: Sequence[Policy | Player], notes: Notes | None = None, seed: str = ""
    ) -> None:
        self._notes, self._seed = notes, seed
        super().__init__([], np.empty((2, len(agents)), np.int64))
        known: dict[tuple[int, int], int] = {}
        for odd, seat in np.ndindex(2, len(agents)):
            agent = agents[seat ^ odd]
            apart = is_player(agent) and not isinstance(agent, Speaker)
            self.places[odd, seat] = known.setdefault((id(agent), odd * apart), len(known))
            if len(known) > len(self.seated):
                self.seated.append(Seated(agent, alone=False))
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
        if self._notes is not None and not self._replaying and any(map(_has_memory, self.seated)):
            self._notes.keep({self._part: True})

    def reseat(self) -> None:
        """Give each seat a new copy of its agent, which remembers nothing."""
        self.seated = [Seated(seated.agent, alone=False) for seated in self.seated]

    def chances(self, tables: Tables, rows: Array, judged: bool = False) -> Array:
        """Of each action, where one agent is to move at all these tables. Play is `judged` if a
        figure will rest on it."""
        seated = self.seated[self.places[rows[0] & 1, tables.seat[rows[0]]]]
        if not isinstance(seated.agent, Speaker):
            return seated.ask(tables, rows)
        views = tables.views(rows)
        exchanges = seated.agent.answer(views, _keys(tables, rows), self._notes, self._seed, judged)
        for row, table, each in zip(rows.tolist(), tables.state[rows], exchanges, strict=True):
            kept = Said(each.replies, each.defaulted)
            self.said[row, int(table["hands_played"])][int(table["moves"])] = kept
        return np.eye(views.mask.shape[1])[np.array([each.action for each in exchanges])]

    def _draw(self, seated: Seated, tables: Tables, rows: Array, uniforms: Array) -> Array:
        if self._notes is None or isinstance(seated.agent, Speaker):
            return sample_with(self.chances(tables, rows, judged=True), uniforms)
        return np.array(self._noted(self._notes, seated, tables, rows, uniforms))

    def _noted(
        self, notes: Notes, seated: Seated, tables: Tables, rows: Array, uniforms: Array
    ) -> list[int]:
        keys, again = _keys(tables, rows), seated.remembers and not self._replaying
        keys = [f"{self._part}: {key}" for key in keys] if seated.remembers else keys
        new = np.flatnonzero([again or type(notes.get(key)) is not int for key in keys])
        size = len(rows) if again or getattr(seated.agent, "thread_safe", False) else _NOTED_AT_ONCE
        for first in range(0, len(new), size):
            part = new[first : first + size]
            actions = sample_with(self.chances(tables, rows[part]), uniforms[part]).tolist()
            notes.keep({keys[n]: action for n, action in zip(part, actions, strict=True)})
        return [notes.get(key) for key in keys]

    def _is_told(self, seated: Seated) -> bool:
        return _has_memory(seated) and not self._replaying


def _has_memory(seated: Seated) -> bool:
    return seated.remembers and not isinstance(seated.agent, Speaker)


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
