"""A move as the page offers it: in the game's own words, and with what it would do."""

from typing import Any

import numpy as np

from truc_agents.web.words import card_words, gesture_words, held_words, picture_of
from truc_env.engine import envit
from truc_env.engine.state import ANSWER_ENVIT, ON_TURN, Table, ruleset
from truc_env.rules import Rules, customs
from truc_env.rules.actions import CALLS, DOWN, SIGNAL
from truc_env.rules.ladder import ENVITS, call_number
from truc_env.views.hand import Hand
from truc_env.views.seat import seat_view


def described(rules: Rules, table: Table, move: str) -> dict[str, Any]:
    """Of a legal move. Only what is public on the table is read."""
    card = None
    if move.startswith(SIGNAL):
        kind, number = "signal", int(move.removeprefix(SIGNAL))
        label, effect = gesture_words(rules, int(table["turned"]), number)
    elif move in CALLS or move in ENVITS:
        idle = move == "fold" and table["asked"] == ON_TURN
        kind = "envit" if move in ENVITS else "concede" if idle else move
        label = move if idle else customs.word(rules, move, int(table["offered"]))
        effect = _effect(rules, table, move)
    else:
        name, kind = move.removeprefix(DOWN), "down" if move.startswith(DOWN) else "card"
        card, label = picture_of(rules, name), card_words(rules, name)
        effect = "face down" if kind == "down" else ""
    return {"move": move, "kind": kind, "label": label, "effect": effect, "card": card}


def deed(hand: Hand, move: dict[str, Any]) -> str:
    """A described move of the seat to move, with what it holds, as in "folding two 3s"."""
    assert hand.seat is not None
    kind, label = move["kind"], move["label"]
    if move["card"]:
        return f"playing the {label} {move['effect']}".strip()
    if kind == "signal":
        return f"signalling {move['effect']}"
    if kind == "envit" or (hand.envit and hand.envit["accepted"] is None):
        verb = {"accept": "accepting the envit", "fold": "refusing the envit"}
        return f"{verb.get(kind, f'calling {label}')} with a count of {hand.counts[hand.seat]}"
    verb = {"accept": "accepting with", "raise": "raising with"}
    trumps = seat_view(hand)["trumps"]
    kinds = [card if card in trumps else card[0] for card in reversed(hand.held[hand.seat])]
    return f"{verb.get(kind, 'folding')} {held_words(hand.rules, kinds)}"


def _effect(rules: Rules, table: Table, call: str) -> str:
    compiled = ruleset(rules)[0]
    if call in ENVITS:
        after = np.array([table])
        after["envit_calls"][0, call_number(rules, call)] += 1
        return f"side bet of {envit.offer(compiled, after[0])}"
    if table["asked"] == ANSWER_ENVIT:
        if call == "accept":
            return f"compare for {envit.offer(compiled, table)}"
        return f"refuse, give {envit.cost(compiled, table)}"
    if call == "raise":
        return f"raise to {rules.stakes[table['offered'] + 1]}"
    if call == "accept":
        return f"play for {rules.stakes[table['offered']]}"
    cost = rules.stakes[table["level"]]
    if rules.fold_envit and table["asked"] == ON_TURN:
        cost += envit.side_could_open(compiled, table, 1 - int(table["seat"] & 1))
    return f"give up {cost}"
