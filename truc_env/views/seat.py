"""What one seat has seen of a hand, with real cards, as plain data that JSON can hold.

Text and pictures are drawn from this alone. They hide nothing, since it holds no card that the
seat has not seen: such a card is None. Seats and sides have their real numbers.
"""

from typing import Any, TypedDict

from truc_env.errors import check_int
from truc_env.rules.actions import CALLS, DOWN, card_action
from truc_env.rules.kinds import kind_names, trump_count
from truc_env.views.hand import Hand


class Event(TypedDict):
    seat: int
    move: str  # "fold", "accept", "raise" or "card"
    card: str | None
    face_down: bool
    raised_to: int | None


class Trick(TypedDict):
    cards: list[Event]
    finished: bool
    taker: int | None  # the seat that won it; None if it is tied or not finished


class Outcome(TypedDict):
    winner: int | None  # a side; None if nobody scores
    points: int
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
        "to_move": hand.seat,
        "legal_moves": list(hand.legal_moves) if seat in (None, hand.seat) else [],
        "outcome": _outcome(hand) if hand.seat is None else None,
    }


def _events(hand: Hand, viewer: int | None) -> list[Event]:
    events: list[Event] = []
    higher_stakes = iter(hand.rules.stakes[1:])
    for seat, move in hand.moves:
        face_down = move.startswith(DOWN)
        seen = move not in CALLS and (not face_down or hand.shows(viewer, seat))
        events.append(
            {
                "seat": seat,
                "move": move if move in CALLS else "card",
                "card": move.removeprefix(DOWN) if seen else None,
                "face_down": face_down,
                "raised_to": next(higher_stakes) if move == "raise" else None,
            }
        )
    return events


def _tricks(hand: Hand, events: list[Event]) -> list[Trick]:
    rules, laid = hand.rules, [event for event in events if event["move"] == "card"]

    def strength(event: Event) -> int:
        if event["face_down"]:
            return 0
        return card_action(rules, hand.turned_rank, rules.card(event["card"]), False)

    tricks: list[Trick] = []
    for number, first in enumerate(range(0, len(laid), rules.players)):
        cards, finished = laid[first : first + rules.players], number < len(hand.winners)
        won = finished and hand.winners[number] is not None
        taker = max(cards, key=strength)["seat"] if won else None
        tricks.append({"cards": cards, "finished": finished, "taker": taker})
    return tricks


def _outcome(hand: Hand) -> Outcome:
    points = max(hand.points)
    return {
        "winner": hand.points.index(points) if points else None,
        "points": points,
        "folded": hand.moves[-1][1] == "fold",
        "score": [before + won for before, won in zip(hand.score, hand.points, strict=True)],
    }
