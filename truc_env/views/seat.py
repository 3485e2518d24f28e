"""What one seat has seen of a hand, with real cards, as plain data that JSON can hold.

Text and pictures are drawn from this alone. They hide nothing, since it holds no card that the
seat has not seen: such a card is None. Seats and sides have their real numbers.
"""

import copy
from typing import Any, TypedDict

from truc_env.errors import check_int
from truc_env.rules import customs
from truc_env.rules.actions import CALLS, DOWN, SIGNAL, card_action
from truc_env.rules.kinds import cards_only, kind_names, trump_count
from truc_env.rules.ladder import ENVITS
from truc_env.views.hand import Envit, Hand


class Event(TypedDict):
    seat: int
    move: str  # "card", "signal", "fold", "accept", "raise", or a call of the envit
    card: str | None
    face_down: bool
    raised_to: int | None  # by a raise, or by a call of the envit
    envit: bool  # it is a call of the envit, or answers one
    signal: int | None  # the gesture, if it was seen
    word: str | None  # a call or an answer in the game's own words, or a gesture's usual face


class Trick(TypedDict):
    cards: list[Event]
    finished: bool
    taker: int | None  # the seat that won it; None if it is tied or not finished


class Outcome(TypedDict):
    winner: int | None  # the side that scores the stake; None if neither does
    points: int  # without the envit's
    folded: bool
    score: list[int]  # by side, after the hand


class SeatView(TypedDict):
    rules: dict[str, Any]  # every option
    seat: int | None  # the viewer; None sees all the cards
    dealer: int
    score: list[int]  # by side, before the hand
    turned: str | None
    trumps: list[str]  # weak to strong
    hands: list[list[str | None]]  # the cards that each seat still holds, weak to strong
    events: list[Event]
    tricks: list[Trick]
    stake: int
    offer: int | None  # the stake that the seat to move is asked to accept
    envit: Envit | None  # once it is opened
    counts: list[int | None]  # of the hands that the viewer knows; empty with no envit
    caught: list[int]  # the seats whose gestures the viewer knows to have been caught
    to_move: int | None
    legal_moves: list[str]  # as `Game.play` takes them; empty when it is not the viewer's move
    outcome: Outcome | None


def seat_view(hand: Hand, seat: int | None = None) -> SeatView:
    """The hand as a seat has seen it, or with no seat, with all its cards."""
    rules = hand.rules
    seat = None if seat is None else check_int("seat", seat, 0, rules.players - 1)
    kinds, events = kind_names(rules, hand.turned_rank), _events(hand, seat)
    return {
        "rules": rules.options(),
        "seat": seat,
        "dealer": hand.dealer,
        "score": list(hand.score),
        "turned": hand.turned,
        "trumps": kinds[len(kinds) - trump_count(rules) :],
        "hands": [
            [card if hand.shows(seat, holder) else None for card in cards]
            for holder, cards in enumerate(hand.held)
        ],
        "events": events,
        "tricks": _tricks(hand, events),
        "stake": hand.stake,
        "offer": hand.offer,
        "envit": copy.deepcopy(hand.envit),
        "counts": [n if hand.shows(seat, holder) else None for holder, n in enumerate(hand.counts)],
        "caught": [
            event["seat"]
            for event in events
            if event["move"] == "signal"
            and event["seat"] in hand.caught
            and (seat is None or (seat ^ event["seat"]) & 1)
        ],
        "to_move": hand.seat,
        "legal_moves": list(hand.legal_moves) if seat in (None, hand.seat) else [],
        "outcome": _outcome(hand) if hand.seat is None else None,
    }


def _events(hand: Hand, viewer: int | None) -> list[Event]:
    rules, events, raises = hand.rules, list[Event](), 0
    offers, waiting = iter(hand.envit["offers"] if hand.envit else ()), False
    for seat, move in hand.moves:
        event: Event = {
            "seat": seat,
            "move": move,
            "card": None,
            "face_down": move.startswith(DOWN),
            "raised_to": None,
            "envit": waiting or move in ENVITS,
            "signal": None,
            "word": None,
        }
        if move.startswith(SIGNAL):
            event["move"] = "signal"
            if hand.shows_gesture(viewer, seat):
                gesture = event["signal"] = int(move.removeprefix(SIGNAL))
                event["word"] = customs.code(rules)[gesture].face
        elif move in CALLS or move in ENVITS:
            event["word"], waiting = customs.word(rules, move, raises), move in ENVITS
            if move == "fold" and not (event["envit"] or _raise_waits(events)):
                event["word"] = move  # it answers nothing
            raises += move == "raise"
            if move not in ("fold", "accept"):
                event["raised_to"] = next(offers) if waiting else rules.stakes[raises]
        else:
            event["move"] = "card"
            if not event["face_down"] or hand.shows(viewer, seat):
                event["card"] = move.removeprefix(DOWN)
        events.append(event)
    return events


def _raise_waits(events: list[Event]) -> bool:
    return [event["move"] for event in events if not event["envit"]][-1:] == ["raise"]


def _tricks(hand: Hand, events: list[Event]) -> list[Trick]:
    rules, laid = hand.rules, [event for event in events if event["move"] == "card"]

    def strength(event: Event) -> int:
        if event["face_down"]:
            return 0
        return card_action(cards_only(rules), hand.turned_rank, rules.card(event["card"]), False)

    tricks: list[Trick] = []
    for number, first in enumerate(range(0, len(laid), rules.players)):
        cards, finished = laid[first : first + rules.players], number < len(hand.winners)
        won = finished and hand.winners[number] is not None
        taker = max(cards, key=strength)["seat"] if won else None
        tricks.append({"cards": cards, "finished": finished, "taker": taker})
    return tricks


def _outcome(hand: Hand) -> Outcome:
    stakes = list(hand.points)
    if hand.envit and hand.envit["winner"] is not None:
        stakes[hand.envit["winner"]] -= hand.envit["points"]
    points = max(stakes)
    return {
        "winner": stakes.index(points) if points else None,
        "points": points,
        "folded": hand.folded,
        "score": [before + won for before, won in zip(hand.score, hand.points, strict=True)],
    }
