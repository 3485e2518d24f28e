"""What a raise gives away: the KL divergence of strength after a raise from strength before it."""

import math

import numpy as np

from truc_agents.analysis.bluffs.decisions import BINS, Columns, strength_bins
from truc_agents.analysis.intervals import (
    BUCKETS,
    FEWEST_GROUPS,
    NOTHING,
    Estimate,
    Z,
    margin,
    resamples,
)
from truc_env.engine.state import Array
from truc_env.rules.constants import HAND, MAX_PLAYERS

_SHAPE = (BUCKETS, HAND * MAX_PLAYERS * 2, BINS)  # groups, spots, strengths
_FEWEST_RAISES = 100  # below this a bootstrap says nothing


class Bits:
    """Counts the chances to raise, and the raises, by spot and by strength."""

    def __init__(self) -> None:
        self._chances, self._raises = np.zeros((2, *_SHAPE))

    def add(self, columns: Columns, raised: Array) -> None:
        spot = (columns["trick"] - 1) * MAX_PLAYERS + columns["position"]
        where = columns["group"] % BUCKETS, 2 * spot + columns["answering"], strength_bins(columns)
        cells = np.ravel_multi_index(where, _SHAPE)
        for counts, rows in ((self._chances, columns["may_raise"]), (self._raises, raised)):
            counts += np.bincount(cells[rows], minlength=counts.size).reshape(_SHAPE)

    def estimate(self) -> Estimate:
        """A plug-in estimate of information is biased upward, so the bootstrap's bias is taken off.

        That bias is itself uncertain in a small sample, so the interval is widened by it.
        """
        raises, groups = int(self._raises.sum()), int(self._raises.any(axis=(1, 2)).sum())
        if not raises:
            return NOTHING
        if raises < _FEWEST_RAISES or groups < FEWEST_GROUPS:
            return Estimate(math.nan, (0.0, math.inf), raises)
        draws = np.vstack([np.ones(BUCKETS), resamples(BUCKETS, 0)])
        spots = self._raises.any(axis=(0, 2))
        before, after = (np.tensordot(draws, n[:, spots], 1) for n in (self._chances, self._raises))
        with np.errstate(divide="ignore", invalid="ignore"):
            rates = after.sum(axis=2, keepdims=True) / before.sum(axis=2, keepdims=True)
            bits = np.nansum(after * np.log2(after / before / rates), axis=(1, 2))
            bits /= after.sum(axis=(1, 2))
        bias = np.nanmean(bits[1:]) - bits[0]
        value = bits[0] - bias
        # The last term keeps some doubt when every decision went the same way.
        half = math.hypot(margin(bits[1:], groups), bias, Z**2 / raises)
        low, middle, high = (
            max(float(x), 0.0) for x in (value - half, value, max(value, 0) + half)
        )
        return Estimate(middle, (low, high), raises)
