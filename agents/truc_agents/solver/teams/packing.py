"""A strategy of four players in the form that solution folders store."""

import math
from typing import Any

import numpy as np

from truc_agents.solver.public import MAX_DEPTH
from truc_agents.solver.stored import BRANCH, Score, slot_action, state_of
from truc_agents.solver.teams.tree import Tree, all_views
from truc_env.engine.jit import compiled, signed
from truc_env.engine.state import Array, ruleset
from truc_env.rules import Rules
from truc_env.rules.constants import ACCEPT, FIRST_CARD, HAND, NONE
from truc_env.rules.kinds import kind_count


def rounded(strategy: Array, dtype: Any) -> Array:
    """The strategy as it plays once it is packed in whole numbers of this type."""
    unit = np.float32(np.iinfo(dtype).max)
    return np.diff(np.rint(strategy.cumsum(axis=1) * unit), axis=1, prepend=np.float32(0)) / unit


def pack(
    rules: Rules, tree: Tree, score: Score, strategy: Array, dtype: Any
) -> tuple[Array, Array]:
    """The branches and the shares that docs/formats.md describes."""
    nodes, branches = tree.nodes, np.zeros(len(tree.nodes), BRANCH)
    offered, held = nodes["able"][:, :FIRST_CARD] != 0, HAND - nodes["trick"]
    states = [math.comb(kind_count(rules) + cards - 1, cards) for cards in range(HAND + 1)]
    branches["label"], branches["states"] = nodes["action"], np.take(states, held)
    branches["calls"] = offered @ (1 << np.arange(FIRST_CARD))
    branches["width"] = offered.sum(axis=1) + held * ~offered[:, ACCEPT]
    _count_below(nodes, np.zeros(MAX_DEPTH + 1, np.int64), branches)
    lengths = (branches["width"].astype(np.int64) - 1) * branches["states"]
    starts, shares = lengths.cumsum() - lengths, np.zeros(lengths.sum(), dtype)
    owners, row = tree.nodes_by_row(), 0
    for views in all_views(rules, tree, score):
        span, row = slice(row, row + len(views)), row + len(views)
        given = views.records, owners[span], strategy[span], np.iinfo(dtype).max
        _write_shares(ruleset(rules), branches, starts, *given, shares)
    return branches, shares


@compiled
def _count_below(nodes: Array, below: Array, branches: Array) -> None:
    for at in range(len(nodes) - 1, -1, -1):
        depth = nodes[at].depth
        branches[at].size = size = 1 + below[depth + 1]
        below[depth] += size
        below[depth + 1] = 0


@compiled
def _write_shares(
    ruleset: Array,
    branches: Array,
    starts: Array,
    views: Array,
    owners: Array,
    strategy: Array,
    unit: int,
    shares: Array,
) -> None:
    for row in range(len(views)):
        branch, total, before = branches[owners[row]], 0.0, NONE
        at = starts[owners[row]] + state_of(ruleset[0], views[row])
        for slot in range(signed(branch.width) - 1):
            action = slot_action(ruleset[0], views[row], signed(branch.calls), slot)
            total += strategy[row, action] * (action != before)  # like cards are one action
            shares[at + slot * branch.states], before = round(total * unit), action
