"""A hand with real cards that fits a view."""

import numpy as np

from truc_env.engine import match
from truc_env.engine.state import GESTURE
from truc_env.rules.actions import action_count, actions_of
from truc_env.rules.constants import FIRST_CARD, HAND, NONE
from truc_env.rules.kinds import card_kinds
from truc_env.tables.tables import Tables
from truc_env.views import Views
from truc_env.views.hand import Hand


def determinize(views: Views, row: int) -> Hand:
    """The viewer is seat 0. Suits that do not matter, and all that it has not seen, are any."""
    rules, view = views.rules, views.records[row]
    turned = int(view["turned"])
    kinds, stock = card_kinds(rules, turned), list(range(rules.deck))
    shown = [] if turned == NONE else [stock.pop(turned * len(rules.suits))]

    def take(kind: int) -> int:
        return stock.pop([kinds[card] for card in stock].index(kind))

    held = {0: view["hand"], 2: view["partner"][:HAND], 4: view["partner"][HAND:]}
    seen = [
        [take(kind) for kind in (*view["played"][:, seat], *held.get(seat, ())) if kind >= 0]
        for seat in range(rules.players)
    ]
    unseen = [[stock.pop() for _ in range(HAND - len(cards))] for cards in seen]

    tables = Tables(rules, np.zeros(1, np.uint64), match.ONE_HAND)
    dealt = [card for known, other in zip(seen, unseen, strict=True) for card in known + other]
    tables.state["deck"][0, : rules.deck] = dealt + shown + stock
    tables.state["score"], tables.state["dealer"] = view["score"], (view["leader"] - 1) % len(seen)
    tables.redeal(tables.all)
    tables.state["heard"], tables.state["caught"] = view["said"], view["signals"] != NONE
    for seat, action in views[[row]].moves[0].tolist():
        if action == action_count(rules) and tables.state["asked"][0] == GESTURE:
            action = actions_of(rules).signals.start
        elif action == action_count(rules):
            action = FIRST_CARD + max(kinds) + 1 + kinds[unseen[seat].pop()]
        if action != NONE:
            tables.play(tables.all, np.array([action]))
    return Hand(rules, tables.state[0])
