"""One table, with moves by name."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from truc_env.engine import arrays, match
from truc_env.engine.legality import LEGAL, REASONS
from truc_env.engine.state import TABLE, Array
from truc_env.errors import IllegalMove, TrucError, check_int
from truc_env.render.text import describe
from truc_env.rules import Rules, RulesLike
from truc_env.rules.actions import action_count, check_action, parse_move, seat_name
from truc_env.rules.constants import HAND, NONE
from truc_env.system.files import PathLike, append_json
from truc_env.tables.tables import (
    Independent,
    Tables,
    attempt_at,
    episode_code,
    illegal_action,
    legal_actions,
    table_seeds,
)
from truc_env.views import Views
from truc_env.views.hand import Hand
from truc_env.views.seat import seat_view


class Game(Independent):
    """A match, or one hand. `score`, `dealer`, `hands`, `turned` and `caught` set up the first.

    With `record`, each finished hand is added to that file. A copy records nothing.

    >>> game = Game("catalan", dealer=1, hands=[["3o", "Rc", "4b"], ["2e", "2b", "7o"]])
    >>> game.legal_moves()
    ['fold', 'raise', '4b', 'Rc', '3o']
    >>> game.play("truc")
    >>> game.play("fold")
    >>> game.score
    [1, 0]
    """

    def __init__(
        self,
        rules: RulesLike = "catalan",
        episode: str = "match",
        seed: int | None = None,
        *,
        score: Sequence[int] | None = None,
        dealer: int | None = None,
        hands: Sequence[Sequence[str]] | None = None,
        turned: str | None = None,
        caught: Sequence[int] | None = None,
        record: PathLike | None = None,
        **options: Any,
    ) -> None:
        rules = Rules.load(rules, **options)
        tables = Tables(rules, table_seeds(1, seed), episode_code(episode))
        cards = {"hands": hands, "turned": turned}
        tables.set_up(tables.all, {"score": score, "dealer": dealer, **cards, "caught": caught})
        self._sit(tables, record)

    @classmethod
    def _at(cls, tables: Tables, record: PathLike | None) -> Game:
        """The game at a single table that is already dealt."""
        game = cls.__new__(cls)
        game._sit(tables, record)
        return game

    def _sit(self, tables: Tables, record: PathLike | None) -> None:
        self.rules = tables.rules
        self._tables = tables
        self._episode: str | None = "hand" if tables.episode == match.ONE_HAND else "match"
        self._actions = action_count(self.rules)
        self._record = record
        self._status, self._seat = match.GOES_ON, int(tables.seat[0])
        self._chosen: dict[int, int] = {}
        self._last: tuple[bytes, dict[int, int]] | None = None
        if record is not None:
            append_json(record, [])  # find out now if the file cannot be written

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_record": None}

    def __str__(self) -> str:
        return describe(seat_view(self.hand))

    def copy(self) -> Game:
        """An independent game that will be dealt the same cards."""
        return copy.deepcopy(self)

    @property
    def seat(self) -> int | None:
        """The seat to move, or None when the game is over."""
        return None if self.over else self._seat

    @property
    def over(self) -> bool:
        return self._status >= match.ENDED

    @property
    def score(self) -> list[int]:
        """Each side's points so far."""
        table = self._tables.state[0]
        score = [int(table["score"][side]) + int(table["points"][side]) for side in (0, 1)]
        if self.rules.envits and self.rules.declare == "now" and not self.over:
            score[table["envit_winner"]] += int(table["envit_points"])
        return score

    @property
    def winner(self) -> int | None:
        """The side that has won the match, or the hand if only one is played."""
        tables = self._tables
        lead = match.reward(tables.ruleset[0], tables.state[0], tables.episode)
        return None if self._status != match.ENDED or lead == 0 else int(lead < 0)

    @property
    def hand(self) -> Hand:
        """The hand in play, or the last one when the game is over, with all its cards."""
        return Hand(self.rules, self._tables.state[0], self._chosen, self._episode)

    @property
    def last_hand(self) -> Hand | None:
        """The hand that was finished last."""
        if self._last is None:
            return None
        return Hand(
            self.rules, np.frombuffer(self._last[0], TABLE)[0], self._last[1], self._episode
        )

    def _ended(self) -> tuple[Tables, Array, Array]:
        """Just after a hand: its table as it ended, that table's row, and its status."""
        assert self._last is not None
        tables = Tables.of_hands(self.rules, np.frombuffer(self._last[0], TABLE))
        tables.episode = self._tables.episode
        return tables, tables.all, np.array([self._status])

    def view(self, seat: int | None = None) -> Views:
        """What a seat knows, for a policy. By default it is the seat to move."""
        if seat is None and self.over:
            raise TrucError("the game is over, so nobody is to move. Name a seat.")
        seat = check_int("seat", self.seat if seat is None else seat, 0, self.rules.players - 1)
        return self._tables.views(self._tables.all, np.array([seat]))

    def legal_actions(self) -> list[int]:
        return legal_actions(self.rules, self._tables.state, 0)

    def legal_moves(self) -> list[str]:
        return self.hand.legal_moves

    def move_actions(self) -> dict[str, int]:
        """Each legal move's action. Cards of one kind have the same."""
        hand = self.hand
        return {m: parse_move(self.rules, hand.turned_rank, m)[0] for m in hand.legal_moves}

    def play(self, move: str | int) -> None:
        """Make a move: a card, `down:` and a card, a call, `signal:` and a number, or an action."""
        if not isinstance(move, str):
            self._act(check_action(move))
            return
        state = self._tables.state
        action, card = parse_move(self.rules, int(state["turned"][0]), move)
        if not self.over:
            self._check_move(move, action, card)
            if card != NONE:
                self._chosen[int(state["moves"][0])] = card
        self._act(action)

    def _check_move(self, name: str, action: int, card: int) -> None:
        tables = self._tables
        holds = card != NONE and self._holds(self._seat, card)
        reason = arrays.move_refusal(tables.ruleset, tables.state, action, holds)
        if reason != LEGAL:
            attempt = attempt_at(self.rules, action) if card == NONE else f"play {name.strip()}"
            legal = ", ".join(self.legal_moves())
            raise IllegalMove(
                f"{seat_name(self._seat)} cannot {attempt}: {REASONS[reason]}. "
                f"Legal moves: {legal}."
            )

    def _holds(self, seat: int, card: int) -> bool:
        """Whether the seat holds this very card. The kernel knows only kinds."""
        table = self._tables.state[0]
        if len(self._chosen) < table["trick"] * self.rules.players + table["position"]:
            return self.rules.card_name(card) in self.hand.held[seat]  # some were played by kind
        dealt = table["deck"][HAND * seat : HAND * (seat + 1)].tolist()
        return card in dealt and card not in self._chosen.values()

    def _act(self, action: int) -> int:
        """Take an action, and give side 0's reward."""
        tables = self._tables
        known = action if 0 <= action < self._actions else NONE
        status, reward, seat = arrays.try_one(tables.ruleset, tables.state, known, tables.episode)
        if status == NONE:
            raise illegal_action(self.rules, tables.state, 0, action)
        self._status, self._seat = status, seat
        if status != match.GOES_ON:
            self._last = (tables.state.tobytes(), self._chosen)
            finished = None if self._record is None else self.hand.record()
            if status == match.HAND_OVER:
                self._seat, self._chosen = arrays.next_hand(tables.ruleset, tables.state), {}
            if self._record is not None:
                append_json(self._record, [finished])
        return reward
