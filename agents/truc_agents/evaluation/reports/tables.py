"""Results as rows of text, for the terminal and for a page alike."""

import os

from truc_agents.analysis.bluffs.bluffing import Bluffs
from truc_agents.analysis.bluffs.measures import BINS, Estimate
from truc_agents.evaluation.tournaments import Tournament
from truc_agents.wording import percent, signed

Table = tuple[list[str], list[list[str]]]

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
_BRIEF = ("raise_rate", "bluff_share", "bluff_success", "defence")
_MOST_FINDINGS = 12


def labels(names: list[str]) -> list[str]:
    """Names without the folders that several of them share, as a run's checkpoints do."""
    nested = [name for name in names if os.sep in name]
    shared = os.path.dirname(nested[0]) if len(nested) > 1 else ""  # noqa: PTH120 (keeps the text)
    while shared and not all(name.startswith(shared + os.sep) for name in nested):
        shared = shared.rpartition(os.sep)[0]
    short = [n.removeprefix(shared + os.sep) if shared else n for n in names]
    short = [name.removesuffix(".safetensors") for name in short]
    return short if len(set(short)) == len(short) else names


def tournament_summary(result: Tournament) -> str:
    games = "matches" if result.episode == "match" else "hands"
    return (
        f"{len(result.agents)} agents in {result.rules.name}, {result.matches:,} {games} a pair "
        "on duplicate deals. Intervals are 95%."
    )


def standings(result: Tournament) -> Table:
    header = ["#", "agent", "rating", "Nash average", "Nash weight"]
    rows = [
        [
            str(place),
            labels(result.agents)[n],
            signed(result.ratings[n], result.rating_intervals[n], places=0),
            percent(result.nash_average[n]),
            percent(result.nash_weights[n]),
            *([] if result.exploitability is None else [f"{result.exploitability[n]:.4f}"]),
        ]
        for place, n in enumerate(result.ranking(), 1)
    ]
    return header + ["exploitability"] * (result.exploitability is not None), rows


def win_rates(result: Tournament) -> Table:
    def cell(i: int, j: int) -> str:
        low, high = result.intervals[i][j]
        return "" if i == j else f"{100 * result.win_rates[i][j]:.1f} ±{50 * (high - low):.1f}"

    order, names = result.ranking(), labels(result.agents)
    rows = [
        [f"{place} {names[i]}", *(cell(i, j) for j in order)] for place, i in enumerate(order, 1)
    ]
    return ["", *(str(place + 1) for place in range(len(order)))], rows


def findings(result: Tournament) -> list[str]:
    short = dict(zip(result.agents, labels(result.agents), strict=True))
    circles = [
        f"A cycle: {' beats '.join(short[name] for name in [*cycle, cycle[0]])}."
        for cycle in result.cycles
    ]
    ties = [
        f"{short[pair.a]} and {short[pair.b]} cannot be told apart ({percent(pair.win_rate)}). "
        + (
            "There is no gap to size a longer test by."
            if pair.matches_needed is None
            else f"If that gap is real, about {pair.matches_needed:,} matches would show it."
        )
        for pair in result.undecided
    ]
    lines = []
    for found in (
        circles or ["There is no significant cycle."],
        ties or ["Every pair can be told apart."],
    ):
        more = len(found) - _MOST_FINDINGS
        lines += found[:_MOST_FINDINGS] + [f"The JSON result has {more} more."] * (more > 0)
    return lines


def bluffs_summary(result: Bluffs) -> str:
    return (
        f"{result.agent} in {result.rules.name}, over {result.hands:,} hands. A bluff is a raise "
        f"below strength {result.threshold:.3g}. Intervals are 95%."
    )


def _cell(name: str, estimate: Estimate) -> str:
    if name == "raise_bits":
        return signed(estimate.value, estimate.interval, places=2).replace("+", "")
    if name == "bluff_earnings":
        return signed(estimate.value, estimate.interval, places=2)
    return percent(estimate.value, None if name == "break_even" else estimate.interval)


def _beside(result: Bluffs) -> dict[str, Bluffs]:
    return {"agent": result} | (
        {} if result.equilibrium is None else {"equilibrium": result.equilibrium}
    )


def measures(result: Bluffs) -> Table:
    sides = _beside(result)
    rows = [[TITLES[n], *(_cell(n, side.measures[n]) for side in sides.values())] for n in TITLES]
    return ["measure", *sides], rows


def strengths(result: Bluffs) -> Table:
    curves = {
        f"{'equilibrium ' * (side is not result)}{call}s": curve
        for side in _beside(result).values()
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
