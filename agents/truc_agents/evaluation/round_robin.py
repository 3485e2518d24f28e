"""Playing every pair of some policies on the same deals, in flat memory."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from truc_agents.analysis.duplicate import (
    Block,
    Results,
    blocks,
    cohorts_of,
    links_tables,
    play_block,
)
from truc_agents.analysis.intervals import BUCKETS, COHORTS, Ratio
from truc_agents.policies.language.speaker import counting
from truc_env.agents.policy import Policy
from truc_env.engine.state import Array
from truc_env.render.replies import Replies
from truc_env.rules import Rules
from truc_env.rules.options import most_points
from truc_env.system.machine import parallel_map, threads_for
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
    in_cohorts: bool = False  # the buckets are cohorts of several deals, and so are few
    replies: dict[str, Replies] = field(default_factory=dict)  # of each text agent


def round_robin(
    names: list[str],
    policies: list[Policy],
    rules: Rules,
    episode: str,
    matches: int,
    seed: int,
    report: Callable[[float, str], None],
) -> RoundRobin:
    work, count, top = list(blocks(matches, seed, rules)), len(policies), most_points(rules)
    deals = work[0].all_pairs
    in_cohorts = deals > COHORTS and any(map(links_tables, policies))

    def buckets(block: Block) -> Array:
        spread = (block.first_pair + np.arange(block.pairs)) % BUCKETS
        return cohorts_of(block) if in_cohorts else spread

    sizes = np.zeros(min(deals, COHORTS if in_cohorts else BUCKETS))
    for block in work:
        sizes += 2 * np.bincount(buckets(block), minlength=len(sizes))
    pairs = list(itertools.combinations(range(count), 2))
    wins, points = (
        Figure({pair: Ratio() for pair in pairs}, *limits) for limits in ((0, 1), (-top, top))
    )
    leads = np.zeros((count, count, len(sizes)))
    replies: dict[str, Replies] = {}

    def jobs() -> Iterator[tuple[Pair, Block]]:
        """With a text agent there is one thread, so a job is done before the next is taken."""
        for pair in pairs:
            with counting([names[n] for n in pair], [policies[n] for n in pair]) as counts:
                yield from ((pair, block) for block in work)
            for name, each in counts.items():
                replies[name] = replies.get(name, Replies()) + each

    def play(job: tuple[Pair, Block]) -> tuple[Pair, Block, Results]:
        lineup = [policies[n] for n in job[0]] * (rules.players // 2)
        return *job, play_block(rules, episode_code(episode), lineup, job[1], same_draws=True)

    finished = parallel_map(play, jobs(), threads_for(*policies))
    for done, (pair, block, results) in enumerate(finished, 1):
        wins.totals[pair].add(results.wins, np.full(block.pairs, 2), results.cohorts)
        points.totals[pair].add(results.points, results.hands, results.cohorts)
        lead = results.points if episode == "hand" else results.wins - 1
        leads[pair] += np.bincount(buckets(block), lead, len(sizes))
        report(done / (len(pairs) * len(work)), "")
    payoff = points if episode == "hand" else wins
    return RoundRobin(
        wins, points, payoff, leads - leads.swapaxes(0, 1), sizes, in_cohorts, replies
    )
