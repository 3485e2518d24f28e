"""A hand on a page: its picture at one move, and its moves in words."""

import io
import itertools

from truc_agents.reports.markup import image, tag
from truc_env import records
from truc_env.render.table import picture
from truc_env.render.text import narrate, outcome
from truc_env.rules.actions import seat_name
from truc_env.views.hand import Hand
from truc_env.views.seat import seat_view


def story(title: str, hand: Hand, move: int, note: str, reply: str = "") -> str:
    game = next(itertools.islice(records.steps(hand.record()), move + 1, None))
    buffer = io.BytesIO()
    picture(seat_view(game.hand)).save(buffer, "PNG")
    view = seat_view(hand)
    told = [f"{seat_name(event['seat'])} {narrate(event)}" for event in view["events"]]
    told[move] += f" ({note})"
    text = tag("p", f"{', '.join(told)}: {outcome(view)}")
    text += tag("blockquote", reply) if reply else ""
    return f"<div>{tag('h3', title)}{image(buffer.getvalue(), title, 480)}{text}</div>"
