"""A tournament as sentences and rows of text, for the terminal and for a page alike."""

import os

from truc_agents.evaluation.tournaments import Tournament, Undecided
from truc_agents.reports.wording import Table, percent, reply_counts, signed
from truc_agents.work.wording import EPISODES, printable

_MOST_FINDINGS = 12


def labels(names: list[str]) -> list[str]:
    """Names without the folders that several of them share, as a run's checkpoints do."""
    names = [printable(name) for name in names]
    nested = [name for name in names if os.sep in name]
    shared = os.path.dirname(nested[0]) if len(nested) > 1 else ""  # noqa: PTH120 (keeps the text)
    while shared and not all(name.startswith(shared + os.sep) for name in nested):
        shared = shared.rpartition(os.sep)[0]
    short = [n.removeprefix(shared + os.sep) if shared else n for n in names]
    short = [name.removesuffix(".safetensors") for name in short]
    return short if len(set(short)) == len(short) else names


def summary(result: Tournament) -> str:
    return (
        f"{len(result.agents)} agents in {result.rules.name}, {result.matches:,} "
        f"{EPISODES[result.episode]} a pair on duplicate deals. "
        f"Ratings are {rating_scale(result)}. Intervals are 95%."
    )


def rating_scale(result: Tournament) -> str:
    return "in points a hand" if result.episode == "hand" else "on the Elo scale"


def payoff_name(result: Tournament) -> str:
    """What the episode pays, and so what the agents are judged by."""
    return "points a hand" if result.episode == "hand" else "win rate"


def standings(result: Tournament) -> Table:
    header = ["#", "agent", "rating", "Nash average", "Nash weight"]
    if result.exploitability is not None:
        header.append("exploitability")
    for_points, names, rows = result.episode == "hand", labels(result.agents), []
    for n in result.ranking():
        rating, average = result.ratings[n], result.nash_average[n]
        row = [
            str(1 + sum(other > rating for other in result.ratings)),  # a tie shares its place
            names[n],
            signed(rating, result.rating_intervals[n], places=3 if for_points else 0),
            signed(average) if for_points else percent(average),
            percent(result.nash_weights[n]),
        ]
        if result.exploitability is not None:
            row.append(f"{result.exploitability[n]:z.4f}")
        rows.append(row)
    return header, rows


def pairs_caption(result: Tournament) -> str:
    return f"Each row's {payoff_name(result)} against each column, ± its 95% margin:"


def pairs(result: Tournament) -> Table:
    def cell(i: int, j: int) -> str:
        if result.episode == "hand":
            value, (low, high) = result.points_per_hand[i][j], result.points_intervals[i][j]
            return f"{value:+z.3f} ±{max(value - low, high - value):.3f}"
        value, (low, high) = result.win_rates[i][j], result.intervals[i][j]
        return f"{100 * value:.1f} ±{100 * max(value - low, high - value):.1f}"

    order, names = result.ranking(), labels(result.agents)
    rows = [
        [f"{number} {names[i]}", *("" if i == j else cell(i, j) for j in order)]
        for number, i in enumerate(order, 1)
    ]
    return ["", *(str(number + 1) for number in range(len(order)))], rows


def findings(result: Tournament) -> list[str]:
    short = dict(zip(result.agents, labels(result.agents), strict=True))
    cycles = [
        f"A cycle: {' beats '.join(short[name] for name in [*cycle, cycle[0]])}."
        for cycle in result.cycles
    ]
    if not cycles and len(result.agents) > 2:
        cycles = ["No cycle was found among the pairs that can be told apart."]
    ties = [_undecided(result, pair, short) for pair in result.undecided]
    lines = reply_counts(result.replies)
    for found in (cycles, ties or ["Every pair can be told apart."]):
        lines += found[:_MOST_FINDINGS]
        if len(found) > _MOST_FINDINGS:
            lines.append(f"The JSON result has {len(found) - _MOST_FINDINGS} more.")
    return lines


def _undecided(result: Tournament, pair: Undecided, short: dict[str, str]) -> str:
    a, b, games = short[pair.a], short[pair.b], EPISODES[result.episode]
    if pair.matches_needed is None:
        return f"{a} and {b} came out exactly level, so these {games} cannot tell them apart."
    for_points = result.episode == "hand"
    gap = f"{signed(pair.points_per_hand)} a hand" if for_points else percent(pair.win_rate)
    return (
        f"There are too few {games} to tell {a} from {b} ({gap}). "
        f"If that gap is real, about {pair.matches_needed:,} would show it."
    )
