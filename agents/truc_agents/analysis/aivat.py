"""The part of a hand's result that was luck."""

from dataclasses import replace

import numpy as np

from truc_agents.analysis.judges import Judge
from truc_agents.analysis.replaying import moves_in
from truc_agents.analysis.values import table_values
from truc_env.engine.state import Array
from truc_env.rules.constants import HAND
from truc_env.tables.tables import Tables
from truc_env.views import Views

_SAMPLES = 256  # a line of play that is rarer than one in so many is drawn, and not counted out
_TABLES = 512  # played out at a time


def deal_luck(
    judge: Judge, hands: Array, sides: Array, samples: int = _SAMPLES, seed: int = 0
) -> Array:
    """What the deal gave a side of each finished hand: half of how much more its cards were worth
    than the other side's would have been, with the judge playing every seat.

    Both deals are equally likely and no move enters, so the mean is zero whoever plays.
    """
    rules, count = judge.rules, len(hands)
    tables = Tables.of_hands(rules, np.tile(hands, 2))
    for field, each in ("deck", HAND), ("caught", 1):
        dealt = hands[field][:, : each * rules.players]
        tables.state[field][count:, : each * rules.players] = np.roll(dealt, each, axis=1)
    tables.redeal(tables.all)
    tables.state["rng"] = seed
    values = [
        table_values(rules, part, judge.policy, samples, judge.payoffs[judge.starts(part, 0)])
        for part in np.split(tables.state, range(_TABLES, 2 * count, _TABLES))
    ]
    real, swapped = np.concatenate(values).reshape(2, count)
    return (1 - 2 * sides) * (real - swapped) / 2


def luck(judge: Judge, hands: Array, sides: Array) -> Array:
    """For a side of each finished hand, whose other side really played as the judge's policy.
    Over duplicate deals its mean is then zero.

    What a side can expect is the judge's value before the deal, plus the advantages of its moves
    (the performance difference lemma of Kakade and Langford, 2002). The rest of its result came
    from the cards and from the other side's draws, as in AIVAT (Burch et al., arXiv 1612.06915).
    """
    rules, moves = judge.rules, moves_in(judge.rules, hands)
    moves = moves.only(moves.states["seat"] & 1 == sides[moves.hand])
    # How a partner plays is not known, so no belief about its cards is: they are taken as seen.
    shared = Views(rules, moves.views(replace(rules, open_partners=True)).records)
    advantages = judge.advantages(shared, moves.views(rules), moves.actions)
    expected = judge.openings(judge.starts(hands, sides))
    return judge.paid(hands, sides) - expected - np.bincount(moves.hand, advantages, len(hands))
