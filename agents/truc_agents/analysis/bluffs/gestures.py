"""What gestures tell, who acts on them, and how often they mislead."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from truc_agents.analysis.intervals import (
    BUCKETS,
    FEWEST_GROUPS,
    NOTHING,
    Estimate,
    Ratio,
    Z,
    margin,
    resamples,
)
from truc_agents.analysis.replaying import Moves, moves_in
from truc_agents.policies.envit_habits import count_strength
from truc_agents.policies.scripted import rough_strength
from truc_env.agents.policy import Policy, ask, sample
from truc_env.engine.state import GESTURE, Array
from truc_env.rules import Rules
from truc_env.rules.actions import actions_of
from truc_env.rules.constants import NONE
from truc_env.views import Views

_BINS = 10


class Gestured(NamedTuple):
    """`tables[what][bucket, gesture, tenth]` counts gestures by the strength of the "cards" or of
    the "count". `changes[who]` has the group and the change of each decision after one."""

    tables: dict[str, Array]
    changes: dict[str, tuple[Array, Array]]


def gestures_in(
    rules: Rules,
    hands: Array,
    counted: Array,
    groups: Array,
    asked: tuple[Sequence[Policy], Array] | None = None,
    rng: np.random.Generator | None = None,
) -> Gestured:
    """Those of the `counted` seats. `asked` is the lineup, and which hands had it swapped."""
    moves = moves_in(rules, hands)
    gesturing = moves.states["asked"] == GESTURE
    made = moves.only(gesturing & counted[moves.hand, moves.states["seat"]])
    views, gestures = made.views(rules), made.actions - actions_of(rules).signals.start
    strengths = {"cards": rough_strength(views)}
    if rules.envits:
        strengths["count"] = count_strength(rules, views.count)
    tables = {what: np.zeros((BUCKETS, rules.signals + 1, _BINS)) for what in strengths}
    for what, strength in strengths.items():
        tenths = np.minimum(strength * _BINS, _BINS - 1).astype(int)
        np.add.at(tables[what], (groups[made.hand] % BUCKETS, gestures, tenths), 1)
    changes = {}
    if asked is not None and rng is not None:
        usual, later = np.bincount(gestures, minlength=rules.signals + 1), moves.only(~gesturing)
        for who, first in ("partner", 2), ("rivals", 1):
            hand, change = _changes(rules, later, first, counted, usual, *asked, rng)
            changes[who] = groups[hand], change
    return Gestured(tables, changes)


def _changes(
    rules: Rules,
    moves: Moves,
    first: int,
    counted: Array,
    usual: Array,
    lineup: Sequence[Policy],
    swapped: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """At each decision, swap the gesture of one partner (`first` is 2) or rival (1) for another of
    those that are made. Gives the hands, and the total variation between the two policies."""
    seats = moves.states["seat"]
    others = first + 2 * rng.integers((rules.players - first + 1) // 2, size=len(seats))
    views = moves.views(rules)
    real = views.signals[np.arange(len(seats)), others]
    rows = np.flatnonzero((real != NONE) & counted[moves.hand, (seats + others) % rules.players])
    weights = (usual + 1e-9) * (np.arange(len(usual)) != real[rows, None])
    fakes = sample(weights / weights.sum(axis=1, keepdims=True), rng)
    change, movers = np.zeros(len(rows)), (seats[rows] ^ swapped[moves.hand[rows]]) & 1
    for side in np.unique(movers).tolist():
        own = movers == side
        seen, records = views[rows[own]], views[rows[own]].records
        records["signals"][np.arange(len(records)), others[rows[own]]] = fakes[own]
        gaps = ask(lineup[side], seen) - ask(lineup[side], Views(rules, records))
        change[own] = abs(gaps).sum(axis=1) / 2
    return moves.hand[rows], change


class Gestures:
    """Running sums of the above."""

    def __init__(self) -> None:
        self._tables: dict[str, Array] = {}
        self._changes: dict[str, Ratio] = defaultdict(Ratio)

    def add(self, found: Gestured) -> None:
        for what, table in found.tables.items():
            self._tables[what] = self._tables.get(what, 0) + table
        for who, (groups, changes) in found.changes.items():
            _, group = np.unique(groups, return_inverse=True)
            self._changes[who].add(np.bincount(group, changes), np.bincount(group))

    def estimates(self) -> dict[str, Estimate]:
        if not self._tables:
            return {}
        bits = {f"{what}_bits": _bootstrap(_bits, table) for what, table in self._tables.items()}
        acts = {f"{who}_change": self._changes[who].estimate() for who in ("partner", "rivals")}
        return bits | acts | {"misleading": _bootstrap(_misleading, self._tables["cards"])}


def _bits(joint: Array) -> Array:
    """The mutual information of gesture and tenth, in each [draw, gesture, tenth] of chances."""
    apart = joint.sum(axis=1, keepdims=True) * joint.sum(axis=2, keepdims=True)
    return np.nansum(joint * np.log2(joint / apart), axis=(1, 2))


def _misleading(joint: Array) -> Array:
    """The share of hands that are a tenth or more from the mean, on the other side than the usual
    hand of their gesture."""
    gaps = np.arange(_BINS) - (joint.sum(axis=1) @ np.arange(_BINS))[:, None, None]
    points = np.sign((joint * gaps).sum(axis=2, keepdims=True).round(12))
    return (joint * (points * gaps <= -1)).sum(axis=(1, 2))


def _bootstrap(measure: Callable[[Array], Array], table: Array) -> Estimate:
    """With its bias taken off, and its interval widened by that."""
    count, groups = int(table.sum()), int(table.any(axis=(1, 2)).sum())
    if groups < FEWEST_GROUPS:
        return Estimate(math.nan, (0.0, math.inf), count) if count else NOTHING
    counts = np.tensordot(np.vstack([np.ones(BUCKETS), resamples(BUCKETS, 0)]), table, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        found = measure(counts / counts.sum(axis=(1, 2), keepdims=True))
    bias = np.nanmean(found[1:]) - found[0]
    value, half = max(found[0] - bias, 0), math.hypot(margin(found[1:], groups), bias, Z**2 / count)
    return Estimate(float(value), (float(max(value - half, 0)), float(value + half)), count)
