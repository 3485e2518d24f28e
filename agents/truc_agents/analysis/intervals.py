"""95% intervals over independent groups of results, from running sums."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from truc_env.engine.state import Array

Z = NormalDist().inv_cdf(0.975)
BUCKETS = 256  # a bootstrap pools its groups into this many, so that memory stays flat
_DRAWS = 1000


@dataclass
class Ratio:
    """The sum of x over the sum of y, where each independent group gives one x and one y."""

    groups: int = 0
    x: float = 0.0
    y: float = 0.0
    xx: float = 0.0
    xy: float = 0.0
    yy: float = 0.0

    def add(self, x: Array, y: Array) -> "Ratio":
        x, y = np.asarray(x, float), np.asarray(y, float)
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
        return max(self.xx - 2 * centre * self.xy + centre**2 * self.yy, 0.0)

    @property
    def error(self) -> float:
        """The standard error, by the delta method."""
        return math.sqrt(self._squares(self.value)) / self.y if self.y else math.nan

    def interval(self, low: float = 0.0, high: float = 1.0) -> tuple[float, float]:
        """The interval of a ratio that lies between `low` and `high`.

        As in Agresti and Coull (1998), made-up groups at both extremes keep it honest when the
        results are few or all alike. In large samples they count for nothing.
        """
        if not self.y:
            return low, high
        size, extra = self.yy / self.y, Z**2 / 2
        total = self.y + 2 * extra * size
        centre = (self.x + extra * size * (low + high)) / total
        made_up = extra * size**2 * ((low - centre) ** 2 + (high - centre) ** 2)
        half = Z * math.sqrt(self._squares(centre) + made_up) / total
        return max(low, min(centre - half, self.value)), min(high, max(centre + half, self.value))


def resamples(buckets: int, seed: int) -> Array:
    """[draw, bucket]: how often each draw of a bootstrap takes each bucket of groups."""
    rng = np.random.default_rng(seed)
    return rng.multinomial(buckets, np.full(buckets, 1 / buckets), _DRAWS).astype(float)
