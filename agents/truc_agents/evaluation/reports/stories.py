"""A hand on a page: its picture at one move, and its moves in words."""

import io

from truc_agents.evaluation.reports.markup import image, tag
from truc_env.render.table import picture
from truc_env.render.text import narrate, outcome, seat_names
from truc_env.tables.game import Game
from truc_env.views.hand import Hand


def story(title: str, hand: Hand, move: int, strength: float) -> str:
    setup = {"score": hand.score, "dealer": hand.dealer, "hands": hand.dealt, "turned": hand.turned}
    game, names = Game(hand.rules, "hand", 0, **setup), seat_names(hand, None)  # type: ignore[arg-type]
    for _, made in hand.moves[: move + 1]:
        game.play(made)
    buffer = io.BytesIO()
    picture(game.hand).save(buffer, "PNG")
    told = [
        f"{names[seat]} {narrate(hand, n)}" + f" (at strength {strength:.2f})" * (n == move)
        for n, (seat, _) in enumerate(hand.moves)
    ]
    text = tag("p", f"{', '.join(told)}: {outcome(hand)}")
    return f"<div>{tag('h3', title)}{image(buffer.getvalue(), title, 480)}{text}</div>"
