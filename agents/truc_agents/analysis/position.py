"""A position as a person types it: one seat's cards, the score, and the moves so far."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from truc_agents.analysis.replaying import Moves
from truc_agents.solver.public import opening
from truc_env.engine import arrays, envit
from truc_env.engine.legality import LEGAL, REASONS
from truc_env.engine.moves import advance, sees_partner
from truc_env.engine.state import ANSWER_ENVIT, MAX_MOVES, Array, Table, ruleset
from truc_env.errors import TrucError, check_int, check_list, quoted
from truc_env.rules import Rules
from truc_env.rules.actions import (
    CALL_WORDS,
    DOWN,
    action_count,
    actions_of,
    parse_call,
    parse_move,
)
from truc_env.rules.cards import rank_letter
from truc_env.rules.constants import ACCEPT, FIRST_CARD, HAND, NONE
from truc_env.rules.kinds import card_kinds, kind_count
from truc_env.tables.tables import check_score
from truc_env.views.counts import count_odds

Typed = str | Sequence[str]


class Card(NamedTuple):
    name: str
    kind: int
    has_suit: bool


class _Move(NamedTuple):
    text: str
    action: int
    card: Card | None  # None for a call, and for a face-down card that is not named
    down: bool = False
    gesture: bool = False


@dataclass(frozen=True)
class Position:
    """`own` has the asker's moves so far, and last the table as it stands, with no action. Seats
    count from the leader, and only the cards that the asker knows are on those tables."""

    seat: int
    held: list[Card]
    own: Moves


def position_of(
    rules: Rules,
    hand: Typed,
    moves: Typed,
    score: Sequence[int],
    seat: int | None,
    turned: str | None,
    partner: Typed | None,
    said: Typed | None = None,
) -> Position:
    """`score` is the asker's side's, then the other's. The asker is the seat that is to move."""
    score = check_score(rules, score)
    seat = None if seat is None else check_int("position", seat, 0, rules.players - 1)
    reader = _Reader(rules, turned)
    made = [reader.move(word) for word in _words("moves", moves)]
    spoken = [] if said is None else _words("said", said)
    tables = _play(
        rules, score, reader.turned_rank, made, seat, heard_from(rules, spoken) if spoken else None
    )
    seat = int(tables["seat"][-1])
    for move, mover in zip(made, tables["seat"].tolist(), strict=False):
        if move.gesture:
            tables["caught"][:, mover] = _was_caught(rules, move, mover, seat)

    known = {seat: reader.cards("hand", hand)}
    if sees_partner(ruleset(rules)[0], tables[0], seat & 1) != (partner is not None):
        if partner is None:
            raise TrucError("here you see your partner's cards, so name them too, as partner.")
        raise TrucError("partner is given, but here you do not see a partner's cards.")
    if partner is not None:
        known |= _shared_out(rules, reader.cards("partner", partner), seat, tables[-1])

    seen, held = list(reader.turned), {}
    for holder in range(rules.players):
        own = [move for move, at in zip(made, tables["seat"], strict=False) if at == holder]
        played = _played(own, holder in known, holder)
        seen += played
        if holder in known:
            held[holder] = _still_held(known[holder], played, "your" if holder == seat else "its")
            seen += held[holder]
            for table in tables:
                laid = int(((table["played"] != NONE) | (table["face_down"] != 0))[:, holder].sum())
                kinds = sorted(card.kind for card in held[holder] + played[laid:])
                table["held"][holder, : len(kinds)] = kinds
    reader.check_deck(seen)
    _check_said(rules, tables[-1], spoken, held)
    steps = Moves(np.zeros(len(tables), int), tables, np.array([*(m.action for m in made), NONE]))
    return Position(seat, held[seat], steps.only(tables["seat"] == seat))


def _shared_out(rules: Rules, cards: list[Card], seat: int, table: Table) -> dict[int, list[Card]]:
    """With two partners, the next one's cards come first."""
    first, last = (seat + 2) % rules.players, (seat - 2) % rules.players
    if first == last:
        return {first: cards}
    played = int(((table["played"] != NONE) | (table["face_down"] != 0))[:, first].sum())
    cut = HAND if len(cards) == 2 * HAND else HAND - played
    return {first: cards[:cut], last: cards[cut:]}


def _was_caught(rules: Rules, move: _Move, mover: int, seat: int) -> bool:
    seen, rival = move.action < action_count(rules), bool((mover ^ seat) & 1)
    if not seen and (not rival or rules.catch == 1):
        raise TrucError(f"you see the gesture of position {mover}, so name it, as in signal:0.")
    if seen and rival and not rules.catch:
        raise TrucError(f"you cannot see the gesture of position {mover}: write signal.")
    return seen


def heard_from(rules: Rules, spoken: list[str]) -> Array:
    """Each seat's count, if it said one. Who speaks next follows from what was said before."""
    table = opening(rules, (0, 0))[0]
    for turn, word in enumerate(spoken[: rules.players]):
        speaker = table["speakers"][turn] if turn else 0
        if word.lower() != "good" or not turn:
            count = int(word) if word.isdecimal() else word
            table["heard"][speaker] = check_int("a count that is said", count, 0, envit.MAX_COUNT)
            if not count_odds(rules)[table["heard"][speaker]]:
                raise TrucError(f"no hand of {rules.name} has a count of {count}.")
        envit.declare(ruleset(rules)[0], table)
    return table["heard"]


def _check_said(rules: Rules, table: Table, spoken: list[str], known: Iterable[int]) -> None:
    speakers = [seat for seat in table["speakers"].tolist() if rules.envits and seat != NONE]
    words = [
        "good" if table["said"][seat] == NONE else str(table["said"][seat]) for seat in speakers
    ]
    if spoken and not words:
        raise TrucError("said is given, but no count has been declared.")
    if words != [word.lower() for word in spoken]:
        raise TrucError(
            f"the declaring cannot go {', '.join(spoken)}. The leader says its count, and then the "
            "side that is behind says a better one, or good, until it has nobody left."
        )
    for seat in known if words else ():
        again, count = np.array([table])[0], envit.count_of(ruleset(rules)[0], table, seat)
        again["heard"][seat] = count
        envit.declare(ruleset(rules)[0], again)
        if (again["said"] != table["said"]).any():
            raise TrucError(
                f"position {seat} has a count of {count}, which does not fit what was said."
            )


def _words(what: str, typed: Any) -> list[str]:
    """
    >>> _words("moves", " 4B;truc, down 3o  down,call")
    ['4B', 'truc', 'down:3o', 'down', 'call']
    """
    if not isinstance(typed, str):
        typed = ",".join(map(str, check_list(what, typed)))
    for call in CALL_WORDS:  # as in "vale cuatro"
        typed = re.sub(rf"(?i)\b{call.replace('-', ' +')}\b", call, typed) if "-" in call else typed
    words = re.findall(r"[^\s,;]+", re.sub(r"(?i)down[ :]+(?=\S{1,3}([\s,;]|$))", DOWN, typed))
    if len(words) > MAX_MOVES:
        raise TrucError(f"{what} has {len(words):,} entries, and no hand has so many.")
    return words


class _Reader:
    """Reads cards and moves. A rank will do for a card, wherever its suit cannot matter."""

    def __init__(self, rules: Rules, turned: str | None) -> None:
        if (turned is None) == (rules.trumps == "turned"):
            if turned is None:
                raise TrucError(f"{rules.name} turns a card for trumps, so name it, as turned.")
            raise TrucError(f"turned is given, but no card is turned in {rules.name}.")
        self._rules, self._kinds, self.turned_rank = rules, card_kinds(rules), NONE
        self.turned: list[Card] = []
        if turned is not None:
            self.turned_rank = self._meant(turned)[0] // len(rules.suits)
            self._kinds = card_kinds(rules, self.turned_rank)
            self.turned = [self.card(turned)]

    def _meant(self, text: str) -> list[int]:
        rank, suits = rank_letter(str(text).strip()), len(self._rules.suits)
        if len(rank) == 1 and rank in self._rules.ranks:
            return [self._rules.ranks.index(rank) * suits + suit for suit in range(suits)]
        return [self._rules.card(text)]

    def card(self, text: str) -> Card:
        first, *others = self._meant(text)
        name = self._rules.card_name(first)
        if any(self._kinds[other] != self._kinds[first] for other in others):
            raise TrucError(f"here the suit of a {name[0]} matters, so write it, as in {name}.")
        return Card(name[0] if others else name, self._kinds[first], not others)

    def cards(self, what: str, typed: Typed) -> list[Card]:
        words = _words(what, typed)
        if len(words) == 1 and len(words[0]) in (HAND, 2 * HAND) and words[0][:2] != "10":
            words = re.findall("." * (len(words[0]) // HAND), words[0])  # as in 3o7c4b, or 374
        return [self.card(word) for word in words]

    def move(self, text: str) -> _Move:
        word = text.lower().rstrip("!")
        if word.rstrip(":?") == "signal" and self._rules.signals:
            return _Move(text, action_count(self._rules), None, gesture=True)
        if (call := parse_call(self._rules, word)) is not None:
            return _Move(text, call, None, gesture=call in actions_of(self._rules).signals)
        down, name = word.startswith("down"), word.removeprefix("down").lstrip(":")
        if down and not name.strip("?"):
            return _Move(text, action_count(self._rules), None, down)
        if len(name) > HAND:
            parse_move(self._rules, self.turned_rank, text)  # which says what a move is
        card = self.card(name)
        return _Move(text, FIRST_CARD + down * kind_count(self._rules) + card.kind, card, down)

    def check_deck(self, seen: list[Card]) -> None:
        for name, count in Counter(card.name for card in seen if card.has_suit).items():
            if count > 1:
                raise TrucError(f"{name} is there twice, and the deck has only one.")
        for kind, count in Counter(card.kind for card in seen).items():
            if count > self._kinds.count(kind):
                rank = next(card.name[0] for card in seen if card.kind == kind)
                raise TrucError(f"there are {count} cards of rank {rank}, more than in the deck.")


def _play(
    rules: Rules,
    score: tuple[int, int],
    turned: int,
    moves: list[_Move],
    seat: int | None,
    heard: Array | None,
) -> Array:
    """The public table before each move, and after the last.

    Who moves first can depend on the score, and so on the asker's side. So both are tried.
    """
    faults = []
    for side in (0, 1) if seat is None else (seat & 1,):
        table = opening(rules, (score[side], score[1 - side]))[:1]
        table["turned"], tables = turned, []
        table["heard"] = NONE if heard is None else heard
        try:
            for number, move in enumerate(moves, 1):
                tables.append(table.copy())
                _make(rules, table, number, move)
        except TrucError as error:
            faults.append(str(error))
            continue
        mover = int(table["seat"][0])
        if mover == NONE:
            faults.append("after these moves the hand is over, so there is no move to ask about.")
        elif mover & 1 != side or seat not in (None, mover):
            faults.append(f"after these moves it is the turn of position {mover}, not yours.")
        else:
            return np.concatenate([*tables, table])
    raise TrucError(faults[0])


def _make(rules: Rules, table: Array, number: int, move: _Move) -> None:
    public = action_count(rules) if move.down else move.action
    public = actions_of(rules).signals[0] if move.gesture else public
    reason = arrays.move_refusal(ruleset(rules), table, public, True)
    if reason != LEGAL:
        raise TrucError(f"move {number}, {quoted(move.text)}, cannot be made: {REASONS[reason]}.")
    declares = (
        table["asked"][0] == ANSWER_ENVIT and move.action == ACCEPT and rules.declare == "now"
    )
    if declares and table["heard"][0, 0] == NONE:
        raise TrucError("the envit is accepted, so give what was declared, as said: 27,good.")
    advance(ruleset(rules)[0], table[0], move.action)


def _played(moves: list[_Move], known: bool, seat: int) -> list[Card]:
    """The cards that the asker has seen a seat play."""
    for move in moves:
        if move.down and known != (move.card is not None):
            if known:
                raise TrucError(f"you know what position {seat} played face down: write down:CARD.")
            raise TrucError(f"you cannot see what position {seat} played face down: write down.")
    return [move.card for move in moves if move.card is not None]


def _still_held(given: list[Card], played: list[Card], whose: str) -> list[Card]:
    """`given` are the cards that were dealt, or else those that are left."""
    owner, held = "you" if whose == "your" else "your partner", list(given)
    if len(given) not in (HAND, HAND - len(played)):
        left = f", or the {HAND - len(played)} that are left" if played else ""
        raise TrucError(f"name the {HAND} cards dealt to {owner}{left}, not {len(given)}.")
    for card in played if len(given) == HAND else ():
        alike = [c for c in held if c.kind == card.kind and not (c.has_suit and card.has_suit)]
        if card not in held and not alike:
            raise TrucError(
                f"in these moves {owner} played {card.name}, which is not in {whose} hand."
            )
        held.remove(card if card in held else alike[0])
    return sorted(held, key=lambda card: card.kind)
