"""Bluff measures as sentences and rows of text, for the terminal and for a page alike."""

import math

from truc_agents.analysis.bluffs.bluffing import Bluffs
from truc_agents.analysis.bluffs.decisions import BINS
from truc_agents.analysis.intervals import Estimate
from truc_agents.reports.wording import Table, percent, reply_counts, signed
from truc_agents.work.wording import EPISODES

TITLES = {
    "raise_rate": "raises, when it may",
    "bluff_share": "share of raises that are bluffs",
    "weak_share": "that share, if it ignored its cards",
    "bluff_success": "bluffs that make them fold",
    "bluff_earnings": "points a bluff earns over not raising",
    "weak_raise_rate": "raises when weak",
    "middle_raise_rate": "raises when middling",
    "strong_raise_rate": "raises when strong",
    "slow_play": "slow play: strong, and does not raise",
    "defence": "defends against a raise",
    "break_even": "defence at which a bluff breaks even",
    "raise_bits": "bits that a raise gives away",
}
_GESTURES = {
    "cards_bits": "bits that a gesture tells of the cards",
    "count_bits": "and of the count",
    "partner_change": "another gesture changes the partner's move",
    "rivals_change": "and the move of a rival who saw it",
    "misleading": "gestures that mislead",
}
_BRIEF = ("raise_rate", "bluff_share", "bluff_success", "defence")


def summary(result: Bluffs) -> str:
    kind = {"match": "hands of matches", "hand": "single hands", None: "hands"}[result.episode]
    over = f"{result.hands:,} {kind}"
    if result.policy is None:
        whose = "All players" if result.seat is None else f"Seat {result.seat}"
        played = f"{whose} in {result.agent}, over {over} of {result.rules.name}."
    else:
        against = result.opponent or "itself"
        played = f"{result.agent} against {against} in {result.rules.name}, over {over}."
    text = f"{played} A bluff is a raise below strength {result.threshold:.3g}. Intervals are 95%."
    if result.open_cards:
        text += (
            " These hands cannot be played on without a bluff, so what it earns is counted from"
            " perfect play of the open cards."
        )
    if result.envit:
        text += " In the envit, a call counts as a raise, and strength is that of the count."
    if result.equilibrium is not None:
        text += f" The equilibrium plays {EPISODES[str(result.episode)]} against itself."
    return " ".join([text, *reply_counts(result.replies)])


def _cell(name: str, estimate: Estimate) -> str:
    if estimate.count and math.isnan(estimate.value):
        return "too few to tell"
    if name.endswith("_bits"):
        return signed(estimate.value, estimate.interval, places=2).replace("+", "")
    if name == "bluff_earnings":
        return signed(estimate.value, estimate.interval, places=2)
    return percent(estimate.value, None if name == "break_even" else estimate.interval)


def _beside(result: Bluffs) -> dict[str, Bluffs]:
    if result.equilibrium is None:
        return {"agent": result}
    return {"agent": result, "equilibrium": result.equilibrium}


def measures(result: Bluffs) -> Table:
    sides = _beside(result)
    rows = [[TITLES[n], *(_cell(n, side.measures[n]) for side in sides.values())] for n in TITLES]
    return ["measure", *sides], rows


def side_measures(result: Bluffs) -> list[Table]:
    """Of the envit, where a call counts as a raise, and of gestures."""
    parts = ("the envit", TITLES, result.envit), ("gestures", _GESTURES, result.gestures)
    return [
        ([part, "agent"], [[titles[name], _cell(name, each)] for name, each in found.items()])
        for part, titles, found in parts
        if found
    ]


def strengths(result: Bluffs) -> Table:
    curves = {
        f"{call}s" if side is result else f"{name} {call}s": curve
        for name, side in _beside(result).items()
        for call, curve in side.by_strength.items()
    }
    rows = [
        [
            f"{n / BINS:.1f} to {(n + 1) / BINS:.1f}",
            *(_cell("", curve[n]) for curve in curves.values()),
        ]
        for n in range(BINS)
    ]
    return ["strength", *curves], rows


def _listing(first: str, parts: dict[str, dict[str, Estimate]], brief: bool) -> Table:
    names = _BRIEF if brief else tuple(TITLES)
    rows = [[part, *(_cell(name, found[name]) for name in names)] for part, found in parts.items()]
    return [first, *(name.replace("_", " ") for name in names)], rows


def parts(result: Bluffs, brief: bool) -> Table:
    found = {f"{key} {value}": m for key, split in result.by.items() for value, m in split.items()}
    return _listing("where", found, brief)


def history(result: Bluffs, brief: bool = True) -> Table:
    return _listing("decisions", {f"{count:,}": m for count, m in result.history.items()}, brief)
