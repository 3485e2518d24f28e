"""A hand in words."""

from collections.abc import Sequence

from truc_env.rules.actions import DOWN, seat_name
from truc_env.rules.kinds import kind_names, trump_count
from truc_env.views.hand import Hand

HIDDEN = "??"


def seat_names(hand: Hand, names: Sequence[str] | None) -> Sequence[str]:
    return names or [seat_name(seat) for seat in range(hand.rules.players)]


def side_name(hand: Hand, side: int, names: Sequence[str] | None = None) -> str:
    return " & ".join(seat_names(hand, names)[side::2])


def trumps(hand: Hand) -> list[str]:
    """This hand's trumps, weak to strong."""
    kinds = kind_names(hand.rules, hand.turned_rank)
    return kinds[len(kinds) - trump_count(hand.rules) :]


def narrate(hand: Hand, index: int, viewer: int | None = None) -> str:
    """What the seat did at one of the hand's moves, as in "raises to 3"."""
    seat, move = hand.moves[index]
    if move == "raise":
        level = sum(earlier == "raise" for _, earlier in hand.moves[:index]) + 1
        return f"raises to {hand.rules.stakes[level]}"
    if move in ("accept", "fold"):
        return f"{move}s"
    if move.startswith(DOWN):
        card = move.removeprefix(DOWN) if hand.shows(viewer, seat) else "a card"
        return f"plays {card} face down"
    return f"plays {move}"


def outcome(hand: Hand, names: Sequence[str] | None = None) -> str:
    """How a finished hand ended."""
    points = max(hand.points)
    if not points:
        return "nobody scores."
    side = side_name(hand, hand.points.index(points), names)
    fold = ", after a fold" if hand.moves[-1][1] == "fold" else ""
    return f"{points} point{'s' * (points > 1)} to {side}{fold}."


def describe(hand: Hand, viewer: int | None = None, names: Sequence[str] | None = None) -> str:
    """The table as `viewer` sees it, or with all the cards."""
    names = seat_names(hand, names)
    score = ", ".join(f"{side_name(hand, side, names)} {hand.score[side]}" for side in (0, 1))
    lines = [f"Score: {score} (to {hand.rules.target}). Stake: {hand.stake}."]
    if trumps(hand):
        turned = f"Turned: {hand.turned}. " if hand.turned else ""
        lines.append(f"{turned}Trumps, weak to strong: {' '.join(trumps(hand))}.")
    width = max(map(len, names))
    for seat, cards in enumerate(hand.held):
        held = " ".join(card if hand.shows(viewer, seat) else HIDDEN for card in cards)
        dealer = "  (dealer)" * (seat == hand.dealer)
        lines.append(f"  {names[seat]:<{width}}  {held:<8}{dealer}".rstrip())
    lines += [_trick(hand, trick, viewer, names) for trick in range(len(hand.tricks))]
    if hand.seat is None:
        lines.append(f"Hand over: {outcome(hand, names)}")
    elif hand.offer is None:
        lines.append(f"To move: {names[hand.seat]}.")
    else:
        lines.append(f"To answer: {names[hand.seat]}. Play for {hand.offer}, or give {hand.stake}?")
    return "\n".join(lines)


def _trick(hand: Hand, trick: int, viewer: int | None, names: Sequence[str]) -> str:
    cards = []
    for laid in hand.tricks[trick]:
        card = laid.card if not laid.face_down or hand.shows(viewer, laid.seat) else HIDDEN
        cards.append(f"{names[laid.seat]} {DOWN * laid.face_down}{card}")
    result = ""
    if trick < len(hand.winners):
        side = hand.winners[trick]
        result = " - tied" if side is None else f" - won by {side_name(hand, side, names)}"
    return f"Trick {trick + 1}: {', '.join(cards)}{result}"
