"""OpenSpiel's observations of a state: the public part, the private parts, or both."""

import json
from typing import Any

import numpy as np
import pyspiel

from truc_env.adapters.openspiel.state import TrucState, view
from truc_env.engine.state import Array
from truc_env.errors import check_int
from truc_env.rules import Rules
from truc_env.rules.constants import NONE
from truc_env.views import Views
from truc_env.views.observation import layout

_PRIVATE_FIELDS = ("hand", "partner", "played", "count", "signals")


class Observer:
    """Every observation has perfect recall, which also serves a caller who needs less.

    The public part alone is the same for all players: seat 0's view without its cards. With all
    players' private parts, their observations stand side by side, from seat 0 on.
    """

    def __init__(self, rules: Rules, public: bool, private: Any) -> None:
        self._rules, self._public, self._private = rules, public, private
        columns = np.arange(layout(rules).size)
        if not public:
            columns = np.concatenate([columns[layout(rules).columns[f]] for f in _PRIVATE_FIELDS])
        self._columns = columns
        self.tensor = np.zeros(len(columns) * len(self._seats(0)), np.float32)
        self.dict = {"observation": self.tensor}

    def _seats(self, player: int) -> list[int]:
        """The seats whose views are shown."""
        player = check_int("player", player, 0, self._rules.players - 1)
        if self._private == pyspiel.PrivateInfoType.ALL_PLAYERS:
            return list(range(self._rules.players))
        if self._private == pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return [player]
        return [0] if self._public else []

    def _view(self, state: TrucState, seat: int) -> Views:
        seen = view(state, seat)
        if self._private == pyspiel.PrivateInfoType.NONE:
            return _public_part(seen)
        return seen if self._public else _private_part(seen)

    def set_from(self, state: TrucState, player: int) -> None:
        seats = self._seats(player)
        if state.table is None or not seats:
            self.tensor[:] = 0
        else:
            parts = [self._view(state, seat).observation[0, self._columns] for seat in seats]
            self.tensor[:] = np.concatenate(parts)

    def string_from(self, state: TrucState, player: int) -> str:
        return "\n".join(self._string(state, seat) for seat in self._seats(player))

    def _string(self, state: TrucState, seat: int) -> str:
        private = self._private != pyspiel.PrivateInfoType.NONE
        if state.table is None:
            return f"seat {seat}, dealing" if private else "dealing"
        seen, fields = self._view(state, seat), {}
        record = seen.records[0]
        if private:
            fields["seat"] = seat
            fields |= {name: getattr(seen, name)[0].tolist() for name in ("hand", "partner")}
            if self._rules.signals:
                fields["signals"] = seen.signals[0].tolist()
        if self._public:
            moves = [move for move in seen.moves[0, :, 1].tolist() if move != NONE]
            said = {"said": seen.said[0].tolist()} if self._rules.envits else {}
            return json.dumps({**fields, "turned": int(record["turned"]), "moves": moves, **said})
        return json.dumps({**fields, "face_down": seen.played[0].tolist()})


def _public_part(views: Views) -> Views:
    records: Array = views.records.copy()
    records["hand"] = records["partner"] = records["against_best"] = NONE
    records["count"] = records["signals"] = NONE
    records["played"][records["face_down"] == 1] = NONE
    return Views(views.rules, records)


def _private_part(views: Views) -> Views:
    """Its `_PRIVATE_FIELDS` hold the cards in hand, and those that were played face down."""
    records: Array = views.records.copy()
    records["played"][records["face_down"] == 0] = NONE
    return Views(views.rules, records)
