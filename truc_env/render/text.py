"""A seat view in words."""

from collections.abc import Sequence

from truc_env.render.manual import points
from truc_env.rules import Rules, customs
from truc_env.rules.actions import SIGNAL, card_move, seat_name
from truc_env.views.seat import Event, SeatView, Trick

HIDDEN = "??"
Names = Sequence[str] | None  # by seat; by default `player_0` and so on
SEAT_NAMES = {  # for a person in seat 0, by the number of players
    2: ("you", "agent"),
    4: ("you", "right", "partner", "left"),
    6: ("you", "right", "partner 1", "across", "partner 2", "left"),
}


def seat_names(view: SeatView, names: Names = None) -> Sequence[str]:
    return names or [seat_name(seat) for seat in range(len(view["hands"]))]


def side_name(view: SeatView, side: int, names: Names = None) -> str:
    return " & ".join(seat_names(view, names)[side::2])


def narrate(event: Event) -> str:
    """What a seat did, as in "raises to 3"."""
    move = event["move"]
    if move == "signal":
        face = f" ({event['word']})" if event["word"] else ""
        return "signals unseen" if event["signal"] is None else f"signals {event['signal']}{face}"
    if event["envit"]:
        answers = {"accept": "accepts the envit", "fold": "refuses the envit"}
        return answers.get(move, f"calls {move} for {event['raised_to']}")
    if move != "card":
        return f"raises to {event['raised_to']}" if move == "raise" else f"{move}s"
    played = f"plays {event['card'] or 'a card'}"
    return f"{played} face down" if event["face_down"] else played


def spoken(view: SeatView, rules: Rules, move: str) -> str:
    """A legal move in the game's own words, or what a gesture usually means."""
    if move.startswith(SIGNAL):
        gesture = customs.code(rules)[int(move.removeprefix(SIGNAL))]
        return gesture.meaning or gesture.face or move
    if move == "fold" and "accept" not in view["legal_moves"]:
        return move
    return customs.word(rules, move, sum(event["move"] == "raise" for event in view["events"]))


def outcome(view: SeatView, names: Names = None) -> str:
    """How a finished hand ended."""
    result, envit, parts = view["outcome"], view["envit"], []
    assert result is not None
    if envit and envit["winner"] is not None:
        winner = side_name(view, envit["winner"], names)
        parts.append(f"{points(envit['points'])} to {winner} for the envit")
    if result["winner"] is not None:
        fold = ", after a fold" if result["folded"] else ""
        parts.append(
            f"{points(result['points'])} to {side_name(view, result['winner'], names)}{fold}"
        )
    return f"{'; '.join(parts) or 'nobody scores'}."


def declared(view: SeatView, names: Names = None) -> str:
    """What was said of the counts, if anything."""
    said, names = view["envit"]["said"] if view["envit"] else [], seat_names(view, names)
    return ", ".join(f"{names[seat or 0]} {'good' if n is None else n}" for seat, n in said)


def envit_state(view: SeatView, names: Names = None) -> str:
    envit = view["envit"]
    assert envit is not None
    if envit["winner"] is not None:
        how = "" if envit["accepted"] else "refused, "
        return f"{how}{points(envit['points'])} to {side_name(view, envit['winner'], names)}"
    return f"{'accepted' if envit['accepted'] else 'called'} for {envit['offers'][-1]}"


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
        notes = [f"count {n}" for n in view["counts"][seat : seat + 1] if n is not None]
        notes += [narrate(e) for e in view["events"] if (e["seat"], e["move"]) == (seat, "signal")]
        lines.append(f"  {names[seat]:<{width}}  {held:<8}{dealer}  {', '.join(notes)}".rstrip())
    if envit := view["envit"]:
        said = f" Said: {declared(view, names)}." if envit["said"] else ""
        lines.append(f"Envit: {envit_state(view, names)}.{said}")
    for number, trick in enumerate(view["tricks"], 1):
        lines.append(f"Trick {number}: {_trick(view, trick, names)}")
    if mover is None:
        lines.append(f"Hand over: {outcome(view, names)}")
    elif envit and envit["accepted"] is None:
        choice = f"Compare counts for {envit['offers'][-1]}, or give {envit['cost']}?"
        lines.append(f"To answer: {names[mover]}. {choice}")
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
