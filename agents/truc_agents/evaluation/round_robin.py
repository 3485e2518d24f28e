"""Playing every pair of some policies on the same deals, in flat memory."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from truc_agents.analysis.duplicate import Block, Results, blocks, play_block
from truc_agents.analysis.intervals import BUCKETS, Ratio
from truc_env.engine.state import Array
from truc_env.machine import parallel_map, threads_for
from truc_env.policy import Policy
from truc_env.rules import Rules
from truc_env.rules.options import most_points
from truc_env.tables.tables import episode_code

Pair = tuple[int, int]


@dataclass(frozen=True)
class Figure:
    """One figure for each pair of agents, such as the win rate, and the range that it lies in."""

    totals: dict[Pair, Ratio]  # the first agent's, who comes before the second
    low: float
    high: float

    @property
    def even(self) -> float:
        return (self.low + self.high) / 2

    def matrices(self) -> tuple[Array, Array]:
        """[i, j]: agent i's figure against agent j, and [i, j, 2]: its interval."""
        count = max(self.totals)[1] + 1
        values, intervals = (
            np.full((count, count), self.even),
            np.full((count, count, 2), self.even),
        )
        for (i, j), total in self.totals.items():
            values[i, j], intervals[i, j] = total.value, total.interval(self.low, self.high)
            values[j, i] = 2 * self.even - values[i, j]
            intervals[j, i] = 2 * self.even - intervals[i, j, ::-1]
        return values, intervals


@dataclass(frozen=True)
class RoundRobin:
    wins: Figure
    points: Figure  # a hand
    payoff: Figure  # the one of those that the episode pays
    leads: Array  # [i, j, bucket of deals]: the sum of i's payoffs above even
    sizes: Array  # [bucket]: its matches


def round_robin(
    policies: list[Policy],
    rules: Rules,
    episode: str,
    matches: int,
    seed: int,
    report: Callable[[float, str], None],
) -> RoundRobin:
    work, count, top = list(blocks(matches, seed, rules)), len(policies), most_points(rules)
    deals = sum(block.pairs for block in work)
    sizes = 2.0 * (deals // BUCKETS + (np.arange(min(deals, BUCKETS)) < deals % BUCKETS))
    pairs = list(itertools.combinations(range(count), 2))
    wins, points = (
        Figure({pair: Ratio() for pair in pairs}, *limits) for limits in ((0, 1), (-top, top))
    )
    leads = np.zeros((count, count, len(sizes)))

    def play(job: tuple[Pair, Block]) -> tuple[Pair, Block, Results]:
        lineup = [policies[n] for n in job[0]] * (rules.players // 2)
        return *job, play_block(rules, episode_code(episode), lineup, job[1], same_draws=True)

    finished = parallel_map(play, itertools.product(pairs, work), threads_for(*policies))
    for done, (pair, block, results) in enumerate(finished, 1):
        wins.totals[pair].add(results.wins, np.full(block.pairs, 2))
        points.totals[pair].add(results.points, results.hands)
        lead = results.points if episode == "hand" else results.wins - 1
        bucket = (block.first_pair + np.arange(block.pairs)) % BUCKETS
        leads[pair] += np.bincount(bucket, lead, len(sizes))
        report(done / (len(pairs) * len(work)), "")
    payoff = points if episode == "hand" else wins
    return RoundRobin(wins, points, payoff, leads - leads.swapaxes(0, 1), sizes)
