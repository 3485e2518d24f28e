"""What a pair wins from a policy, beside what one seat and a pair with open hands do."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from truc_agents.solver.folder import Folder
from truc_agents.solver.leaks import Leak
from truc_agents.solver.stored import Score
from truc_agents.solver.teams.conventions import conventions
from truc_agents.solver.teams.packing import pack
from truc_agents.solver.teams.pairs import responded
from truc_agents.solver.teams.tree import Tree, grow, strategy_of
from truc_agents.solver.teams.walk import FOLLOWS, RESPONDS, SEES, values
from truc_env.engine.state import Array
from truc_env.machine import core_count, parallel_map
from truc_env.policy import Policy
from truc_env.rules import Rules


class SideGains(NamedTuple):
    pair: float
    one_seat: float
    open_hands: float
    leaks: list[Leak]


def pair_gains(tree: Tree, strategy: Array) -> list[float]:
    """What a pair wins from a strategy as the leading side, and as the dealing one."""

    def gain(side: int) -> float:
        return -values(tree, responded(tree, strategy, side), 1 - side).total

    return list(parallel_map(gain, (0, 1), core_count()))


def answer_policy(
    policy: Policy,
    rules: Rules,
    score: Score,
    folder: Folder | None,
    progress: Callable[[float, str], None],
) -> list[SideGains]:
    """For the leading side and the dealing one. The pair is saved in the folder, if one is given,
    and plays as the agent does wherever it cannot meet the agent."""
    progress(0, "asking the agent")
    tree = grow(rules, score, idle_folds=True)
    strategy = strategy_of(policy, rules, tree, score)
    progress(0.3, "answering it")

    def answer(side: int) -> tuple[SideGains, Array]:
        played = responded(tree, strategy, side)
        alone = (RESPONDS, FOLLOWS), (FOLLOWS, RESPONDS)
        return SideGains(
            -values(tree, played, 1 - side).total,
            max(values(tree, strategy, side, ways).total for ways in alone),
            values(tree, strategy, side, (SEES, SEES)).total,
            conventions(rules, tree, strategy, played, side),
        ), played

    (leading, first), (dealing, second) = parallel_map(answer, (0, 1), core_count())
    if folder is not None:
        pair = np.where(tree.sides_by_row()[:, None], second, first)
        folder.clear()
        folder.add(score, *pack(rules, tree, score, pair, np.uint8))
    return [leading, dealing]
