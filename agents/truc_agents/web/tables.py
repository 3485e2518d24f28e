"""Matches against agents. Each is kept as its seed and its moves, and so outlasts the server."""

import json
import re
import secrets
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.analysis.lineup import DuplicateLineup
from truc_agents.policies.loading import default_opponent
from truc_agents.web.errors import Conflict, NotFound
from truc_agents.web.frames import frame
from truc_agents.web.jobs import Job
from truc_agents.web.moves import described
from truc_agents.web.roster import Roster
from truc_agents.work.folders import Damaged
from truc_env import records
from truc_env.agents.policy import ask, sample
from truc_env.errors import TrucError, check_choice, check_version, seed_sequence
from truc_env.render.replies import with_replies
from truc_env.render.text import SEAT_NAMES
from truc_env.rules import Rules
from truc_env.rules.options import from_table
from truc_env.system.files import append_json, os_errors, write_atomically
from truc_env.tables.game import Game

VERSION = 1
USER = 0
_IN_MEMORY = 500


class Table:
    """`frames` has what the user saw after each move and deal. Its length is the table's version.

    Only its one `job` changes it, and a request starts that only when the last has finished.
    """

    def __init__(self, path: Path, stored: dict[str, Any], roster: Roster) -> None:
        self._path, self._stored, self._roster = path, stored, roster
        self.records, self.rules = path.with_suffix(".jsonl"), from_table(stored["rules"])
        self.names = [name.capitalize() for name in SEAT_NAMES[self.rules.players]]
        self.frames: list[dict[str, Any]] = []
        self.hands: list[dict[str, Any]] = []
        self.job = Job(self._restore)

    def _restore(self) -> None:
        stored, rules = self._stored, self.rules
        opponent, partner = (self._roster.agent(stored[n], rules) for n in ("opponent", "partner"))
        self._adviser = self._roster.agent(default_opponent(rules), rules)
        self._lineup = DuplicateLineup([self._adviser, *[opponent, partner] * 3][: rules.players])
        self._game, self.hands = Game(rules, seed=stored["seed"]), []
        self.frames = [frame(self._game.hand, USER, self.names)]
        for move in stored["moves"]:
            self._make(move)
        self._written = sum(1 for _ in records.lines(self.records)) if self.records.exists() else 0
        self._let_agents_move()

    def _make(self, move: str | int) -> str:
        game = self._game
        game.play(move)
        hand = game.hand
        ended = game.last_hand if game.over or not hand.moves else None
        self.frames.append(frame(ended or hand, USER, self.names))
        if ended is not None:
            self._lineup.tell(*game._ended())
            self.hands.append(with_replies(ended.record(), self._lineup.said[0, len(self.hands)]))
            if not game.over:
                self.frames.append(frame(hand, USER, self.names))
        return (ended or hand).moves[-1][1]

    def _let_agents_move(self) -> None:
        moves, tables = self._stored["moves"], self._game._tables
        try:
            while self._game.seat not in (None, USER) and not self.resigned:
                rng = np.random.default_rng(seed_sequence(self._stored["seed"], 1, len(moves)))
                moves.append(
                    self._make(int(sample(self._lineup.chances(tables, tables.all), rng)[0]))
                )
        finally:
            self._save()
        self._offered = []
        if self._game.seat == USER:
            hints = ask(self._adviser, self._game.view())[0].tolist()
            self._offered = [
                described(self.rules, tables.state[0], move) | {"hint": hints[action]}
                for move, action in self._game.move_actions().items()
            ]

    def _save(self) -> None:
        write_atomically(self._path, json.dumps(self._stored).encode())
        if new := self.hands[self._written :]:
            append_json(self.records, new)
            self._written = len(self.hands)

    @property
    def ready(self) -> bool:
        return self.job.future.done() and self.job.future.exception() is None

    @property
    def resigned(self) -> bool:
        return self._stored["resigned"]

    @property
    def over(self) -> bool:
        return self._game.over or self.resigned

    def _check_playing(self) -> None:
        if self.over:
            raise Conflict("this match is over.")

    def play(self, move: str, version: int) -> None:
        """`version` is that of the table which the user saw, so no move is played twice."""
        self._check_playing()
        if version != len(self.frames):
            raise Conflict("the table has moved on since you saw it.")
        if move not in (legal := self.frames[-1]["legal_moves"]):
            raise TrucError(f"that is not a legal move. Choose from: {', '.join(legal)}.")

        def work() -> None:
            self._stored["moves"].append(self._make(move))
            self._let_agents_move()

        self.job = Job(work)

    def resign(self) -> None:
        self._check_playing()
        self._stored["resigned"] = True
        self.job = Job(self._save)

    def state(self, since: int) -> dict[str, Any]:
        """Of a table that is ready. With `since` 0 it has the last frame, and all earlier lines."""
        stored = self._stored
        state = {
            "version": len(self.frames),
            "frames": self.frames[since or -1 :],
            "moves": [] if self.over else self._offered,
            "hands": len(self.hands),
            "over": self.over,
            "resigned": self.resigned,
            "winner": 1 if self.resigned else self._game.winner,
        }
        if since:
            return state
        return state | {
            "opponent": stored["opponent"],
            "adviser": default_opponent(self.rules),
            "log": [{"lines": each["lines"], "phase": each["phase"]} for each in self.frames[:-1]],
            "names": self.names,
            "game": self._roster.describe(self.rules),
        }


class Tables:
    """A folder has `ID.json` for each match, and its hands in `ID.jsonl`."""

    def __init__(self, folder: Path, roster: Roster) -> None:
        self._folder, self._roster = folder, roster
        self._open: OrderedDict[str, Table] = OrderedDict()

    def new(self, rules: Rules, opponent: str, partner: str) -> str:
        for agent in opponent, partner:
            check_choice(f"agent for {rules.name}", agent, self._roster.names(rules))
        name, seated = secrets.token_hex(12), {"opponent": opponent, "partner": partner}
        stored = {"version": VERSION, "rules": rules.options(), **seated}
        stored |= {"seed": secrets.randbits(63), "moves": [], "resigned": False}
        write_atomically(self._folder / f"{name}.json", json.dumps(stored).encode())
        return name

    def __getitem__(self, name: str) -> Table:
        if name not in self._open:
            idle = [each for each, table in self._open.items() if table.job.future.done()]
            for old in idle[:-_IN_MEMORY]:
                del self._open[old]
            self._open[name] = self._read(name)
        self._open.move_to_end(name)
        return self._open[name]

    def forget(self, name: str) -> None:
        """After a failure. The next request takes the table up from its file."""
        self._open.pop(name, None)

    def _read(self, name: str) -> Table:
        path = self._folder / f"{name}.json"
        if not re.fullmatch("[0-9a-f]{24}", name) or not path.exists():
            raise NotFound("there is no such table.")
        with os_errors("read", path):
            text = path.read_bytes()
        try:
            stored = json.loads(text)
            check_version("table", stored["version"], VERSION)
            return Table(path, stored, self._roster)
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            raise Damaged(
                "the file of this table is damaged. Its finished hands are kept."
            ) from None
