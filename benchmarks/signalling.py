"""How much of a team's betting is signalling, exactly, in single hands of `mini-teams`.

python benchmarks/signalling.py [AGENT]

Two partners who see each other's cards have nothing to tell. So a raise counts as a signal if it
is about as good as any move as things stand, and clearly worse than another if the partners' hands
are open to each other from then on.
"""

import sys

import numpy as np

import truc_agents
from truc_agents.solver.scores import outcome_points
from truc_agents.solver.teams.tree import (
    HANDS,
    MEMBERS,
    SEATS,
    SIZE,
    grow,
    sensible_actions,
    strategy_of,
)
from truc_agents.solver.teams.walk import SEES, values
from truc_env import RAISE, Rules

RULES = Rules.load("mini-teams")
CLEARLY = 0.1  # points


def own_reach(tree, strategy):
    """For each row, the chance that the mover's own moves take it there."""
    found, waiting = np.zeros(tree.rows), [(0, np.ones((SEATS, len(HANDS))))]
    while waiting:
        at, reach = waiting.pop()
        node = tree.nodes[at]
        seat, hands = node["seat"], node["hands"][node["seat"]]
        members, rows = MEMBERS[hands, : SIZE[hands]], node["row"] + np.arange(SIZE[hands])
        if node["row"] >= 0:
            found[rows] = reach[seat, members]
        for action in np.flatnonzero(node["child"]):
            below = reach.copy()
            below[seat] *= node["able"][action] >> np.arange(len(HANDS)) & 1
            below[seat, members] *= strategy[rows, action] if node["row"] >= 0 else 1
            if below.max(axis=1).prod() > 1e-6:
                waiting.append((node["child"][action], below))
    return found


def main(agent: str = "equilibrium") -> None:
    tree, points = grow(RULES), outcome_points(RULES)
    strategy = strategy_of(truc_agents.load(agent, RULES, episode="hand"), RULES, tree)
    legal = sensible_actions(tree)
    counting = tree.paying(points, np.ones(len(points)))
    chances = sum(abs(values(counting, strategy, side).actions) for side in (0, 1)).max(axis=1)
    raises = own_reach(tree, strategy) * chances * strategy[:, RAISE]

    def costs_clearly(*ways):
        worth = sum(values(tree, strategy, side, *ways).actions for side in (0, 1))
        return np.where(legal, worth, -np.inf).max(axis=1) - worth[:, RAISE] > CLEARLY * chances

    signals = costs_clearly((SEES, SEES)) & ~costs_clearly()
    nodes = tree.nodes[tree.nodes_by_row()]
    print(
        f"{raises.sum():.2f} raises a hand, of which {raises @ signals / raises.sum():.1%} signal"
    )
    for trick in range(3):
        here = raises * (nodes["trick"] == trick)
        print(f"trick {trick + 1}: {here.sum():.2f}, of which {here @ signals / here.sum():.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
