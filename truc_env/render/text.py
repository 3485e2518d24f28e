"""A seat view in words."""

from collections.abc import Sequence

from truc_env.render.manual import points
from truc_env.rules.actions import card_move, seat_name
from truc_env.views.seat import Event, SeatView, Trick

HIDDEN = "??"
Names = Sequence[str] | None  # by seat; by default `player_0` and so on


def seat_names(view: SeatView, names: Names = None) -> Sequence[str]:
    return names or [seat_name(seat) for seat in range(len(view["hands"]))]


def side_name(view: SeatView, side: int, names: Names = None) -> str:
    return " & ".join(seat_names(view, names)[side::2])


def narrate(event: Event) -> str:
    """What a seat did, as in "raises to 3"."""
    if event["move"] == "raise":
        return f"raises to {event['raised_to']}"
    if event["move"] != "card":
        return f"{event['move']}s"
    played = f"plays {event['card'] or 'a card'}"
    return f"{played} face down" if event["face_down"] else played


def outcome(view: SeatView, names: Names = None) -> str:
    """How a finished hand ended."""
    result = view["outcome"]
    assert result is not None
    if result["winner"] is None:
        return "nobody scores."
    fold = ", after a fold" if result["folded"] else ""
    return f"{points(result['points'])} to {side_name(view, result['winner'], names)}{fold}."


def scoreline(view: SeatView, score: Sequence[int], names: Names = None) -> str:
    return ", ".join(f"{side_name(view, side, names)} {score[side]}" for side in (0, 1))


def describe(view: SeatView, names: Names = None) -> str:
    """The whole table."""
    names, stake, mover = seat_names(view, names), view["stake"], view["to_move"]
    score = scoreline(view, view["score"], names)
    lines = [f"Score: {score} (to {view['rules']['target']}). Stake: {stake}."]
    if view["trumps"]:
        turned = f"Turned: {view['turned']}. " if view["turned"] else ""
        lines.append(f"{turned}Trumps, weak to strong: {' '.join(view['trumps'])}.")
    width = max(map(len, names))
    for seat, cards in enumerate(view["hands"]):
        held = " ".join(card or HIDDEN for card in cards)
        dealer = "  (dealer)" if seat == view["dealer"] else ""
        lines.append(f"  {names[seat]:<{width}}  {held:<8}{dealer}".rstrip())
    for number, trick in enumerate(view["tricks"], 1):
        lines.append(f"Trick {number}: {_trick(view, trick, names)}")
    if mover is None:
        lines.append(f"Hand over: {outcome(view, names)}")
    elif view["offer"] is None:
        lines.append(f"To move: {names[mover]}.")
    else:
        lines.append(f"To answer: {names[mover]}. Play for {view['offer']}, or give {stake}?")
    return "\n".join(lines)


def _trick(view: SeatView, trick: Trick, names: Sequence[str]) -> str:
    cards = ", ".join(
        f"{names[laid['seat']]} {card_move(laid['card'] or HIDDEN, laid['face_down'])}"
        for laid in trick["cards"]
    )
    if trick["taker"] is not None:
        return f"{cards} - won by {side_name(view, trick['taker'] & 1, names)}"
    return f"{cards} - tied" if trick["finished"] else cards
