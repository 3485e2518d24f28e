"""A match as a table of scores, worked backward from its end.

`chances[role, ours, theirs]` is our side's chance of winning when a hand starts at that score,
with role 0 if our side leads it and 1 if it deals. A hand's outcomes are listed from the
greatest loss to the greatest win.
"""

import functools
import math
from importlib.resources import files

import numpy as np

from truc_env.engine.jit import compiled
from truc_env.engine.state import Array
from truc_env.rules import Rules
from truc_env.rules.ladder import ladder_points

LEADS, DEALS = 0, 1


class Outcomes:
    """What a hand can pay. With the envit, it can pay both sides.

    `pairs[outcome]` has our points and theirs, and `index[ours, theirs]` the outcome.
    """

    def __init__(self, rules: Rules) -> None:
        stakes = {0, *rules.stakes}
        envits = range(max(rules.target, ladder_points(rules)) + 1 if rules.envits else 1)
        if rules.envits and rules.fold_envit:
            stakes |= {stake + 1 for stake in rules.stakes}
        pairs = {pair for s in stakes for e in envits for pair in ((s + e, 0), (s, e))}
        pairs |= {pair[::-1] for pair in pairs}
        self.pairs = np.array(sorted(pairs, key=lambda pair: (pair[0] - pair[1], pair[0])))
        self.index = np.zeros((self.pairs.max() + 1,) * 2, np.int64)
        self.index[*self.pairs.T] = np.arange(len(pairs))

    def of(self, hands: Array, sides: Array | int) -> Array:
        """Each finished hand's, for a side."""
        rows = np.arange(len(hands))
        return self.index[hands["points"][rows, sides], hands["points"][rows, 1 - sides]]


@functools.lru_cache(maxsize=64)
def outcomes(rules: Rules) -> Outcomes:
    return Outcomes(rules)


def outcome_points(rules: Rules) -> Array:
    """Ours less theirs.

    >>> outcome_points(Rules()).tolist()
    [-3, -2, -1, 0, 1, 2, 3]
    """
    return outcomes(rules).pairs @ (1, -1)


def chances_after(rules: Rules, chances: Array) -> Array:
    """[role, ours, theirs, outcome]: our chance of winning once the hand has ended so."""
    after = np.empty((*chances.shape, len(outcomes(rules).pairs)))
    _tabulate(chances, outcomes(rules).pairs, after)
    return after


def worth_between(best: Array, even: float) -> Array:
    """Estimate each score's value as the middle of the bounds that the two best responses give."""
    return even + (best - best[::-1].swapaxes(1, 2)) / 2


def shipped_chances(rules: Rules) -> Array | None:
    """The equilibrium's chances, where `benchmarks/jobs.py` has solved the match for all users."""
    if rules != Rules.load("catalan"):
        return None
    with files(__package__).joinpath("catalan-chances.csv").open() as file:
        leading = np.loadtxt(file, delimiter=",", skiprows=1)[:, 1:]
    return np.stack([leading, 1 - leading.T])


def chances_from(rules: Rules, odds: Array) -> Array:
    """The chances that follow from each outcome's odds, `odds[role, ours, theirs, outcome]`."""
    chances = np.full(odds.shape[:3], 0.5)
    _induct(odds, outcomes(rules).pairs, outcomes(rules).index[0, 0], chances)
    return chances


def chances_within(rules: Rules, odds: Array) -> Array:
    """Like `chances_from`, in a match that counts as half once `max_hands` have been played."""
    chances = np.full(odds.shape[:3], 0.5)
    for _ in range(rules.max_hands):
        before = chances
        chances = 0.5 + (odds * (chances_after(rules, chances) - 0.5)).sum(axis=-1)
        if abs(chances - before).max() < 1e-12:
            break
    return chances


def visits_from(rules: Rules, odds: Array, start: Array) -> Array:
    """How many hands a match plays at each [role, ours, theirs], given where it may `start`."""
    visits = start.astype(float)
    _follow(odds, outcomes(rules).pairs, outcomes(rules).index[0, 0], visits)
    return visits


@compiled
def _after(chances: Array, role: int, ours: int, theirs: int, pair: Array) -> float:
    ours, theirs, target = ours + pair[0], theirs + pair[1], chances.shape[1]
    return 1.0 if ours >= target else 0.0 if theirs >= target else chances[1 - role, ours, theirs]


@compiled
def _tabulate(chances: Array, pairs: Array, after: Array) -> None:
    for role, ours, theirs in np.ndindex(chances.shape):
        for outcome, pair in enumerate(pairs):
            after[role, ours, theirs, outcome] = _after(chances, role, ours, theirs, pair)


@compiled
def _induct(odds: Array, pairs: Array, nothing: int, chances: Array) -> None:
    for ours in range(chances.shape[1] - 1, -1, -1):
        for theirs in range(chances.shape[1] - 1, -1, -1):
            leading = dealing = 0.0
            for n, pair in enumerate(pairs):
                if n != nothing:
                    leading += odds[0, ours, theirs, n] * _after(chances, 0, ours, theirs, pair)
                    dealing += odds[1, ours, theirs, n] * _after(chances, 1, ours, theirs, pair)
            # A hand that scores nothing only swaps the roles: two equations in two unknowns.
            p, q = odds[0, ours, theirs, nothing], odds[1, ours, theirs, nothing]
            if p * q < 1 - 1e-9:
                chances[0, ours, theirs] = (leading + p * dealing) / (1 - p * q)
                chances[1, ours, theirs] = (dealing + q * leading) / (1 - p * q)


@compiled
def _follow(odds: Array, pairs: Array, nothing: int, visits: Array) -> None:
    target = visits.shape[1]
    for ours in range(target):
        for theirs in range(target):
            p, q = odds[0, ours, theirs, nothing], odds[1, ours, theirs, nothing]
            leading, dealing = visits[0, ours, theirs], visits[1, ours, theirs]
            visits[0, ours, theirs] = (leading + q * dealing) / max(1 - p * q, 1e-9)
            visits[1, ours, theirs] = (dealing + p * leading) / max(1 - p * q, 1e-9)
            for outcome, pair in enumerate(pairs):
                us, them = ours + pair[0], theirs + pair[1]
                for role in range(2 if outcome != nothing and max(us, them) < target else 0):
                    flow = visits[role, ours, theirs] * odds[role, ours, theirs, outcome]
                    visits[1 - role, us, them] += flow


def most_scoring_hands(rules: Rules) -> int:
    """The longest match in which no hand is drawn.

    >>> most_scoring_hands(Rules())
    23
    """
    return 2 * math.ceil(rules.target / rules.stakes[0]) - 1


def ample_hands(rules: Rules) -> int:
    """A `max_hands` that ends no match, or next to none unless hands are drawn for ever."""
    return 4 * most_scoring_hands(rules) + 20 if rules.has_draws else most_scoring_hands(rules)


def cards_always_draw(rules: Rules) -> bool:
    """Whether only a fold can score."""
    return rules.has_draws and len(rules.ranks) == 1 and rules.trumps == "none"
