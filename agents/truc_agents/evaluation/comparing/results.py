"""What a comparison finds. Every interval here is 95%, and over seeds."""

import csv
import io
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scipy.special import stdtrit

from truc_agents.analysis.intervals import Interval
from truc_agents.evaluation.exploitability.bound import steps_to_rank
from truc_agents.work.wording import printable, spreadsheet_text
from truc_env.rules import Rules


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
    Unless it is `exact`, it is a lower bound.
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


@dataclass(frozen=True)
class Pair:
    """Two recipes of one game, where `a` is the less exploitable on average.

    `difference` is b's exploitability less a's. `head_to_head` is a's win rate against b, or in
    single hands its points a hand.
    """

    game: str
    a: str
    b: str
    difference: Mean
    told_apart: bool
    head_to_head: Mean


@dataclass(frozen=True)
class Comparison:
    """Within each game, `groups` run from the least exploitable. `benchmark` is its version."""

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

    def csv(self) -> str:
        """A row for each point of each run. Its last one is `final`, and has the bluff measures."""
        text, names = io.StringIO(), list(self.groups[0].bluffs)
        writer = csv.writer(text)
        figures = ["decisions", "seconds", "exploitability", "exact", "final"]
        writer.writerow(["game", "recipe", "seed", *figures, *names])
        for group in self.groups:
            labels = [spreadsheet_text(printable(each)) for each in (group.game, group.name)]
            for run in group.runs:
                for point in dict.fromkeys(run.curve):
                    final = point == run.curve[-1]
                    found = [run.bluffs[name] if final else math.nan for name in names]
                    cells = [*vars(point).values(), group.exact, final]
                    cells += ["" if math.isnan(value) else value for value in found]
                    writer.writerow([*labels, run.seed, *cells])
        return text.getvalue()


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
