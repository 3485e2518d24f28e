"""A strategy that holds against pairs, by CFR-BR (Johanson et al., 2012).

Self-play ends where no single seat can do better, and a pair still wins plenty there. So each side
here runs regret matching+ against the pair that best answers its latest strategy. That also gives
the strategy's exact figure, and the best one so far is kept: an average of them would mix
conventions that do not go together. The two sides have nothing to do with each other.
"""

from typing import ClassVar

import numpy as np

from truc_agents.solver.teams.response import responded
from truc_agents.solver.teams.tree import Tree, sensible_actions
from truc_agents.solver.teams.walk import values
from truc_env.engine.state import Array
from truc_env.system.machine import core_count, parallel_map

# In every so many iterations all seats tremble, so that a position that no best response
# visits gets a sensible move too.
_TREMBLE, _TREMBLE_EVERY = np.float32(1e-3), 8


class TeamCfr:
    """`best` is the strategy to store, and `losses[side]` what a pair wins from that side of it."""

    STATE: ClassVar[tuple[str, ...]] = ("iterations", "regrets", "strategy", "best")

    def __init__(self, tree: Tree) -> None:
        legal = sensible_actions(tree)
        self._uniform = legal / legal.sum(axis=1, keepdims=True, dtype=np.float32)
        self._tree, self._rows = tree, [np.flatnonzero(tree.sides_by_row() == s) for s in (0, 1)]
        self.iterations, self.regrets = 0, np.zeros_like(self._uniform)
        self.strategy, self.best = self._uniform.copy(), self._uniform.copy()
        self.losses = np.full(2, np.inf)

    def iterate(self) -> None:
        trembles = self.iterations % _TREMBLE_EVERY == 1
        sides = parallel_map(lambda side: self._update(side, trembles), (0, 1), core_count())
        for rows, strategy in zip(self._rows, list(sides), strict=True):
            self.strategy[rows] = strategy
        self.iterations += 1

    def _update(self, side: int, trembles: bool) -> Array:
        """Gives the side's next strategy."""
        rows, played = self._rows[side], responded(self._tree, self.strategy, 1 - side)
        if trembles:
            played += _TREMBLE * (self._uniform - played)
        found, strategy = values(self._tree, played, side), self.strategy[rows]
        if not trembles and -found.total < self.losses[side]:
            self.losses[side], self.best[rows] = -found.total, strategy
        worth = found.actions[rows]
        gains = worth - (strategy * worth).sum(axis=1, keepdims=True)
        regrets = np.maximum(self.regrets[rows] + gains, 0) * (self._uniform[rows] > 0)
        self.regrets[rows], totals = regrets, regrets.sum(axis=1, keepdims=True)
        return np.divide(regrets, totals, out=strategy, where=totals > 0)
