"""The best response of a pair that agrees on everything beforehand, and never shares a card.

Such a pair acts as one planner who sees only the public moves, and tells each hand what to do. At a
node, all that the planner knows is the set of hands that each partner may still hold. So a node's
value is a table over pairs of sets, and a partner's move is the best split of its set among the
actions. This is the team belief DAG of Zhang, Farina and Sandholm (arXiv 2202.00789), solved by
dynamic programming.

A node's table is [a set of one partner's hands, a set of the other's], with the mover's first.
Its sets are numbered by the hands that can get there: bit n stands for the nth of those. Until a
partner has had a choice its set is *whole*, and the table has that one alone.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from truc_agents.solver.folder import Folder
from truc_agents.solver.leak_attribution import Leak
from truc_agents.solver.public import MAX_DEPTH
from truc_agents.solver.stored import Score
from truc_agents.solver.teams.conventions import conventions
from truc_agents.solver.teams.tree import (
    ACTIONS,
    HANDS,
    MEMBERS,
    SEATS,
    SIZE,
    Node,
    Tree,
    grow,
    pack,
    row_of,
    strategy_of,
)
from truc_agents.solver.teams.walk import (
    FOLLOWS,
    NO_DRAW,
    RESPONDS,
    SEES,
    Draw,
    Path,
    chance_of,
    step,
    values,
)
from truc_env.agents.policy import Policy
from truc_env.engine.jit import compiled, inlined
from truc_env.engine.state import Array
from truc_env.rules import Rules
from truc_env.rules.constants import ACCEPT, FOLD, NONE
from truc_env.system.machine import core_count, parallel_map, require_memory

_SETS = 1 << len(HANDS)
_BARRED = np.float32(-1e30)  # the value of a set with a hand that has no action yet
# The action after each, and at NONE the first. In this order the convolutions cost least.
_FOLLOWING = np.array([ACTIONS, *range(ACCEPT + 1, ACTIONS), FOLD, ACCEPT])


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
    """What a pair, one seat and a pair with open hands win, leading and then dealing.

    The pair is saved in the folder, and plays as the agent does wherever the two never meet.
    """
    progress(0, "asking the agent")
    tree = grow(rules, score, idle_folds=True)
    strategy = strategy_of(policy, rules, tree, score)
    draw = NO_DRAW
    if members := getattr(policy, "shared_draw", None):
        require_memory(2 * len(members) * strategy.nbytes, "these members need", "Take fewer")
        strategies = np.stack([strategy_of(each, rules, tree, score) for each, _ in members])
        draw = Draw(strategies, np.array([weight for _, weight in members], np.float32))
    progress(0.3, "answering it")

    def answer(side: int) -> tuple[SideGains, Array]:
        played = responded(tree, strategy, side, draw)
        alone = (RESPONDS, FOLLOWS), (FOLLOWS, RESPONDS)
        return SideGains(
            values(tree, played, side, draw=draw).total
            if members
            else -values(tree, played, 1 - side).total,
            max(values(tree, strategy, side, ways, draw=draw).total for ways in alone),
            values(tree, strategy, side, (SEES, SEES), draw=draw).total,
            [] if members else conventions(rules, tree, strategy, played, side),
        ), played

    (leading, first), (dealing, second) = parallel_map(answer, (0, 1), core_count())
    if folder is not None:
        pair = np.where(tree.sides_by_row()[:, None], second, first)
        folder.clear()
        folder.add(score, *pack(rules, tree, score, pair, np.uint8))
    return [leading, dealing]


class _Scratch(NamedTuple):
    tables: Array  # [depth, entry]
    action: Array  # the table of one action, numbered as its node's is
    numbers: Array  # [partner, set]: its number in a child's table
    whole: Array  # [depth, seat]
    top: Array  # [action, set]: the tables of the actions at the node where the work began
    best: Array  # [count of actions, set]: the best split among so many of those


def responded(tree: Tree, strategy: Array, side: int, draw: Draw = NO_DRAW) -> Array:
    """A copy of the strategy in which one side plays a pair's best response to the other."""
    response = strategy.copy()
    tables = np.empty((MAX_DEPTH + 1, _SETS**2), np.float32)
    numbers, whole = np.zeros((2, _SETS), np.uint32), np.zeros((MAX_DEPTH, SEATS), np.bool_)
    top, best = np.empty((2, ACTIONS + 1, _SETS), np.float32)
    scratch = _Scratch(tables, tables[-1], numbers, whole, top, best)
    _respond(tree, strategy, Path.at_root(tree, draw), side, scratch, response)
    return response


@compiled
def _respond(
    tree: Tree,
    strategy: Array,
    path: Path,
    side: int,
    scratch: _Scratch,
    response: Array,
) -> None:
    """Go down the tree, and at each choice work out the tables below it again. They shrink fast,
    as only the hands that were sent there count."""
    nodes, depth, path.actions[0] = tree.nodes, 0, NONE
    while depth >= 0:
        node = nodes[path.nodes[depth]]
        chooses = node.seat & 1 == side and node.row != NONE
        if chooses and path.actions[depth] == NONE:
            _work_out(tree, strategy, path, depth, side, scratch)
            _split(node, path.hands[depth, node.seat], scratch, response)
            path.actions[depth] = NONE
        path.actions[depth] += 1
        action = path.actions[depth]
        if action == ACTIONS:
            depth -= 1
        elif node.child[action] and step(nodes, strategy, path, depth, side):
            hands = path.hands[depth + 1, node.seat]
            for hand in MEMBERS[hands, : SIZE[hands] if chooses else 0]:
                if not response[row_of(node, hand), action]:
                    path.hands[depth + 1, node.seat] ^= 1 << hand
            depth += path.hands[depth + 1, node.seat] != 0


@compiled
def _work_out(
    tree: Tree, strategy: Array, path: Path, top: int, side: int, scratch: _Scratch
) -> None:
    """Fill in `scratch.top` for the node at the depth `top`."""
    nodes, depth = tree.nodes, top
    while True:
        node = nodes[path.nodes[depth]]
        if path.actions[depth] == NONE:
            _open(node, path, depth, top, side, scratch)
        action = path.actions[depth] = _FOLLOWING[path.actions[depth]]
        if action == ACTIONS:
            if depth == top:
                return
            depth -= 1
            _from_child(nodes, path, depth, side, scratch)
        elif not node.able[action]:
            continue
        elif not step(nodes, strategy, path, depth, side):
            if node.seat & 1 != side:
                continue
            _, rows, columns = _shape(node, path, depth, side, scratch)
            scratch.action[: rows * columns].fill(0)
        elif node.child[action]:
            depth += 1
            continue
        else:
            _from_points(tree, node, path, depth, side, scratch)
        _take_in(nodes[path.nodes[depth]], path, depth, top, side, scratch)


@inlined
def _shape(
    node: Node, path: Path, depth: int, side: int, scratch: _Scratch
) -> tuple[int, int, int]:
    """The seat whose sets are the rows of the node's table, and the counts of rows and columns."""
    seat = (
        node.seat if node.seat & 1 == side else side if scratch.whole[depth, side + 2] else side + 2
    )
    columns = 1 if scratch.whole[depth, seat ^ 2] else 1 << SIZE[path.hands[depth, seat ^ 2]]
    return seat, 1 << SIZE[path.hands[depth, seat]], columns


@inlined
def _number(hands: int, among: int) -> int:
    """A set's number in a table of the sets of `among`."""
    number = 0
    for member in range(SIZE[among]):
        number |= (hands >> MEMBERS[among, member] & 1) << member
    return number


@inlined
def _open(node: Node, path: Path, depth: int, top: int, side: int, scratch: _Scratch) -> None:
    for seat in side, side + 2:
        scratch.whole[depth, seat] = seat != node.seat and (
            depth == top or scratch.whole[depth - 1, seat]
        )
    _, rows, columns = _shape(node, path, depth, side, scratch)
    scratch.tables[depth, : rows * columns].fill(_BARRED if node.seat & 1 == side else 0)
    scratch.tables[depth, :columns].fill(0)


@inlined
def _from_points(
    tree: Tree, node: Node, path: Path, depth: int, side: int, scratch: _Scratch
) -> None:
    """The table of an action that ends the hand. Each hand doubles the sets done so far."""
    (seat, _, columns), table = _shape(node, path, depth, side, scratch), scratch.action
    firsts, seconds = path.hands[depth, seat], path.hands[depth, seat ^ 2]
    points = tree.payoffs[side, node.points[path.actions[depth]]]
    table[:columns].fill(0)
    for i in range(SIZE[firsts]):
        alone = table[columns << i :]
        alone[0] = 0
        for j in range(SIZE[seconds]):
            first, second = MEMBERS[firsts, i], MEMBERS[seconds, j]
            value = points * chance_of(tree.chances, path, depth + 1, side, first, second)
            if scratch.whole[depth, seat ^ 2]:
                alone[0] += value
            else:
                for column in range(1 << j):
                    alone[(1 << j) + column] = alone[column] + value
        for row in range(1, 1 << i):
            target, before = alone[row * columns :], table[row * columns :]
            for column in range(columns):
                target[column] = before[column] + alone[column]


@inlined
def _from_child(nodes: Array, path: Path, depth: int, side: int, scratch: _Scratch) -> None:
    """Renumber a child's table. A hand that cannot get there adds nothing."""
    seat, rows, columns = _shape(nodes[path.nodes[depth]], path, depth, side, scratch)
    first, _, stride = _shape(nodes[path.nodes[depth + 1]], path, depth + 1, side, scratch)
    for partner in range(2):
        own, numbers = seat ^ 2 * partner, scratch.numbers[partner]
        here, below = path.hands[depth, own], path.hands[depth + 1, own]
        unit = 0 if scratch.whole[depth + 1, own] else stride if own == first else 1
        numbers[0] = unit * _number(below, below) if scratch.whole[depth, own] else 0
        for member in range(0 if scratch.whole[depth, own] else SIZE[here]):
            bit = unit * _number(1 << MEMBERS[here, member], below)
            for number in range(1 << member):
                numbers[(1 << member) + number] = numbers[number] + bit
    for row in range(rows):
        target, source = (
            scratch.action[row * columns :],
            scratch.tables[depth + 1, scratch.numbers[0, row] :],
        )
        for column in range(columns):
            target[column] = source[scratch.numbers[1, column]]


@inlined
def _take_in(node: Node, path: Path, depth: int, top: int, side: int, scratch: _Scratch) -> None:
    """Bring an action's table into its node's."""
    seat, rows, columns = _shape(node, path, depth, side, scratch)
    table, action = scratch.tables[depth], path.actions[depth]
    if depth == top:
        for row in range(rows):
            scratch.top[action, row] = scratch.action[row]
    elif node.seat & 1 != side:
        for entry in range(rows * columns):
            table[entry] += scratch.action[entry]
    elif action == FOLD:  # what the hands pay for it adds up, so each can be offered it alone
        for member in range(SIZE[path.hands[depth, seat]]):
            _convolve(table, scratch.action, rows, columns, 1 << member)
    else:
        able = _number(node.able[action], path.hands[depth, seat])
        _convolve(table, scratch.action, rows, columns, able)


@inlined
def _convolve(table: Array, action: Array, rows: int, columns: int, able: int) -> None:
    """Let each set give the action whichever of its `able` hands pay best. Larger sets go first,
    so that the smaller ones that they read are yet unchanged."""
    for hands in range(rows - 1, 0, -1):
        target, part = table[hands * columns :], hands & able
        while part:
            rest, given = table[(hands ^ part) * columns :], action[part * columns :]
            for column in range(columns if rest[0] > _BARRED else 0):
                value = rest[column] + given[column]
                target[column] = value if value > target[column] else target[column]
            part = (part - 1) & hands & able


@compiled
def _split(node: Node, hands: int, scratch: _Scratch, response: Array) -> None:
    """Give each hand its action in the best split. In a tie, no hand folds."""
    rows, best = 1 << SIZE[hands], scratch.best
    best[0, :rows].fill(_BARRED)
    best[0, 0] = 0
    for done in range(ACTIONS):
        action = ACTIONS - 1 - done
        for row in range(rows):
            best[done + 1, row] = best[done, row]
        _convolve(best[done + 1], scratch.top[action], rows, 1, _number(node.able[action], hands))
    left = rows - 1
    for action in range(ACTIONS):
        before, given = best[ACTIONS - 1 - action], scratch.top[action]
        able = left & _number(node.able[action], hands)
        chosen, part = 0, able
        while part:
            if before[left ^ part] + given[part] > before[left ^ chosen] + given[chosen]:
                chosen = part
            part = (part - 1) & able
        left ^= chosen
        for member in range(SIZE[hands]):
            response[row_of(node, MEMBERS[hands, member]), action] = chosen >> member & 1
