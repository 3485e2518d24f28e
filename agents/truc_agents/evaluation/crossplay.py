"""Cross-play: each agent as the partner of each other one, against the same opponents."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from truc_agents.analysis.intervals import Interval
from truc_agents.evaluation.duels import duel
from truc_agents.policies.loading import Agent, Models, agent_name, distinct, load_agents
from truc_agents.work.results import Result
from truc_env.errors import TrucError, check_list
from truc_env.rules import Rules, RulesLike
from truc_env.tables.tables import check_episode

MAX_AGENTS = 50


@dataclass(frozen=True)
class Crossplay(Result):
    """What `crossplay` gives.

    `matrix[i][j]` is what agent i wins beside agent j: its win rate, or in single hands its
    points a hand. The `intervals` are 95%."""

    names: list[str]
    matrix: list[list[float]]
    intervals: list[list[Interval]]
    opponent: str
    matches: int  # of each pair
    episode: str
    rules: Rules


def crossplay(
    agents: Sequence[Agent],
    rules: RulesLike | None = None,
    matches: int = 2000,
    seed: int = 0,
    *,
    episode: str = "match",
    opponent: Agent = "honest",
    model: Models = None,
    progress: Callable[[float, str], None] | None = None,
    **options: Any,
) -> Crossplay:
    """Partner each agent with each other one, and with itself, on the same duplicate deals.

    Agents that share their conventions win as much together as each does beside itself. With six
    players, the row's agent has one seat and the column's has two.
    """
    agents, episode = check_list("agents", agents), check_episode(episode)
    if not 2 <= len(agents) <= MAX_AGENTS:
        raise TrucError(f"cross-play takes 2 to {MAX_AGENTS} agents, not {len(agents)}.")
    given = [*agents, opponent]
    (*loaded, rival), rules = load_agents(given, rules, model=model, episode=episode, **options)
    if rules.players == 2:
        raise TrucError(f"cross-play is for teams, and {rules.name} has two players.")
    names, numbers = distinct([agent_name(agent) for agent in agents]), range(len(agents))
    # Two partners' seats are alike, as the first dealer is random.
    pairs = [(i, j) for i, j in itertools.product(numbers, numbers) if i <= j or rules.players > 4]
    cells: dict[tuple[int, int], tuple[float, Interval]] = {}
    for done, (i, j) in enumerate(pairs):
        if progress is not None:
            progress(done / len(pairs), f"{names[i]} with {names[j]}")
        won = duel(loaded[i], rival, rules, matches, seed, episode=episode, partner=loaded[j])
        by_points = won.points_per_hand, won.points_interval
        cells[i, j] = by_points if episode == "hand" else (won.win_rate, won.interval)
        cells.setdefault((j, i), cells[i, j])
    matrix = [[cells[i, j][0] for j in numbers] for i in numbers]
    intervals = [[cells[i, j][1] for j in numbers] for i in numbers]
    return Crossplay(names, matrix, intervals, agent_name(opponent), won.matches, episode, rules)
