"""All pairs of some agents, on the same duplicate deals."""

import csv
import io
import itertools
import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.analysis.duplicate import Block, blocks, play_block
from truc_agents.analysis.intervals import BUCKETS, Ratio, resamples
from truc_agents.evaluation import ratings
from truc_agents.machine import parallel_map, threads_for
from truc_agents.policies.checkpoint import checkpoints_of
from truc_agents.policies.loading import CHAMPION, Agent, agent_name, default_opponent, load_all
from truc_agents.policies.scripted import BUILT_IN
from truc_agents.solver.response import best_response
from truc_agents.solver.size import require_solvable
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_choice
from truc_env.policy import Policy
from truc_env.rules import Rules, RulesLike
from truc_env.tables.tables import episode_code

MAX_AGENTS = 100
ANCHOR = "honest"  # is rated 0 on the ladder
_POWER = 2.8  # standard errors: a 95% test finds a gap this large four times in five


@dataclass(frozen=True)
class Undecided:
    """Two agents whose interval holds 50%. If the gap is real, about this many matches show it."""

    a: str
    b: str
    win_rate: float
    matches_needed: int | None


@dataclass(frozen=True)
class Tournament:
    """Lists follow `agents`, and `win_rates[i][j]` is agent i's against agent j."""

    agents: list[str]
    win_rates: list[list[float]]
    intervals: list[list[list[float]]]
    ratings: list[float]
    rating_intervals: list[list[float]]
    nash_weights: list[float]
    nash_average: list[float]
    cycles: list[list[str]]
    undecided: list[Undecided]
    exploitability: list[float] | None
    matches: int  # of each pair
    episode: str
    rules: Rules
    policies: list[Policy] = field(repr=False, compare=False)

    def ranking(self) -> list[int]:
        return sorted(range(len(self.agents)), key=lambda n: -self.ratings[n])

    def csv(self) -> str:
        """A row for each agent, with its figures and then its results against each other."""
        text = io.StringIO()
        figures = ["rating", "rating_low", "rating_high", "nash_average", "nash_weight"]
        against = [
            f"{part} vs {name}" for name in self.agents for part in ("win_rate", "low", "high")
        ]
        writer = csv.writer(text)
        writer.writerow(["agent", *figures, "exploitability", *against])
        for n, name in enumerate(self.agents):
            results = np.column_stack([self.win_rates[n], self.intervals[n]]).ravel().tolist()
            own = [
                self.ratings[n],
                *self.rating_intervals[n],
                self.nash_average[n],
                self.nash_weights[n],
            ]
            exploitability = "" if self.exploitability is None else self.exploitability[n]
            # A spreadsheet would run a name such as "=1+1" as a formula.
            cell = f"'{name}" if name.lstrip()[:1] in tuple("=+-@") else name
            writer.writerow([cell, *own, exploitability, *results])
        return text.getvalue()


def tournament(
    agents: Sequence[Agent],
    rules: RulesLike | None = None,
    matches: int = 2000,
    seed: int = 0,
    *,
    episode: str = "match",
    checkpoints: bool = False,
    ladder: bool = False,
    exploitability: bool = False,
    progress: Callable[[float, str], None] | None = None,
    **options: Any,
) -> Tournament:
    """Play `matches` between each pair of agents.

    With `checkpoints`, or when it is the only agent, a run folder stands for all its checkpoints.
    `ladder` adds the built-in agents, and rates `honest` 0.
    """
    agents = [agents] if isinstance(agents, str | os.PathLike) else list(agents)
    if checkpoints or (len(agents) == 1 and not ladder):
        agents = [each for agent in agents for each in _checkpoints(agent)]
    if len(agents) > MAX_AGENTS or (len(agents) < 2 and not ladder):
        raise TrucError(f"a tournament takes 2 to {MAX_AGENTS} agents, not {len(agents)}.")
    policies, rules = load_all(agents, rules, **options)
    names = [agent_name(agent) for agent in agents]
    if ladder:
        rungs = [*BUILT_IN, *[CHAMPION] * (default_opponent(rules) == CHAMPION)]
        added = [name for name in rungs if name not in names]
        names, policies = names + added, policies + load_all(added, rules)[0]
    episode = check_choice("episode", episode, ("match", "hand"))
    if exploitability:
        require_solvable(rules)
    report = progress or (lambda done, text: None)
    names = _distinct(names)

    totals, buckets, sizes = _play(policies, rules, episode, matches, seed, report)
    rates, intervals = np.full((len(names),) * 2, 0.5), np.full((len(names), len(names), 2), 0.5)
    for (i, j), total in totals.items():
        rates[i, j], intervals[i, j] = total.value, total.interval()
        rates[j, i], intervals[j, i] = 1 - rates[i, j], 1 - intervals[i, j, ::-1]
    played = int(sizes.sum())
    # All pairs played the same deals, so the bootstrap draws deals, not results.
    draws = resamples(len(sizes), seed)
    drawn = np.moveaxis(buckets @ draws.T / (draws @ sizes), -1, 0)
    rated = ratings.bradley_terry(np.concatenate([rates[None], drawn]), played)
    rated -= rated[:, [names.index(ANCHOR)]] if ladder else 0
    weights, averages = ratings.nash_average(rates)
    leaks = None
    if exploitability:
        leaks = [
            best_response(p, rules, episode, (0, 0), None, report).exploitability for p in policies
        ]
    return Tournament(
        names,
        rates.tolist(),
        intervals.tolist(),
        rated[0].tolist(),
        np.quantile(rated[1:], [0.025, 0.975], axis=0).T.tolist(),
        weights.tolist(),
        averages.tolist(),
        [[names[n] for n in cycle] for cycle in ratings.cycles(intervals[..., 0] > 0.5)],
        [
            Undecided(names[i], names[j], total.value, _matches_needed(total))
            for (i, j), total in totals.items()
            if intervals[i, j, 0] <= 0.5 <= intervals[i, j, 1]
        ],
        leaks,
        played,
        episode,
        rules,
        policies,
    )


def _checkpoints(agent: Agent) -> Sequence[Agent]:
    named = isinstance(agent, str | os.PathLike) and agent not in BUILT_IN
    return (checkpoints_of(Path(agent_name(agent)).expanduser()) if named else []) or [agent]


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    return [
        f"{name} ({seen[name]})" if seen.update([name]) or seen[name] > 1 else name
        for name in names
    ]


def _play(
    policies: list[Policy],
    rules: Rules,
    episode: str,
    matches: int,
    seed: int,
    report: Callable[[float, str], None],
) -> tuple[dict[tuple[int, int], Ratio], Array, Array]:
    """Each pair's total, wins[i, j, bucket of deals], and the matches in each bucket."""
    work = list(blocks(matches, seed))
    pairs = sum(block.pairs for block in work)
    sizes = 2.0 * np.diff(np.minimum(np.arange(BUCKETS + 1), pairs % BUCKETS)) + 2 * (
        pairs // BUCKETS
    )
    sizes = sizes[sizes > 0]
    totals = {pair: Ratio() for pair in itertools.combinations(range(len(policies)), 2)}
    wins = np.eye(len(policies))[..., None] * sizes / 2

    def play(job: tuple[tuple[int, int], Block]) -> tuple[tuple[int, int], Block, Array]:
        lineup = [policies[n] for n in job[0]] * (rules.players // 2)
        return *job, play_block(rules, episode_code(episode), lineup, job[1]).wins

    jobs = itertools.product(totals, work)
    for done, ((i, j), block, won) in enumerate(
        parallel_map(play, jobs, threads_for(*policies)), 1
    ):
        totals[i, j].add(won, np.full(len(won), 2))
        bucket = (block.first_pair + np.arange(len(won))) % BUCKETS
        wins[i, j] += np.bincount(bucket, won, len(sizes))
        wins[j, i] += np.bincount(bucket, 2 - won, len(sizes))
        report(done / (len(totals) * len(work)), "")
    return totals, wins, sizes


def _matches_needed(total: Ratio) -> int | None:
    gap = abs(total.value - 0.5)
    if gap < 1e-12:
        return None
    low, high = total.interval()
    needed = total.y * (_POWER * (high - low) / 2 / 1.96 / gap) ** 2
    return int(round(needed, 1 - math.floor(math.log10(needed))))
