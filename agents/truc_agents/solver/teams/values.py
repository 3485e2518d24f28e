"""What each move is worth, exactly, where all four seats go on by one strategy."""

import numpy as np

from truc_agents.solver.cfr import SLIP
from truc_agents.solver.scores import outcome_points
from truc_agents.solver.teams.tree import (
    HANDS,
    TEAM_KINDS,
    grow,
    row_of,
    sensible_actions,
    strategy_of,
)
from truc_agents.solver.teams.walk import values
from truc_agents.solver.values import RARE
from truc_env.agents.policy import Policy
from truc_env.engine.jit import compiled
from truc_env.engine.state import Array
from truc_env.rules import Rules
from truc_env.rules.constants import FOLD, HAND, NONE
from truc_env.system.machine import core_count, parallel_map
from truc_env.views import Views


class TeamValues:
    """Move values for views. A view is off the path if the other seats' moves are more like slips
    than like the strategy's. Its values then allow for a slip with any hand."""

    def __init__(self, policy: Policy, rules: Rules) -> None:
        self._tree = tree = grow(rules, idle_folds=True)
        strategy = strategy_of(policy, rules, tree)
        slipping = np.maximum(strategy, np.float32(SLIP) * sensible_actions(tree))
        slipping /= slipping.sum(axis=1, keepdims=True)
        points = outcome_points(rules)
        counting = tree.paying(points, np.ones(len(points)))

        def walk(played: Array) -> tuple[Array, Array]:
            worth, counts = (
                np.add(*(values(each, played, side, onward=strategy).actions for side in (0, 1)))
                for each in (tree, counting)
            )
            return worth, abs(counts[:, FOLD])

        (worth, mass), slipped = parallel_map(walk, (strategy, slipping), core_count())
        self._off_path = mass <= (1 - RARE) * slipped[1]
        worth[self._off_path], mass[self._off_path] = (each[self._off_path] for each in slipped)
        self._values = worth / mass[:, None]

    def of(self, views: Views) -> tuple[Array, Array]:
        """[view, action], with NaN for an illegal action, and whether each view is off the path."""
        rows, dealt = np.empty(len(views), np.int64), np.zeros(TEAM_KINDS, np.int64)
        _find_rows(self._tree.nodes, views.records, views.moves, dealt, rows)
        found = self._values[rows, : views.mask.shape[1]].astype(float)
        return np.where(views.mask, found, np.nan), self._off_path[rows]


@compiled
def _find_rows(nodes: Array, views: Array, moves: Array, dealt: Array, rows: Array) -> None:
    for n in range(len(views)):
        node = nodes[0]
        for action in moves[n, :, 1]:
            if action != NONE:
                node = nodes[node.child[action]]
        dealt.fill(0)
        for place in range(HAND):
            for kind in views[n].hand[place], views[n].played[place, 0]:
                dealt[max(kind, 0)] += kind != NONE
        for hand in range(len(HANDS)):
            if HANDS[hand, 0] == dealt[0] and HANDS[hand, 1] == dealt[1]:
                rows[n] = row_of(node, hand)
