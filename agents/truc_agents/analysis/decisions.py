"""One judged decision, in words."""

import itertools
import json
from dataclasses import dataclass
from typing import Any

from truc_agents.analysis.intervals import Interval
from truc_agents.analysis.losses import KINDS, NO_MISTAKE, Losses
from truc_agents.analysis.values import interval_of
from truc_agents.work.wording import one_line, worth
from truc_env import records
from truc_env.render.replies import replies_in
from truc_env.render.text import narrate
from truc_env.rules.actions import seat_name
from truc_env.views.seat import seat_view


@dataclass(frozen=True)
class Decision:
    """`move` indexes the moves of `record`, which is on that `line` of the file. `loss` is how much
    more `better` was worth. `kind` is None if it was no mistake, and `interval` if it is exact."""

    line: int
    move: int
    seat: int
    played: str
    better: str
    loss: float
    interval: Interval | None
    kind: str | None
    off_path: bool
    description: str
    record: dict[str, Any]
    episode: str
    reply: str | None = None  # what a text agent wrote


def decision(losses: Losses, row: int, line: int, text: str, exact: bool, episode: str) -> Decision:
    """The words tell only what its seat knew."""
    number = int(losses.moves.states["moves"][row])
    parsed = records.parse(text)
    games = itertools.islice(records.steps(parsed), number, None)
    game = next(games)
    seat, names = game.seat, {a: move for move, a in reversed(game.move_actions().items())}
    assert seat is not None
    view = seat_view(game.hand, seat)
    after = next(games).hand
    played, loss = after.moves[-1][1], float(losses.replicates[row].mean())
    kind = None if losses.kind[row] == NO_MISTAKE else KINDS[losses.kind[row]]
    better = played if exact and not loss else names[losses.better[row]]
    interval = None if exact else interval_of(losses.replicates[row])

    known = [f"holding {' '.join(filter(None, view['hands'][seat])) or 'no card'}"]
    if view["turned"]:
        known.append(f"with {view['turned']} turned")
    if episode == "match" or any(view["score"]):
        known.append("at {}-{}".format(*view["score"][:: -1 if seat & 1 else 1]))
    so_far = ", ".join(f"{seat_name(e['seat'])} {narrate(e)}" for e in view["events"])
    words = (
        f"{seat_name(seat)}, {', '.join(known)}, {narrate(seat_view(after, seat)['events'][-1])}"
    )
    words += f" after: {so_far}." if so_far else "."
    if kind is not None:
        words += f" That is {kind}: {better} was worth {worth(loss, interval, episode)} more."
    if losses.off_path[row]:
        words += " The other side had left the equilibrium, so its hand is a guess."
    reply = None
    if said := replies_in(parsed).get(number):
        reply = said.texts[-1]
        words += " That was the default move." if said.defaulted else ""
        words += f' It had replied: "{one_line(reply)}"'
    judged = loss, interval, kind, bool(losses.off_path[row]), words
    return Decision(line, number, seat, played, better, *judged, json.loads(text), episode, reply)
