"""A seat view with its words, as the page draws it."""

from collections.abc import Sequence
from typing import Any

from truc_env.render.text import declared, envit_state, narrate, outcome, spoken
from truc_env.rules.actions import CALL_WORDS, DOWN, SIGNAL
from truc_env.views.hand import Hand
from truc_env.views.seat import seat_view


def frame(hand: Hand, seat: int | None, names: Sequence[str]) -> dict[str, Any]:
    """Everything in it is made from that seat's view."""
    view, lines = seat_view(hand, seat), []
    for event in view["events"][-1:]:
        verb, space, rest = narrate(event).partition(" ")
        verb = verb.removesuffix("s") if names[event["seat"]] == "You" else verb
        lines.append(f"{names[event['seat']]} {verb}{space}{rest}.")
        declares = event["envit"] if hand.rules.declare == "now" else view["outcome"] is not None
        if declares and declared(view):
            lines.append(f"Counts: {declared(view, names)}.")
    standing, envit = list((view["outcome"] or view)["score"]), view["envit"]
    if (
        envit
        and envit["winner"] is not None
        and hand.rules.declare == "now"
        and not view["outcome"]
    ):
        standing[envit["winner"]] += envit["points"]
    result = view["outcome"] and outcome(view, names)
    return {name: value for name, value in view.items() if name != "rules"} | {
        "lines": [*lines, f"Hand over: {result}"] if result else lines or ["A new hand is dealt."],
        "result": result,
        "standing": standing,
        "envit_state": view["envit"] and envit_state(view, names),
        "moves": [
            {"move": move, "kind": _kind(move), "label": spoken(view, hand.rules, move)}
            for move in view["legal_moves"]
        ],
    }


def _kind(move: str) -> str:
    if move in CALL_WORDS:
        return move if move in ("fold", "accept", "raise") else "envit"
    return "signal" if move.startswith(SIGNAL) else "down" if move.startswith(DOWN) else "card"
