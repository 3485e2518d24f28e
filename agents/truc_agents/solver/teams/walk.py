"""One side's pass through the tree, with a value for each pair of hands that it may hold."""

from typing import Any, NamedTuple

import numpy as np

from truc_agents.solver.public import MAX_DEPTH
from truc_agents.solver.teams.tree import ACTIONS, HANDS, MEMBERS, SEATS, SIZE, Node, Tree, row_of
from truc_env.engine.jit import compiled, inlined
from truc_env.engine.state import Array
from truc_env.rules.constants import NONE

# How a seat of the side moves: by the strategy, by its best move, or by the best move for one who
# sees its partner's cards.
FOLLOWS, RESPONDS, SEES = range(3)
_HANDS = len(HANDS)


class Draw(NamedTuple):
    """The members of a mixture, of which one plays both seats of the other side."""

    strategies: Array  # [member, row, action]
    weights: Array


NO_DRAW = Draw(np.zeros((0, 0, 0), np.float32), np.zeros(0, np.float32))


class Path(NamedTuple):
    """The nodes from the root down to where a pass is, by depth."""

    nodes: Array
    actions: Array  # the one being followed
    hands: Array  # [depth, seat]: the set that can get there
    reach: Array  # [depth, seat, hand]: the chance that the seat's own moves take it there
    draw: Draw
    drawn_reach: Array  # [depth, member, partner, hand]: the same for the other side's members

    @classmethod
    def at_root(cls, tree: Tree, draw: Draw = NO_DRAW) -> "Path":
        nodes, actions = np.zeros((2, MAX_DEPTH), np.int64)
        hands = np.tile(tree.nodes["hands"][0], (MAX_DEPTH, 1))
        reach = np.ones((MAX_DEPTH, SEATS, _HANDS), np.float32)
        drawn_reach = np.ones((MAX_DEPTH, len(draw.weights), 2, _HANDS), np.float32)
        return cls(nodes, actions, hands, reach, draw, drawn_reach)


@inlined
def step(nodes: Array, strategy: Array, path: Path, depth: int, side: int) -> bool:
    """Take the path's action at this depth. Gives whether any deal gets there: the other side's
    hands must do so by the strategy, and this side's need only be able to."""
    node, action, below = nodes[path.nodes[depth]], path.actions[depth], depth + 1
    mover, child = node.seat, node.child[action]
    able = path.hands[depth, mover] & node.able[action]
    if not able:
        return False
    for seat in range(SEATS):
        for hand in range(_HANDS):
            path.reach[below, seat, hand] = path.reach[depth, seat, hand]
    if len(path.draw.weights):
        _step_members(node, path.draw.strategies, path.drawn_reach, depth, action, able, side)
    going = able
    for member in range(SIZE[able] if node.row != NONE else 0):
        hand = MEMBERS[able, member]
        chance = strategy[row_of(node, hand), action]
        path.reach[below, mover, hand] *= chance
        if chance == 0 and mover & 1 != side:
            going ^= 1 << hand
    path.nodes[below], path.actions[below], alive = child, NONE, True
    for seat in range(SEATS):
        hands = going if seat == mover else path.hands[depth, seat]
        path.hands[below, seat] = hands & nodes[child].hands[seat]  # at the root, all hands fit
        alive &= path.hands[below, seat] != 0
    return alive


@compiled
def _step_members(
    node: Node, strategies: Array, reach: Array, depth: int, action: int, able: int, side: int
) -> None:
    chooses = node.row != NONE and node.seat & 1 != side
    for member in range(len(strategies)):
        for partner in range(2):
            for hand in range(_HANDS):
                reach[depth + 1, member, partner, hand] = reach[depth, member, partner, hand]
        for hand in MEMBERS[able, : SIZE[able] if chooses else 0]:
            chance = strategies[member, row_of(node, hand), action]
            reach[depth + 1, member, node.seat >> 1, hand] *= chance


@inlined
def chance_of(chances: Array, path: Path, depth: int, side: int, first: int, second: int) -> Any:
    """That the side is dealt these hands, and the other side's moves lead to this depth."""
    left, right, total = path.hands[depth, 1 - side], path.hands[depth, 3 - side], np.float32(0)
    for i in range(SIZE[left]):
        for j in range(SIZE[right]):
            third, fourth = MEMBERS[left, i], MEMBERS[right, j]
            reach = path.reach[depth, 1 - side, third] * path.reach[depth, 3 - side, fourth]
            if len(path.draw.weights):
                reach = _joint_reach(path.draw.weights, path.drawn_reach[depth], third, fourth)
            total += chances[first, second, third, fourth] * reach
    return total


@compiled
def _joint_reach(weights: Array, reach: Array, third: int, fourth: int) -> Any:
    total = np.float32(0)
    for member in range(len(weights)):
        total += weights[member] * reach[member, 0, third] * reach[member, 1, fourth]
    return total


class Values(NamedTuple):
    """`actions[row, action]` are counterfactual values: each deal's points, times its chance and
    the other three seats' chances of getting there."""

    total: float
    actions: Array


def values(
    tree: Tree,
    strategy: Array,
    side: int,
    ways: tuple[int, int] = (FOLLOWS, FOLLOWS),
    onward: Array | None = None,
    draw: Draw = NO_DRAW,
) -> Values:
    """What a side wins, where its two seats move in these `ways`. Only its own rows are filled.

    If `onward` is given, the side gets to each node by the strategy, and goes on by that one.
    With a `draw`, the strategy is that of each seat of the mixture on its own.
    """
    actions = np.zeros_like(strategy)
    worth = np.zeros((MAX_DEPTH, ACTIONS, _HANDS, _HANDS), np.float32)
    given = strategy, strategy if onward is None else onward, Path.at_root(tree, draw), side, ways
    _walk(tree, *given, worth, actions)
    return Values(float(worth[-1, 0].sum(dtype=float)), actions)


@compiled
def _walk(
    tree: Tree,
    strategy: Array,
    onward: Array,
    path: Path,
    side: int,
    ways: tuple[int, int],
    worth: Array,
    actions: Array,
) -> None:
    """`worth[depth, action]` is by the side's two hands. The root's goes to the last depth."""
    nodes, depth, path.actions[0] = tree.nodes, 0, NONE
    while depth >= 0:
        node = nodes[path.nodes[depth]]
        path.actions[depth] += 1
        action = path.actions[depth]
        if action == ACTIONS:
            out = worth[depth - 1, path.actions[depth - 1]]
            if node.seat & 1 == side and node.row != NONE:
                way = ways[node.seat >> 1]
                _choose(node, onward, path, depth, way, worth[depth], out, actions)
            else:
                _add_up(node, path.hands[depth, side], worth[depth], out)
            depth -= 1
        elif node.able[action]:
            _clear(worth[depth, action], path.hands[depth, side])
            if not step(nodes, strategy, path, depth, side):
                continue
            if node.child[action]:
                depth += 1
                continue
            points = tree.payoffs[side, node.points[action]]
            firsts, seconds = path.hands[depth + 1, side], path.hands[depth + 1, side + 2]
            for i in range(SIZE[firsts]):
                for j in range(SIZE[seconds]):
                    first, second = MEMBERS[firsts, i], MEMBERS[seconds, j]
                    chance = chance_of(tree.chances, path, depth + 1, side, first, second)
                    worth[depth, action, first, second] = points * chance


@inlined
def _clear(worth: Array, firsts: int) -> None:
    for member in range(SIZE[firsts]):
        for second in range(_HANDS):
            worth[MEMBERS[firsts, member], second] = 0


@inlined
def _add_up(node: Node, firsts: int, worth: Array, out: Array) -> None:
    for action in range(ACTIONS):
        for first in MEMBERS[firsts, : SIZE[firsts] if node.able[action] else 0]:
            for second in range(_HANDS):
                out[first, second] += worth[action, first, second]


@inlined
def _choose(
    node: Node,
    onward: Array,
    path: Path,
    depth: int,
    way: int,
    worth: Array,
    out: Array,
    actions: Array,
) -> None:
    mover = node.seat
    hands, partners = path.hands[depth, mover], path.hands[depth, mover ^ 2]
    for hand in MEMBERS[hands, : SIZE[hands]]:
        row, best = row_of(node, hand), NONE
        for action in range(ACTIONS):
            if not node.able[action] >> hand & 1:
                continue
            for other in MEMBERS[partners, : SIZE[partners]]:
                both = (hand, other) if mover < 2 else (other, hand)
                value = worth[action][both]
                actions[row, action] += path.reach[depth, mover ^ 2, other] * value
                if way == SEES:
                    out[both] = value if best == NONE else max(value, out[both])
                elif way != RESPONDS:
                    out[both] += onward[row, action] * value
            if best == NONE or actions[row, action] > actions[row, best]:
                best = action
        for other in MEMBERS[partners, : SIZE[partners] if way == RESPONDS else 0]:
            both = (hand, other) if mover < 2 else (other, hand)
            out[both] = worth[best][both]
