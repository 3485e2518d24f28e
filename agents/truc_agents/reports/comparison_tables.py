"""A comparison as sentences and rows of text, for the terminal and for a page alike."""

import math
from collections.abc import Sequence
from statistics import fmean

from truc_agents.evaluation.comparing.results import Comparison, Group, Mean, Pair, can_rank
from truc_agents.evaluation.exploitability.bound import steps_to_rank
from truc_agents.reports.wording import Table, percent, signed

_MOST_FINDINGS = 12


def title(result: Comparison) -> str:
    version = result.benchmark
    return (
        "A comparison of recipes" if version is None else f"The Truc benchmark, version {version}"
    )


def unit(group: Group) -> str:
    return "points a hand" if group.episode == "hand" else "share of matches over one half"


def quantity(group: Group) -> str:
    return "exploitability" if group.exact else "lower bound on exploitability"


def method(result: Comparison, group: Group) -> str:
    how = "Exploitability is exact"
    if not group.exact:
        how = (
            "Exploitability is a lower bound: what an exploiter wins after "
            f"{result.exploiter_steps:,} decisions of training"
        )
    where = "for a hand at 0-0, in points" if group.episode == "hand" else f"as a {unit(group)}"
    return f"{how}, {where}. Intervals are 95%, over seeds."


def _interval(interval: Sequence[float]) -> Sequence[float] | None:
    return None if math.isnan(interval[0]) else interval


def _plain(mean: float, interval: Sequence[float]) -> str:
    return signed(mean, _interval(interval)).replace("+", "")


def _share(found: Mean) -> str:
    return percent(found.mean, _interval(found.interval))


def finals(groups: Sequence[Group]) -> Table:
    rows = [
        [
            group.name,
            str(group.seeds),
            f"{fmean(run.curve[-1].decisions for run in group.runs):,.0f}",
            f"{fmean(run.curve[-1].seconds for run in group.runs):,.0f}",
            _plain(group.mean, group.interval),
        ]
        for group in groups
    ]
    header = ["recipe", "seeds", "decisions", "seconds", quantity(groups[0])]
    if any(group.iqm for group in groups):
        header.append("interquartile mean")
        for row, iqm in zip(rows, (group.iqm for group in groups), strict=True):
            row.append(_plain(iqm.mean, iqm.interval) if iqm else "-")
    return header, rows


def bluffing(groups: Sequence[Group]) -> Table:
    header = ["recipe", *(name.replace("_", " ") for name in groups[0].bluffs)]
    return header, [[group.name, *map(_share, group.bluffs.values())] for group in groups]


def _pairs(result: Comparison, game: str) -> list[Pair]:
    return [pair for pair in result.pairs if pair.game == game]


def _for_points(game: str) -> bool:
    return game.endswith("hands")


def head_to_head_caption(result: Comparison, game: str) -> str:
    payoff, games = ("points a hand", "hands") if _for_points(game) else ("win rate", "matches")
    return (
        f"Each row's {payoff} against each column, ± its margin over seeds, in "
        f"{result.matches:,} duplicate {games} a seed. Winning here does not make a recipe better."
    )


def head_to_head(result: Comparison, game: str) -> Table:
    names, cells = [group.name for group in result.games()[game]], {}
    for pair in _pairs(result, game):
        mean, (low, high) = pair.head_to_head.mean, pair.head_to_head.interval
        margin = max(mean - low, high - mean)
        for key, value in ((pair.a, pair.b), mean), ((pair.b, pair.a), None):
            if _for_points(game):
                figure, within = f"{-mean if value is None else value:+z.3f}", f" ±{margin:.3f}"
            else:
                figure = f"{100 * (1 - mean if value is None else value):.1f}"
                within = f" ±{100 * margin:.1f}"
            cells[key] = figure if math.isnan(margin) else figure + within
    rows = [
        [f"{number} {name}", *(cells.get((name, other), "") for other in names)]
        for number, name in enumerate(names, 1)
    ]
    return ["", *(str(number + 1) for number in range(len(names)))], rows


def findings(result: Comparison, game: str) -> list[str]:
    pairs = _pairs(result, game)
    if pairs and not can_rank(result.games()[game][0], result.exploiter_steps):
        least = steps_to_rank()
        return [
            "These bounds tell no recipes apart, as so short an exploiter is not known to put "
            "agents in their true order."
            + (f" That takes --exploiter-steps {least}." if least < math.inf else "")
        ]
    if pairs and not any(_interval(pair.difference.interval) for pair in pairs):
        return ["With one seed, recipes cannot be told apart."]
    lines = [
        f"{pair.a} and {pair.b} cannot be told apart: "
        + (
            f"they differ by {_plain(pair.difference.mean, pair.difference.interval)}."
            if _interval(pair.difference.interval)
            else "that takes at least two seeds of each."
        )
        for pair in pairs
        if not pair.told_apart
    ]
    if len(lines) > _MOST_FINDINGS:
        lines[_MOST_FINDINGS:] = [f"The JSON result has {len(lines) - _MOST_FINDINGS} more."]
    elif len(lines) < len(pairs):
        lines.append(f"Every {'other ' if lines else ''}pair can be told apart.")
    best = result.games()[game][0].name
    return lines + [
        f"A run of {best} improves on one of {pair.b} with a probability of {_share(chance)}."
        for pair in pairs
        if pair.a == best and (chance := pair.improvement)
    ]
