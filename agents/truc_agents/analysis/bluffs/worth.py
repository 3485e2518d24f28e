"""What bluffing is worth: one hand, solved with a seat that may not bluff."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from truc_agents.policies.scripted import WEAK
from truc_agents.policies.strength import strength
from truc_agents.solver.backward import Hands, hands_of
from truc_agents.solver.cfr import Cfr
from truc_agents.solver.size import SOLVING_UNMERGED, require_solvable
from truc_agents.solver.solving import MAX_ITERATIONS, MIN_TOLERANCE, TOLERANCE
from truc_agents.solver.strategies import spans, unpack, views_between
from truc_agents.solver.tree import Forest, Tree
from truc_agents.solver.walk import BARRED, respond
from truc_agents.work.results import Result
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_number
from truc_env.rules import Rules, RulesLike
from truc_env.rules.constants import RAISE
from truc_env.system.machine import core_count


@dataclass(frozen=True)
class Worth(Result):
    """Points a hand that a seat loses if it may not bluff, and the other seat knows it.

    Each figure is within `error` of the truth.
    """

    mean: float
    leader: float
    dealer: float
    value: float  # the leader's, when both may bluff
    error: float
    threshold: float


def bluffing_worth(
    rules: RulesLike = "catalan",
    *,
    threshold: float = WEAK,
    tolerance: float = TOLERANCE["hand"],
    progress: Callable[[float, str], None] | None = None,
    **options: Any,
) -> Worth:
    """Solve a hand freely, and with each seat in turn barred from raising below `threshold`."""
    rules = Rules.load(rules, **options)
    threshold = check_number("threshold", threshold, 0, 1)
    tolerance = check_number("tolerance", tolerance, MIN_TOLERANCE, rules.stakes[-1])
    if rules.players > 2:
        raise TrucError(
            f"what bluffing is worth is solved for two players, and {rules.name} has teams."
        )
    require_solvable(rules, SOLVING_UNMERGED, "hand")
    with hands_of(Forest(rules, idle_folds=False), "hand") as hands:
        bars = _bluff_slots(rules, hands.forest[0, 0], threshold)
        results: list[tuple[float, float]] = []
        for slots in (np.zeros(0, int), *bars):
            if progress is not None:
                progress(len(results) / 3, "")
            results.append(_value(hands, slots, tolerance))
    (free, without_leader, without_dealer), errors = zip(*results, strict=True)
    leader, dealer = free - without_leader, without_dealer - free
    return Worth(
        (leader + dealer) / 2, leader, dealer, free, errors[0] + max(errors[1:]), threshold
    )


def _bluff_slots(rules: Rules, tree: Tree, threshold: float) -> list[Array]:
    """For each seat, the slots of a strategy that are bluffs."""
    slots, seats = [], []
    for span in spans(tree):
        views, at, states = views_between(rules, tree, (0, 0), *span)
        able = np.flatnonzero(views.may_raise)
        weak = able[strength(views[able], threads=core_count()) < threshold]
        nodes = tree.nodes[at[weak]]
        slot = np.bitwise_count(nodes["calls"] & (1 << RAISE) - 1).astype(np.int64)
        slots.append(nodes["start"] + slot * nodes["states"] + states[weak])
        seats.append(nodes["seat"])
    return [np.concatenate(slots)[np.concatenate(seats) == seat] for seat in (0, 1)]


def _value(hands: Hands, barred: Array, tolerance: float) -> tuple[float, float]:
    """The leader's value in the game without some slots, and how far off it may be."""
    solver, payoffs = Cfr(hands.walker((0, 0))), hands.payoffs(hands.table(), (0, 0))
    values = np.zeros_like(solver.regrets)
    solver.regrets[barred] = values[barred] = BARRED
    while True:
        solver.iterate(payoffs[0])
        strategy = unpack(solver.walker.tree, solver.shares(np.uint16))
        leading, dealing = respond(solver.walker, strategy, payoffs, values)
        if (leading + dealing) / 2 <= tolerance or solver.iterations >= MAX_ITERATIONS:
            return (leading - dealing) / 2, (leading + dealing) / 2
