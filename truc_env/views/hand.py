"""One hand with its real cards, as people read it: for records and seat views."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from truc_env.engine import envit, moves
from truc_env.engine.legality import FACE_DOWN, FACE_UP, move_of, table_allows
from truc_env.engine.state import ANSWER_BRINK, ANSWER_RAISE, TIE, Table, ruleset
from truc_env.rules import Rules
from truc_env.rules.actions import CALLS, actions_of, call_names, card_action, card_move
from truc_env.rules.constants import ACCEPT, HAND, NONE
from truc_env.rules.ladder import ENVITS, call_number

RECORD_VERSION = 1


@dataclass(frozen=True)
class Laid:
    """A card on the table."""

    seat: int
    card: str
    face_down: bool


class Envit(TypedDict):
    """A side bet that has been opened. All of it is public."""

    offers: list[int]  # what it would pay after each call
    cost: int  # of a refusal
    accepted: bool | None  # None while it waits
    said: list[list[int | None]]  # [seat, count] in order, with None for "good"
    winner: int | None  # a side, once it is known
    points: int


class Hand:
    """A snapshot of a hand, finished or not. It holds every card: never give it to a policy.

    The kernel plays kinds. Of several cards of one kind, the first that was dealt is played,
    unless `chosen` names another for that move's index. `episode` is "match" or "hand", where it
    is known what the hand is played for.
    """

    def __init__(
        self,
        rules: Rules,
        table: Table,
        chosen: Mapping[int, int] | None = None,
        episode: str | None = None,
    ) -> None:
        self.rules, self.episode = rules, episode
        self.score: list[int] = table["score"].tolist()  # before the hand
        self.points: list[int] = table["points"].tolist()
        self.dealer = int(table["dealer"])
        self.seat = None if table["seat"] == NONE else int(table["seat"])
        self.stake = rules.stakes[table["level"]]
        # The stake that the seat to move is asked to accept.
        self.offer: int | None = None
        self.folded = bool(table["folded"])
        if table["asked"] in (ANSWER_RAISE, ANSWER_BRINK):
            self.offer = rules.stakes[table["offered"]]
        self.winners = [None if w == TIE else w for w in table["tricks"].tolist() if w != NONE]
        self.open_sides = [moves.sees_partner(ruleset(rules)[0], table, side) for side in (0, 1)]
        deck = table["deck"].tolist()
        dealt = [deck[HAND * seat : HAND * (seat + 1)] for seat in range(rules.players)]
        self.turned_rank = int(table["turned"])
        turned = deck[HAND * rules.players]
        self.turned = None if self.turned_rank == NONE else rules.card_name(turned)
        self.dealt = [[rules.card_name(card) for card in cards] for cards in dealt]
        self.moves: list[tuple[int, str]] = []
        self.tricks: list[list[Laid]] = []
        self._follow(table, dealt, chosen or {})
        self.held = [
            [rules.card_name(card) for card in sorted(cards, key=self._action)] for cards in dealt
        ]
        seats = range(rules.players)
        self.caught = [seat for seat in seats if rules.signals and table["caught"][seat]]
        self.counts = [envit.count_of(ruleset(rules)[0], table, s) for s in seats if rules.envits]
        self.envit = self._envit(table) if rules.envits and table["envit_seat"] != NONE else None
        self.legal_moves = [] if self.seat is None else self._legal_moves(table, self.seat)

    def _legal_moves(self, table: Table, seat: int) -> list[str]:
        compiled = ruleset(self.rules)[0]
        names = [name for call, name in enumerate(CALLS) if table_allows(compiled, table, call)]
        for move in (FACE_UP, FACE_DOWN):
            if table_allows(compiled, table, move):
                names += [card_move(card, move == FACE_DOWN) for card in self.held[seat]]
        for action in actions_of(self.rules).side:
            if table_allows(compiled, table, move_of(compiled, action)):
                names.append(call_names(self.rules)[action])
        return names

    def _envit(self, table: Table) -> Envit:
        earlier, offers = np.array([table]), []
        earlier["envit_calls"] = 0
        for call in (call_number(self.rules, move) for _, move in self.moves if move in ENVITS):
            earlier["envit_calls"][0, call] += 1
            offers.append(envit.offer(ruleset(self.rules)[0], earlier[0]))
        result, winner, said = (
            int(table["envit_result"]),
            int(table["envit_winner"]),
            table["said"].tolist(),
        )
        speakers = (seat for seat in table["speakers"].tolist() if seat != NONE)
        return {
            "offers": offers,
            "cost": envit.cost(ruleset(self.rules)[0], table),
            "accepted": None if result == NONE else result == ACCEPT,
            "said": [[seat, None if said[seat] == NONE else said[seat]] for seat in speakers],
            "winner": None if winner == NONE else winner,
            "points": int(table["envit_points"]),
        }

    def _action(self, card: int, face_down: bool = False) -> int:
        return card_action(self.rules, self.turned_rank, card, face_down)

    def _follow(self, table: Table, held: list[list[int]], chosen: Mapping[int, int]) -> None:
        """Name each move, and take the played cards out of `held`."""
        for index, (seat, action) in enumerate(table["log"][: table["moves"]].tolist()):
            if (call := call_names(self.rules).get(action)) is not None:
                self.moves.append((seat, call))
                continue
            down = action in actions_of(self.rules).face_down
            fitting = next(card for card in held[seat] if self._action(card, down) == action)
            card = chosen.get(index, fitting)
            held[seat].remove(card)
            if not self.tricks or len(self.tricks[-1]) == self.rules.players:
                self.tricks.append([])
            self.tricks[-1].append(Laid(seat, self.rules.card_name(card), down))
            self.moves.append((seat, card_move(self.rules.card_name(card), down)))

    def shows(self, viewer: int | None, seat: int) -> bool:
        """Whether `viewer` knows the held and face-down cards of `seat`. None sees all."""
        if viewer is None or viewer == seat:
            return True
        return (viewer ^ seat) & 1 == 0 and self.open_sides[seat & 1]

    def shows_gesture(self, viewer: int | None, seat: int) -> bool:
        return viewer is None or (viewer ^ seat) & 1 == 0 or seat in self.caught

    def record(self) -> dict[str, Any]:
        """The hand in the format of a line of records."""
        base, options = self.rules.nearest_preset()
        return {
            "version": RECORD_VERSION,
            "rules": base,
            "options": options,
            **({} if self.episode is None else {"episode": self.episode}),
            "score": self.score,
            "dealer": self.dealer,
            "turned": self.turned,
            "hands": self.dealt,
            "moves": [list(move) for move in self.moves],
            "points": self.points,
            **({"caught": self.caught} if self.rules.signals else {}),
        }
