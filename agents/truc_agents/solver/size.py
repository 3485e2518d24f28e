"""How large a game is, found in an instant, and whether it can be solved."""

import functools
from typing import NamedTuple

import numpy as np

from truc_agents.solver.public import (
    cards_of,
    may_follow,
    offered_calls,
    opening,
    plays_last_card,
    slot_count,
)
from truc_env.engine.jit import compiled
from truc_env.engine.match import draw
from truc_env.engine.moves import advance
from truc_env.engine.state import Array, ruleset
from truc_env.errors import TrucError
from truc_env.machine import memory
from truc_env.rules import Rules
from truc_env.rules.constants import FIRST_CARD, NONE
from truc_env.rules.kinds import kind_count

_PROBES = 20_000
_NODE_BYTES, _SLOT_BYTES = 40, 16
_MAX_SLOTS = 2**31


class Size(NamedTuple):
    """Estimates for one hand. With few suits, they count many hands that cannot be dealt."""

    nodes: float
    information_sets: float
    slots: float


@functools.lru_cache(maxsize=64)
def estimate(rules: Rules, idle_folds: bool) -> Size:
    """Knuth's estimate (1975): random paths, each weighted by the branches that it passed."""
    totals = np.zeros(3)
    labels = np.zeros(2 * kind_count(rules) + FIRST_CARD + 1, np.int64)
    _probe(ruleset(rules), opening(rules, (0, 0)), idle_folds, labels, totals)
    turned = len(rules.ranks) if rules.trumps == "turned" else 1
    return Size(*(totals * turned / _PROBES))


@compiled
def _probe(ruleset: Array, tables: Array, idle_folds: bool, labels: Array, totals: Array) -> None:
    rules = ruleset[0]
    for _ in range(_PROBES):
        tables[1] = tables[0]
        table, paths = tables[1], 1.0
        while table.seat != NONE:
            calls = offered_calls(rules, table, idle_folds)
            held, hidden = cards_of(table, table.seat)
            states = float(rules.kinds) ** hidden
            for place in range(held):
                states *= (rules.kinds + place) / (place + 1)
            count = followed = face_up = 0
            for label in range(rules.actions + 1):
                if may_follow(rules, table, calls, label):
                    count += 1
                    face_up += FIRST_CARD <= label < rules.actions
                    if label > 0:  # a fold is counted here, and leads nowhere
                        labels[followed] = label
                        followed += 1
            if plays_last_card(rules, table):  # one node stands for every face-up last card
                count -= face_up - 1
            totals[0] += paths * count
            totals[1] += paths * states
            totals[2] += paths * states * slot_count(rules, table, calls)
            paths *= followed
            advance(rules, table, labels[draw(tables[0], followed)])


def obstacle(rules: Rules, idle_folds: bool = True) -> str | None:
    """Why no exact answer is in reach, if none is."""
    size = estimate(rules, idle_folds)
    needed = size.nodes * _NODE_BYTES + size.slots * _SLOT_BYTES
    needed *= 2 if rules.has_draws else 1  # two scores at once
    if rules.players > 2:
        reason = "it has teams, and the solver is for two players"
    elif rules.trumps != "none":
        reason = "it has trumps, and the solver is for games without them"
    elif needed > 0.8 * memory() or size.slots > _MAX_SLOTS:
        reason = f"it needs about {needed / 1e9:,.1f} GB, and there are {memory() / 1e9:.1f}"
        reason = reason if needed > 0.8 * memory() else "its tree is too large to index"
    else:
        return None
    return (
        f"{rules.name} has no exact answer here: {reason}. "
        f"One hand of it has about {size.information_sets:.1e} information sets."
    )


def require_solvable(rules: Rules, idle_folds: bool = True) -> None:
    if reason := obstacle(rules, idle_folds):
        raise TrucError(reason)
