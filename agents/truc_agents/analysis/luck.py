"""The part of a hand's result that was luck. Over duplicate deals its mean is zero, whoever plays.

What a side can expect from a hand is the judge's value before the deal, plus the advantages of the
moves that it made (the performance difference lemma of Kakade and Langford, 2002). The rest of its
result came from the cards and from the other side's draws, and can be taken out, as in AIVAT (Burch
et al., arXiv 1612.06915). That needs the other side's probabilities, but only this side's moves.
"""

from dataclasses import replace

import numpy as np

from truc_agents.analysis.judges import Judge
from truc_agents.analysis.replaying import moves_in
from truc_env.engine.state import Array
from truc_env.views import Views


def luck(judge: Judge, hands: Array, sides: Array) -> Array:
    """For a side of each finished hand, whose other side really played as the judge's policy."""
    rules, moves = judge.rules, moves_in(judge.rules, hands)
    moves = moves.only(moves.states["seat"] & 1 == sides[moves.hand])
    # How a partner plays is not known, so no belief about its cards is: they are taken as seen.
    shared = Views(rules, moves.views(replace(rules, open_partners=True)).records)
    advantages = judge.advantages(shared, moves.views(rules), moves.actions)
    expected = judge.openings(judge.starts(hands, sides))
    return judge.paid(hands, sides) - expected - np.bincount(moves.hand, advantages, len(hands))
