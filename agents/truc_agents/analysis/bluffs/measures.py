"""The measures of bluffing, each with a 95% interval. docs/bluffing.md defines them."""

import math
from dataclasses import dataclass

import numpy as np

from truc_agents.analysis.bluffs.decisions import Columns
from truc_agents.analysis.intervals import BUCKETS, Ratio, resamples
from truc_env.engine.state import Array
from truc_env.rules.constants import HAND, MAX_PLAYERS

BINS = 10
STRONG = 2 / 3


@dataclass(frozen=True)
class Estimate:
    """`count` is the number of decisions behind it. With none, `value` is NaN."""

    value: float
    interval: tuple[float, float]
    count: int


NOTHING = Estimate(math.nan, (math.nan, math.nan), 0)


def _mean(
    columns: Columns, values: Array, among: Array, low: float = 0, high: float = 1
) -> Estimate:
    """The mean of `values` over some decisions. Those of one group are not independent."""
    if not among.any():
        return NOTHING
    _, group = np.unique(columns["group"][among], return_inverse=True)
    ratio = Ratio().add(np.bincount(group, values[among]), np.bincount(group))
    return Estimate(ratio.value, ratio.interval(low, high), int(among.sum()))


def _bins(columns: Columns) -> Array:
    return np.minimum((columns["strength"] * BINS + 1e-9).astype(int), BINS - 1)


def measure(columns: Columns, threshold: float) -> dict[str, Estimate]:
    able, answering, bluff = columns["may_raise"], columns["answering"], columns["bluff"]
    raised, strengths = columns["action"] == "raise", columns["strength"]
    weak, strong = strengths < threshold, strengths > max(STRONG, threshold)
    earned = columns["points"] - columns["points_without"]
    most = float(np.nanmax(abs(earned), initial=1))
    break_even = 2 * columns["stake"] / (columns["stake"] + columns["offer"])
    return {
        "raise_rate": _mean(columns, raised, able),
        "bluff_share": _mean(columns, bluff, raised),
        "weak_share": _mean(columns, weak, able),
        "bluff_success": _mean(columns, columns["answer"] == "fold", bluff),
        "bluff_earnings": _mean(columns, earned, bluff, -most, most),
        "weak_raise_rate": _mean(columns, raised, able & weak),
        "middle_raise_rate": _mean(columns, raised, able & ~weak & ~strong),
        "strong_raise_rate": _mean(columns, raised, able & strong),
        "slow_play": _mean(columns, np.isin(columns["action"], ("card", "accept")), able & strong),
        "defence": _mean(columns, columns["action"] != "fold", answering),
        "break_even": _mean(columns, break_even, answering),
        "raise_bits": _bits(columns, raised),
    }


def by_strength(columns: Columns) -> dict[str, list[Estimate]]:
    """How often it raises, and how often it plays on when raised, in each tenth of strength."""
    action, bins = columns["action"], _bins(columns)
    curves = {"raise": (action == "raise", "may_raise"), "accept": (action != "fold", "answering")}
    return {
        name: [_mean(columns, made, columns[among] & (bins == n)) for n in range(BINS)]
        for name, (made, among) in curves.items()
    }


def breakdown(columns: Columns, threshold: float) -> dict[str, dict[str, dict[str, Estimate]]]:
    """All the measures again, by trick, seat, stake and score."""
    lead = np.sign(columns["our_score"] - columns["their_score"])
    keys = {name: columns[name] for name in ("trick", "seat", "stake")} | {"score": lead}
    return {
        name: {
            ("behind", "level", "ahead")[value + 1] if name == "score" else str(value): measure(
                {column: values[key == value] for column, values in columns.items()}, threshold
            )
            for value in np.unique(key).tolist()
        }
        for name, key in keys.items()
    }


def _bits(columns: Columns, raised: Array) -> Estimate:
    """The KL divergence of strength after a raise from strength before it, within like spots.

    A plug-in estimate of information is biased upward, so the bootstrap's bias is taken off.
    """
    able = columns["may_raise"]
    if not raised.any():
        return NOTHING
    spot = ((columns["trick"] - 1) * MAX_PLAYERS + columns["position"]) * 2 + columns["answering"]
    shape = (BUCKETS, HAND * MAX_PLAYERS * 2, BINS)
    cells = np.ravel_multi_index((columns["group"] % BUCKETS, spot, _bins(columns)), shape)
    draws = np.vstack([np.ones(BUCKETS), resamples(BUCKETS, 0)])
    before, after = (
        (draws @ np.bincount(cells[rows], minlength=math.prod(shape)).reshape(BUCKETS, -1)).reshape(
            -1, *shape[1:]
        )
        for rows in (able, raised)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = (
            after / after.sum(axis=2, keepdims=True) / (before / before.sum(axis=2, keepdims=True))
        )
        bits = np.nansum(after * np.log2(odds), axis=(1, 2)) / after.sum(axis=(1, 2))
    low, middle, high = np.maximum(2 * bits[0] - np.nanquantile(bits[1:], [0.975, 0.5, 0.025]), 0)
    return Estimate(float(middle), (float(low), float(high)), int(raised.sum()))


def style(measures: dict[str, Estimate]) -> str:
    """One sentence on what the raises are. It claims only what the intervals support."""
    weak, middle, strong = (measures[f"{band}_raise_rate"] for band in ("weak", "middle", "strong"))
    if not measures["bluff_share"].count:
        return "It never raises."
    if not strong.interval[0] > 1.2 * measures["raise_rate"].value:
        return (
            "Its raises do not follow its cards, so its weak raises are noise, not skilled bluffs."
        )
    if measures["bluff_share"].value < 0.02:
        return "It raises for value, and all but never bluffs."
    if weak.interval[0] > middle.interval[1]:
        return "Its raises are polarised: it raises strong and weak hands more than middling ones."
    return "It raises mostly for value, and mixes in bluffs."
