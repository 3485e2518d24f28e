"""A position as a person types it: one seat's cards, the score, and the moves so far."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from truc_agents.analysis.replaying import Moves
from truc_agents.solver.public import opening
from truc_env.engine import arrays
from truc_env.engine.legality import FACE_DOWN, FACE_UP, LEGAL, REASONS
from truc_env.engine.moves import advance, sees_partner
from truc_env.engine.state import MAX_MOVES, Array, ruleset
from truc_env.errors import TrucError, check_int, check_list, quoted
from truc_env.rules import Rules
from truc_env.rules.actions import CALL_WORDS, DOWN, parse_move
from truc_env.rules.cards import rank_letter
from truc_env.rules.constants import FIRST_CARD, HAND, NONE
from truc_env.rules.kinds import action_count, card_kinds, kind_count
from truc_env.tables.tables import check_score

Typed = str | Sequence[str]


class Card(NamedTuple):
    name: str
    kind: int
    has_suit: bool


class _Move(NamedTuple):
    text: str
    action: int
    card: Card | None  # None for a call, and for a face-down card that is not named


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
) -> Position:
    """`score` is the asker's side's, then the other's. The asker is the seat that is to move."""
    score = check_score(rules, score)
    seat = None if seat is None else check_int("position", seat, 0, rules.players - 1)
    reader = _Reader(rules, turned)
    made = [reader.move(word) for word in _words("moves", moves)]
    tables = _play(rules, score, reader.turned_rank, made, seat)
    seat = int(tables["seat"][-1])

    known = {seat: reader.cards("hand", hand)}
    if sees_partner(ruleset(rules)[0], tables[0], seat & 1) != (partner is not None):
        if partner is None:
            raise TrucError("here you see your partner's cards, so name them too, as partner.")
        raise TrucError("partner is given, but here you do not see a partner's cards.")
    if partner is not None:
        known[seat ^ 2] = reader.cards("partner", partner)

    seen, held = list(reader.turned), {}
    for holder in range(rules.players):
        own = [move for move, at in zip(made, tables["seat"], strict=False) if at == holder]
        played = _played(rules, own, holder in known, holder)
        seen += played
        if holder in known:
            held[holder] = _still_held(known[holder], played, "your" if holder == seat else "its")
            seen += held[holder]
            for table in tables:
                laid = int(((table["played"] != NONE) | (table["face_down"] != 0))[:, holder].sum())
                kinds = sorted(card.kind for card in held[holder] + played[laid:])
                table["held"][holder, : len(kinds)] = kinds
    reader.check_deck(seen)
    steps = Moves(np.zeros(len(tables), int), tables, np.array([*(m.action for m in made), NONE]))
    return Position(seat, held[seat], steps.only(tables["seat"] == seat))


def _words(what: str, typed: Any) -> list[str]:
    """
    >>> _words("moves", " 4B;truc, down 3o  down,call")
    ['4B', 'truc', 'down:3o', 'down', 'call']
    """
    if not isinstance(typed, str):
        typed = ",".join(map(str, check_list(what, typed)))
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
        if word in CALL_WORDS:
            return _Move(text, CALL_WORDS[word], None)
        down, name = word.startswith("down"), word.removeprefix("down").lstrip(":")
        if down and not name.strip("?"):
            return _Move(text, action_count(self._rules), None)
        if len(name) > HAND:
            parse_move(self._rules, self.turned_rank, text)  # which says what a move is
        card = self.card(name)
        return _Move(text, FIRST_CARD + down * kind_count(self._rules) + card.kind, card)

    def check_deck(self, seen: list[Card]) -> None:
        for name, count in Counter(card.name for card in seen if card.has_suit).items():
            if count > 1:
                raise TrucError(f"{name} is there twice, and the deck has only one.")
        for kind, count in Counter(card.kind for card in seen).items():
            if count > self._kinds.count(kind):
                rank = next(card.name[0] for card in seen if card.kind == kind)
                raise TrucError(f"there are {count} cards of rank {rank}, more than in the deck.")


def _play(
    rules: Rules, score: tuple[int, int], turned: int, moves: list[_Move], seat: int | None
) -> Array:
    """The public table before each move, and after the last.

    Who moves first can depend on the score, and so on the asker's side. So both are tried.
    """
    faults = []
    for side in (0, 1) if seat is None else (seat & 1,):
        table = opening(rules, (score[side], score[1 - side]))[:1]
        table["turned"], tables = turned, []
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
    down = move.action >= FIRST_CARD + kind_count(rules)
    public = FACE_DOWN if down else min(move.action, FACE_UP)
    reason = arrays.move_refusal(ruleset(rules), table, public, True)
    if reason != LEGAL:
        raise TrucError(f"move {number}, {quoted(move.text)}, cannot be made: {REASONS[reason]}.")
    advance(ruleset(rules)[0], table[0], move.action)


def _played(rules: Rules, moves: list[_Move], known: bool, seat: int) -> list[Card]:
    """The cards that the asker has seen a seat play."""
    for move in moves:
        if move.action >= FIRST_CARD + kind_count(rules) and known != (move.card is not None):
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
