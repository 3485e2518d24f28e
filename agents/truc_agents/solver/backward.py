"""Backward induction over a match's scores, which solving and best responses share.

Each score is a game of one hand, whose payoffs are the values of the scores that it leads to.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from truc_agents.solver.scores import DEALS, LEADS, cards_always_draw, chances_after, outcome_points
from truc_agents.solver.stored import Score, tree_id
from truc_agents.solver.tree import Forest
from truc_agents.solver.walk import Walker, respond
from truc_env.engine.state import Array
from truc_env.system.machine import core_count

_SETTLED = 1e-7
_MAX_SWEEPS = 1000


class Hands:
    """The hands of one game at every score: their trees, their order, and their payoffs.

    `worth` and `best` are tables of values by [role, our score, theirs], as in `scores`. They hold
    chances of winning, or points for single hands. `even` is the value of a tie.
    """

    def __init__(self, forest: Forest, episode: str, pool: ThreadPoolExecutor) -> None:
        self.rules, self.forest, self._pool = forest.rules, forest, pool
        self.whole_match = episode == "match"
        self.even = 0.5 if self.whole_match else 0.0
        self._linked = self.whole_match and self.rules.has_draws
        self._walkers: dict[int, Walker] = {}

    def walker(self, score: Score) -> Walker:
        number = tree_id(self.rules, score)
        if number not in self._walkers:
            self._walkers[number] = Walker(self.forest[score], self._pool, core_count())
        return self._walkers[number]

    def table(self) -> Array:
        return np.full((2, self.rules.target, self.rules.target), self.even)

    def payoffs(self, worth: Array, score: Score, cut: float = 0.0) -> tuple[Array, Array]:
        """The leader's payoffs and the dealer's, each by its own outcome.

        `cut` is the chance that a drawn hand ends the match, with nobody the winner.
        """
        if not self.whole_match:
            return (outcome_points(self.rules).astype(float),) * 2
        after = chances_after(self.rules, worth)
        after[..., len(self.rules.stakes)] += cut * (self.even - after[..., len(self.rules.stakes)])
        return after[LEADS, *score], after[DEALS, *score[::-1]]

    def gap(self, best: Array, score: Score) -> float:
        """The exploitability: the mean, over both seats, of what a best response gains."""
        return float(best[LEADS, *score] + best[DEALS, *score[::-1]]) / 2 - self.even

    def groups(self, start: Score) -> list[list[Score]]:
        """The scores that can follow `start`, in groups, from the end of the match backward.

        A drawn hand only passes the deal. Where there are draws, (a, b) and (b, a) depend on each
        other, and are one group. Any other group is one score.
        """
        if not self.whole_match:
            return [[start]]
        reached, waiting = {start}, [start]
        while waiting:
            leader, dealer = waiting.pop()
            for points in outcome_points(self.rules).tolist():
                then = dealer + max(-points, 0), leader + max(points, 0)
                if (
                    (points or self._linked)
                    and max(then) < self.rules.target
                    and then not in reached
                ):
                    reached.add(then)
                    waiting.append(then)
        return self.ordered(reached)

    def ordered(self, scores: set[Score]) -> list[list[Score]]:
        late_first = sorted(scores, key=lambda score: (-sum(score), score))
        if not self._linked:
            return [[score] for score in late_first]
        return [sorted({(a, b), (b, a)}) for a, b in late_first if a <= b]

    def respond(
        self, strategies: Mapping[Score, Array], best: Array, cut: float = 0.0
    ) -> dict[Score, Array]:
        """Find the best response to a group's strategies, and write its values into `best`.

        Gives each score's counterfactual values, by slot.
        """
        values = {score: np.zeros_like(strategy) for score, strategy in strategies.items()}
        if cards_always_draw(self.rules):  # by drawing for ever, any earlier value could be kept
            for score in strategies:
                best[LEADS, *score] = best[DEALS, *score[::-1]] = self.even
        for _ in range(min(self.rules.max_hands, _MAX_SWEEPS) if self._linked else 1):
            before = best.copy()
            for score, strategy in strategies.items():
                payoffs = self.payoffs(best, score, cut)
                results = respond(self.walker(score), strategy, payoffs, values[score])
                best[LEADS, *score], best[DEALS, *score[::-1]] = results
            if abs(best - before).max() < _SETTLED:
                break
        return values


@contextmanager
def hands_of(forest: Forest, episode: str) -> Iterator[Hands]:
    with ThreadPoolExecutor(core_count()) as pool:
        yield Hands(forest, episode, pool)
