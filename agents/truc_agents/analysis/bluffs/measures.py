"""The measures of bluffing, each with a 95% interval. docs/reference/measures.md defines them.

They are running sums, so the decisions can come in batches. A batch holds whole groups.
"""

from collections import defaultdict

import numpy as np

from truc_agents.analysis.bluffs.bits import Bits
from truc_agents.analysis.bluffs.decisions import BINS, Columns, strength_bins
from truc_agents.analysis.intervals import Estimate, Ratio
from truc_env.engine.state import Array
from truc_env.rules import Rules
from truc_env.rules.options import most_points

STRONG = 2 / 3
_SCORES = ("behind", "level", "ahead")


def _add(ratio: Ratio, columns: Columns, values: Array, among: Array) -> None:
    """Add to a mean of `values` over some decisions. Those of one group are not independent."""
    _, group = np.unique(columns["group"][among], return_inverse=True)
    ratio.add(np.bincount(group, values[among]), np.bincount(group))


class Measures:
    def __init__(self, rules: Rules, threshold: float) -> None:
        self._rules, self._threshold = rules, threshold
        self._means: dict[str, Ratio] = defaultdict(Ratio)
        self._bits = Bits()

    def add(self, columns: Columns) -> None:
        able, answering, bluff = columns["may_raise"], columns["answering"], columns["bluff"]
        raised, folded = columns["action"] == "raise", columns["action"] == "fold"
        weak = columns["strength"] < self._threshold
        strong = ~weak & (columns["strength"] > STRONG)
        stake = columns["stake"]
        means = {
            "raise_rate": (raised, able),
            "bluff_share": (bluff, raised),
            "weak_share": (weak, able),
            "bluff_success": (columns["answer"] == "fold", bluff),
            "bluff_earnings": (columns["points"] - columns["points_without"], bluff),
            "weak_raise_rate": (raised, able & weak),
            "middle_raise_rate": (raised, able & ~weak & ~strong),
            "strong_raise_rate": (raised, able & strong),
            "slow_play": (~raised & ~folded, able & strong),
            "defence": (~folded, answering),
            "break_even": (2 * stake / (stake + columns["offer"]), answering),
        }
        for name, (values, among) in means.items():
            _add(self._means[name], columns, values, among)
        self._bits.add(columns, raised)

    def estimates(self) -> dict[str, Estimate]:
        swing = 2 * most_points(self._rules)
        return {
            name: mean.estimate(-swing, swing) if name == "bluff_earnings" else mean.estimate()
            for name, mean in self._means.items()
        } | {"raise_bits": self._bits.estimate()}


class Curves:
    """How often it raises, and how often it plays on when raised, in each tenth of strength."""

    def __init__(self) -> None:
        self._means = {call: [Ratio() for _ in range(BINS)] for call in ("raise", "accept")}

    def add(self, columns: Columns) -> None:
        action, bins = columns["action"], strength_bins(columns)
        for call, made, among in (
            ("raise", action == "raise", columns["may_raise"]),
            ("accept", action != "fold", columns["answering"]),
        ):
            for number, mean in enumerate(self._means[call]):
                _add(mean, columns, made, among & (bins == number))

    def estimates(self) -> dict[str, list[Estimate]]:
        return {call: [mean.estimate() for mean in means] for call, means in self._means.items()}


class Breakdown:
    """All the measures again, by trick, seat, stake and score."""

    def __init__(self, rules: Rules, threshold: float) -> None:
        self._rules, self._threshold = rules, threshold
        self._parts: dict[str, dict[int, Measures]] = {
            name: {} for name in ("trick", "seat", "stake", "score")
        }

    def add(self, columns: Columns) -> None:
        lead = np.sign(columns["our_score"] - columns["their_score"])
        for name, parts in self._parts.items():
            key = lead if name == "score" else columns[name]
            for value in np.unique(key).tolist():
                if value not in parts:
                    parts[value] = Measures(self._rules, self._threshold)
                rows = np.flatnonzero(key == value)
                parts[value].add({column: values[rows] for column, values in columns.items()})

    def estimates(self) -> dict[str, dict[str, dict[str, Estimate]]]:
        return {
            name: {
                _SCORES[value + 1] if name == "score" else str(value): parts[value].estimates()
                for value in sorted(parts)
            }
            for name, parts in self._parts.items()
        }
