"""95% intervals over independent groups of results, from running sums."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from truc_env.engine.state import Array

Interval = tuple[float, float]

Z = NormalDist().inv_cdf(0.975)
BUCKETS = 256  # a bootstrap pools its groups into this many, so that memory stays flat
DRAWS = 1000
COHORTS = 16  # the independent parts of a sample whose groups may depend on each other
T = 2.1314  # Student's t in place of Z, for that many
FEWEST_GROUPS = COHORTS  # below this a bootstrap says nothing


@dataclass(frozen=True)
class Estimate:
    """`count` is the number of decisions behind it. With none, or too few, `value` is NaN."""

    value: float
    interval: Interval
    count: int


NOTHING = Estimate(math.nan, (math.nan, math.nan), 0)


@dataclass
class Ratio:
    """The sum of x over the sum of y, where each independent group gives one x and one y.

    Groups that are added with their `cohorts` may depend on the others in theirs. The interval is
    then at least that of the cohorts' own sums.
    """

    groups: int = 0
    x: float = 0.0
    y: float = 0.0
    xx: float = 0.0
    xy: float = 0.0
    yy: float = 0.0
    by_cohort: Array | None = field(default=None, compare=False)  # the sums of x, and of y

    def add(self, x: Array, y: Array, cohorts: Array | None = None) -> "Ratio":
        x, y = np.asarray(x, float), np.asarray(y, float)
        if cohorts is not None:
            sums = np.array([np.bincount(cohorts, each, COHORTS) for each in (x, y)])
            self.by_cohort = sums if self.by_cohort is None else self.by_cohort + sums
        self.groups += len(x)
        self.x += float(x.sum())
        self.y += float(y.sum())
        self.xx += float((x * x).sum())
        self.xy += float((x * y).sum())
        self.yy += float((y * y).sum())
        return self

    @property
    def value(self) -> float:
        return self.x / self.y if self.y else math.nan

    def _squares(self, centre: float) -> float:
        squares = max(self.xx - 2 * centre * self.xy + centre**2 * self.yy, 0.0)
        if self.by_cohort is None or self.groups <= COHORTS:
            return squares
        between = float(((self.by_cohort[0] - self.value * self.by_cohort[1]) ** 2).sum())
        return max(squares, between * COHORTS / (COHORTS - 1) * (T / Z) ** 2)

    @property
    def error(self) -> float:
        """The standard error, by the delta method."""
        return math.sqrt(self._squares(self.value)) / self.y if self.y else math.nan

    def interval(self, low: float = 0.0, high: float = 1.0) -> Interval:
        """The interval of a ratio that lies between `low` and `high`.

        As in Agresti and Coull (1998), made-up groups at both extremes keep it honest when the
        results are few or all alike. They may widen it but not move it, or it would miss a
        ratio that is near an extreme. In large samples they count for nothing.
        """
        if not self.y:
            return low, high
        size, extra = self.yy / self.y, Z**2 / 2
        total = self.y + 2 * extra * size
        centre = (self.x + extra * size * (low + high)) / total
        made_up = extra * size**2 * ((low - centre) ** 2 + (high - centre) ** 2)
        half = Z * math.sqrt(self._squares(centre) + made_up) / total
        return max(low, min(centre, self.value) - half), min(high, max(centre, self.value) + half)

    def estimate(self, low: float = 0.0, high: float = 1.0) -> Estimate:
        """For a mean over decisions, where y counts them."""
        return Estimate(self.value, self.interval(low, high), int(self.y)) if self.y else NOTHING

    def times(self, factor: float) -> "Ratio":
        """The sums of a sample with the same results, and `factor` times the size."""
        x, y, xx, xy, yy = (factor * v for v in (self.x, self.y, self.xx, self.xy, self.yy))
        larger = Ratio(round(factor * self.groups), x, y, xx, xy, yy)
        if self.by_cohort is not None:  # as if there were more cohorts, of the same size
            larger.by_cohort = math.sqrt(factor) * self.by_cohort
        return larger


@dataclass
class Skewed(Ratio):
    """A ratio whose groups keep far inside what the rules allow, so that made-up groups at those
    extremes would swamp them. Its own stand as far out as the farthest real one."""

    least: float = math.inf
    most: float = -math.inf

    def add(self, x: Array, y: Array, cohorts: Array | None = None) -> "Skewed":
        super().add(x, y, cohorts)
        self.least = min(self.least, np.min(x / y, initial=math.inf))
        self.most = max(self.most, np.max(x / y, initial=-math.inf))
        return self

    def around(self, unseen: float, low: float, high: float) -> Interval:
        """The interval, within limits. `unseen` is the least that a rare group may stand out."""
        if self.groups < 2:
            return low, high
        reach = max(self.most - self.value, self.value - self.least, unseen)
        ends = np.clip(self.interval(self.value - reach, self.value + reach), low, high)
        return float(ends[0]), float(ends[1])


def resamples(buckets: int, seed: int) -> Array:
    """[draw, bucket]: how often each draw of a bootstrap takes each bucket of groups."""
    rng = np.random.default_rng(seed)
    return rng.multinomial(buckets, np.full(buckets, 1 / buckets), DRAWS).astype(float)


def margin(draws: Array, groups: int) -> float:
    """Half of Student's interval, from a bootstrap's draws over so many groups."""
    from scipy.special import stdtrit  # slow to import, and a duel has no need of it

    return float(stdtrit(groups - 1, 0.975) * np.nanstd(draws) * math.sqrt(groups / (groups - 1)))
