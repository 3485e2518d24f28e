"""Cross-play in words and a table, for the terminal and for a page."""

from truc_agents.evaluation.crossplay import Crossplay
from truc_agents.reports.wording import Table, percent, signed


def summary(result: Crossplay) -> str:
    payoff, games = (
        ("points a hand", "hands") if result.episode == "hand" else ("win rate", "matches")
    )
    return (
        f"Each row's {payoff} with each column as its partner, against {result.opponent} in "
        f"{result.rules.name}: {result.matches:,} duplicate {games} a pair, with 95% intervals."
    )


def pairs(result: Crossplay) -> Table:
    figure = signed if result.episode == "hand" else percent
    rows = [
        [f"{n + 1} {name}", *map(figure, result.matrix[n], result.intervals[n])]
        for n, name in enumerate(result.names)
    ]
    return ["", *(str(n + 1) for n in range(len(rows)))], rows
