"""What a comparison finds. Every interval here is 95%, and over seeds."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import stdtrit

from truc_agents.analysis.intervals import Interval
from truc_agents.evaluation.exploitability.bound import steps_to_rank
from truc_agents.work.results import Result
from truc_agents.work.wording import csv_of
from truc_env.engine.state import Array
from truc_env.rules import Rules

ROBUST_SEEDS = 5  # with fewer, a bootstrap over the runs says nothing


@dataclass(frozen=True)
class Point:
    decisions: int
    seconds: float
    exploitability: float


@dataclass(frozen=True)
class Trial:
    """One seed's run. `curve` ends with the finished agent, whose `bluffs` these are."""

    seed: int
    folder: Path
    curve: list[Point]
    bluffs: dict[str, float]


@dataclass(frozen=True)
class Mean:
    mean: float
    interval: Interval


@dataclass(frozen=True)
class Group:
    """A recipe in one game. `mean` is its final exploitability over `seeds` runs.

    That is in points a hand if `episode` is "hand", and else a share of matches over one half.
    Unless it is `exact`, it is a lower bound. `iqm` is the interquartile mean, given five seeds.
    """

    name: str
    game: str
    seeds: int
    mean: float
    interval: Interval
    exact: bool
    episode: str
    bluffs: dict[str, Mean]
    runs: list[Trial]
    rules: Rules
    iqm: Mean | None = None


@dataclass(frozen=True)
class Pair:
    """Two recipes of one game, where `a` is the less exploitable on average.

    `difference` is b's exploitability less a's. `head_to_head` is a's win rate against b, or in
    single hands its points a hand. `improvement` is the probability that a run of a is less
    exploitable than one of b, given five seeds of each.
    """

    game: str
    a: str
    b: str
    difference: Mean
    told_apart: bool
    head_to_head: Mean
    improvement: Mean | None = None


@dataclass(frozen=True)
class Comparison(Result):
    """What `compare` gives. `benchmark` is the benchmark's version, if it was run.

    `groups` are the recipes, from the least exploitable, each with its `name`, `mean`, `interval`
    and `runs`. `pairs` have two recipes' `difference`, and whether they are `told_apart`.
    """

    groups: list[Group]
    pairs: list[Pair]
    folder: Path
    matches: int
    exploiter_steps: int | None
    benchmark: int | None

    def games(self) -> dict[str, list[Group]]:
        games: dict[str, list[Group]] = {}
        for group in self.groups:
            games.setdefault(group.game, []).append(group)
        return games

    def rows(self) -> Iterator[dict[str, Any]]:
        """A row for each point of each run. Its last one is `final`, and has the bluff measures."""
        for group in self.groups:
            for run in group.runs:
                for point in dict.fromkeys(run.curve):
                    final = point == run.curve[-1]
                    row = {"game": group.game, "recipe": group.name, "seed": run.seed}
                    row |= vars(point) | {"exact": group.exact, "final": final}
                    yield row | {n: run.bluffs[n] if final else math.nan for n in group.bluffs}

    def csv(self) -> str:
        return csv_of(self.rows())


def can_rank(group: Group, exploiter_steps: int | None) -> bool:
    """Whether the order of figures like this one's is known to be that of the true ones."""
    return group.exact or (exploiter_steps or 0) >= steps_to_rank()


def over_seeds(values: Sequence[float], low: float = -math.inf, high: float = math.inf) -> Mean:
    """Student's interval, within some limits. One seed has none, and a NaN counts for nothing."""
    values = [value for value in values if not math.isnan(value)]
    mean = statistics.fmean(values) if values else math.nan
    if len(values) < 2:
        return Mean(mean, (math.nan, math.nan))
    half = float(stdtrit(len(values) - 1, 0.975)) * math.sqrt(_squared_error(values))
    return Mean(mean, (max(mean - half, low), min(mean + half, high)))


def difference(first: Sequence[float], second: Sequence[float]) -> Mean:
    """The second mean less the first, by Welch's interval, which lets their spreads differ."""
    gap = statistics.fmean(second) - statistics.fmean(first)
    if min(len(first), len(second)) < 2:
        return Mean(gap, (math.nan, math.nan))
    parts = [(_squared_error(values), len(values) - 1) for values in (first, second)]
    total = sum(error for error, _ in parts)
    freedom = total**2 / sum(error**2 / degrees for error, degrees in parts) if total else 1
    half = float(stdtrit(freedom, 0.975)) * math.sqrt(total)
    return Mean(gap, (gap - half, gap + half))


def _squared_error(values: Sequence[float]) -> float:
    return statistics.variance(values) / len(values)


def interquartile_mean(values: Sequence[float]) -> Mean | None:
    """The mean of the middle half of the runs (Agarwal et al., arXiv 2108.13264)."""
    return _bootstrapped(lambda own, axis: stats.trim_mean(own, 0.25, axis=axis), values)


def probability_of_improvement(first: Sequence[float], second: Sequence[float]) -> Mean | None:
    """That a run of the first has a lower value than a run of the second, as in the same paper."""

    def share(ours: Array, theirs: Array, axis: int) -> Array:
        return (1 + np.sign(theirs[..., None, :] - ours[..., None]).mean(axis=(-2, -1))) / 2

    found = _bootstrapped(share, first, second)
    if found is None:
        return None
    # A bootstrap of runs that never overlap is sure. So many wins of as many pairs show only this.
    sure = 0.025 ** (1 / min(len(first), len(second)))
    return Mean(found.mean, (min(found.interval[0], sure), max(found.interval[1], 1 - sure)))


def _bootstrapped(statistic: Callable[..., Any], *samples: Sequence[float]) -> Mean | None:
    if min(map(len, samples)) < ROBUST_SEEDS:
        return None
    found = stats.bootstrap(
        samples, statistic, n_resamples=2000, batch=50, method="percentile", rng=0
    ).confidence_interval
    value = statistic(*map(np.array, samples), axis=-1)
    return Mean(float(value), (float(found.low), float(found.high)))
