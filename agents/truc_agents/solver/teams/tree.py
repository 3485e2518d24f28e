"""The public tree of one hand for four players, and strategies on it.

A seat's private state is the hand that it was dealt. There are at most ten, so a set of hands is
ten bits. A strategy is float32[row, action], with a row for each information set.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from truc_agents.solver.public import MAX_DEPTH, opening, step_down
from truc_agents.solver.scores import outcome_points
from truc_agents.solver.size import TEAM_KINDS, estimate
from truc_agents.solver.stored import BRANCH, Score, slot_action, state_of
from truc_env.agents.policy import Policy, ask_exactly
from truc_env.engine.jit import compiled, signed
from truc_env.engine.legality import move_of, table_allows
from truc_env.engine.state import VIEW, Array, Ruleset, Table, ruleset
from truc_env.engine.views import compare_hand, observe
from truc_env.rules import Rules
from truc_env.rules.constants import ACCEPT, FIRST_CARD, FOLD, HAND, MAX_POINTS, NONE
from truc_env.rules.kinds import kind_count
from truc_env.system.machine import parallel_map, threads_for
from truc_env.views import Views

SEATS = 4
ACTIONS = FIRST_CARD + TEAM_KINDS
# [hand, kind]: how many cards of that kind the hand has.
HANDS = np.array(
    [
        np.bincount(kinds, minlength=TEAM_KINDS)
        for kinds in itertools.combinations_with_replacement(range(TEAM_KINDS), HAND)
    ]
)
_BITS = np.arange(1 << len(HANDS))[:, None] >> np.arange(len(HANDS)) & 1
SIZE = _BITS.sum(axis=1).astype(np.int8)  # of each set of hands
MEMBERS = np.argsort(1 - _BITS, axis=1, kind="stable").astype(np.int8)  # its hands come first

NODE = np.dtype(
    [
        ("child", "i4", ACTIONS),  # or 0, where the action ends the hand
        ("row", "i4"),  # of the mover's first hand, or NONE where no hand has a choice
        ("able", "i2", ACTIONS),  # the mover's hands that can take each action
        ("hands", "i2", SEATS),  # those that fit the cards played
        ("points", "i1", ACTIONS),  # for side 0, where the action ends the hand
        ("seat", "i1"),
        ("trick", "i1"),
        ("depth", "i1"),
        ("action", "i1"),  # that led here
    ],
    align=True,
)
Node = Any
_VIEWS = 30_000  # asked about in one call


class Tree(NamedTuple):
    nodes: Array  # the decisions, in preorder
    chances: Array  # of each deal: [hand, hand, hand, hand], in any order of the seats
    payoffs: Array  # [side, side 0's points]: a negative number of points counts from the end
    rows: int

    def information_sets(self) -> int:
        return int(SIZE[self.nodes["hands"][np.arange(len(self.nodes)), self.nodes["seat"]]].sum())

    def nodes_by_row(self) -> Array:
        asked = np.flatnonzero(self.nodes["row"] != NONE)
        return asked.repeat(np.diff(self.nodes["row"][asked], append=self.rows))

    def sides_by_row(self) -> Array:
        return self.nodes["seat"][self.nodes_by_row()] & 1

    def paying(self, points: Array, payoffs: Array) -> "Tree":
        """The same tree, where side 0 gets these `payoffs` in place of these `points`."""
        table = np.zeros((2, 2 * MAX_POINTS + 1), np.float32)
        table[:, points] = payoffs, -payoffs
        return self._replace(payoffs=table)


def grow(rules: Rules, score: Score = (0, 0), idle_folds: bool = False) -> Tree:
    """Build the tree of the hand at this score.

    An idle fold answers no raise. It can still serve a pair, by keeping a hand out of the moves
    that tell its partner something, so the tree has such folds before the last trick. `idle_folds`
    adds them in the last trick too, for an agent that makes them there.
    """
    chances = _deal_chances(ruleset(rules)["copies"][0, 0, :TEAM_KINDS])
    room, count = int(estimate(rules, False).nodes) + 1000, NONE
    while count == NONE:  # memory that is never written to costs nothing
        room *= 2
        nodes, path = np.zeros(room, NODE), np.zeros((MAX_DEPTH, 2), np.int64)
        played = np.zeros((SEATS + 1, TEAM_KINDS), np.int64)
        count, rows = _grow(ruleset(rules), opening(rules, score), idle_folds, nodes, path, played)
    points = outcome_points(rules)
    return Tree(nodes[:count], chances, np.empty(0), rows).paying(points, points)


def _deal_chances(copies: Array) -> Array:
    orders = math.factorial(HAND) / np.vectorize(math.factorial)(HANDS).prod(axis=1)
    deals = np.indices([len(HANDS)] * SEATS)
    draws = np.vectorize(math.perm)(copies, HANDS[deals].sum(axis=0)).astype(float)
    ways = draws.prod(axis=-1) * orders[deals].prod(axis=0)
    return (ways / ways.sum()).astype(np.float32)


@compiled
def row_of(node: Node, hand: int) -> int:
    return node.row + SIZE[node.hands[node.seat] & ((1 << hand) - 1)]


@compiled
def _grow(
    ruleset: Array, tables: Array, idle_folds: bool, nodes: Array, path: Array, played: Array
) -> tuple[int, int]:
    """Gives the counts of nodes and rows, or NONE if room runs out. `path` has a node and its next
    action for each depth."""
    rules, count, depth = ruleset[0], 1, 0
    rows = _describe(rules, tables[0], idle_folds, played, 0, nodes[0])
    while depth >= 0:
        node, action = nodes[path[depth, 0]], path[depth, 1]
        path[depth, 1] += 1
        if action == ACTIONS:
            depth -= 1
        elif node.able[action]:
            step_down(rules, tables, depth, action)
            table = tables[depth + 1]
            if table.seat == NONE:
                node.points[action] = table.points[0] - table.points[1]
                continue
            if count == len(nodes):
                return NONE, 0
            depth += 1
            node.child[action], path[depth, 0], path[depth, 1] = count, count, 0
            nodes[count].depth, nodes[count].action = depth, action
            rows += _describe(rules, table, idle_folds, played, rows, nodes[count])
            count += 1
    return count, rows


@compiled
def _describe(
    rules: Ruleset, table: Table, idle_folds: bool, played: Array, row: int, node: Node
) -> int:
    """Gives the number of rows that the node needs."""
    node.seat, node.trick = table.seat, table.trick
    _count_played(table, played)
    for seat in range(SEATS):
        for hand in range(len(HANDS)):
            fits = True
            for kind in range(TEAM_KINDS):
                held = HANDS[hand, kind] - played[seat, kind]
                fits &= 0 <= held <= rules.copies[0, kind] - played[SEATS, kind]
            node.hands[seat] |= fits << hand
    hands, last_trick = node.hands[node.seat], table.trick == HAND - 1
    for action in range(rules.actions):
        if table_allows(rules, table, move_of(rules, action)):
            node.able[action] = hands
    for kind in range(TEAM_KINDS):
        for hand in range(len(HANDS)):
            if HANDS[hand, kind] == played[node.seat, kind]:
                node.able[FIRST_CARD + kind] &= ~(1 << hand)
    if last_trick and not (idle_folds or node.able[ACCEPT]):
        node.able[FOLD] = 0
    forced = last_trick and not node.able[:FIRST_CARD].any()
    node.row = NONE if forced else row
    return 0 if forced else SIZE[hands]


@compiled
def _count_played(table: Table, played: Array) -> None:
    """By seat and kind, and in the last row for all seats."""
    played.fill(0)
    for trick in range(HAND):
        for seat in range(SEATS):
            kind = table.played[trick, seat]
            if kind != NONE:
                played[seat, kind] += 1
                played[SEATS, kind] += 1


def sensible_actions(tree: Tree) -> Array:
    """bool[row, action]: the legal ones, but for a fold that answers nothing."""
    owners = tree.nodes_by_row()
    hands = tree.nodes["hands"][owners, tree.nodes["seat"][owners]]
    own = MEMBERS[hands, np.arange(tree.rows) - tree.nodes["row"][owners]]
    legal = tree.nodes["able"][owners] >> own[:, None] & 1 == 1
    legal[:, FOLD] &= legal[:, ACCEPT]
    return legal


def strategy_of(policy: Policy, rules: Rules, tree: Tree, score: Score = (0, 0)) -> Array:
    strategy, row = np.zeros((tree.rows, ACTIONS), np.float32), 0
    asked = all_views(rules, tree, score)
    for answer in parallel_map(
        lambda views: ask_exactly(policy, views), asked, threads_for(policy)
    ):
        strategy[row : row + len(answer), : answer.shape[1]] = answer
        row += len(answer)
    return strategy


def all_views(rules: Rules, tree: Tree, score: Score = (0, 0)) -> Iterator[Views]:
    """The view of each row in turn, some thousands at a time."""
    tables, played, at = opening(rules, score), np.zeros((SEATS + 1, TEAM_KINDS), np.int64), 0
    while at < len(tree.nodes):
        records = np.empty(_VIEWS, VIEW)
        at, count = _fill_views(ruleset(rules), tree.nodes, tables, played, at, records)
        yield Views(rules, records[:count])


@compiled
def _fill_views(
    ruleset: Array, nodes: Array, tables: Array, played: Array, at: int, views: Array
) -> tuple[int, int]:
    """Go on from a node until the views are full. Gives the next node, and their count."""
    rules, count = ruleset[0], 0
    while at < len(nodes):
        node = nodes[at]
        if node.row != NONE and count + len(HANDS) > len(views):
            break
        at += 1
        if node.depth:
            step_down(rules, tables, node.depth - 1, node.action)
        if node.row == NONE:
            continue
        table, hands = tables[node.depth], node.hands[node.seat]
        _count_played(table, played)
        for member in range(SIZE[hands]):
            view, place = views[count], 0
            observe(rules, table, node.seat, view)
            for kind in range(TEAM_KINDS):
                for _ in range(HANDS[MEMBERS[hands, member], kind] - played[node.seat, kind]):
                    view.hand[place] = kind
                    place += 1
            compare_hand(rules, view)
            count += 1
    return at, count


def rounded(strategy: Array, dtype: Any) -> Array:
    """The strategy as it plays once it is packed in whole numbers of this type."""
    unit = np.float32(np.iinfo(dtype).max)
    return np.diff(np.rint(strategy.cumsum(axis=1) * unit), axis=1, prepend=np.float32(0)) / unit


def pack(
    rules: Rules, tree: Tree, score: Score, strategy: Array, dtype: Any
) -> tuple[Array, Array]:
    """The branches and the shares that docs/reference/formats.md describes."""
    nodes, branches = tree.nodes, np.zeros(len(tree.nodes), BRANCH)
    offered, held = nodes["able"][:, :FIRST_CARD] != 0, HAND - nodes["trick"]
    states = [math.comb(kind_count(rules) + cards - 1, cards) for cards in range(HAND + 1)]
    branches["label"], branches["states"] = nodes["action"], np.take(states, held)
    branches["calls"] = offered @ (1 << np.arange(FIRST_CARD))
    branches["width"] = offered.sum(axis=1) + held * ~offered[:, ACCEPT]
    _count_below(nodes, np.zeros(MAX_DEPTH + 1, np.int64), branches)
    lengths = (branches["width"].astype(np.int64) - 1) * branches["states"]
    starts, shares = lengths.cumsum() - lengths, np.zeros(lengths.sum(), dtype)
    owners, row = tree.nodes_by_row(), 0
    for views in all_views(rules, tree, score):
        span, row = slice(row, row + len(views)), row + len(views)
        given = views.records, owners[span], strategy[span], np.iinfo(dtype).max
        _write_shares(ruleset(rules), branches, starts, *given, shares)
    return branches, shares


@compiled
def _count_below(nodes: Array, below: Array, branches: Array) -> None:
    for at in range(len(nodes) - 1, -1, -1):
        depth = nodes[at].depth
        branches[at].size = size = 1 + below[depth + 1]
        below[depth] += size
        below[depth + 1] = 0


@compiled
def _write_shares(
    ruleset: Array,
    branches: Array,
    starts: Array,
    views: Array,
    owners: Array,
    strategy: Array,
    unit: int,
    shares: Array,
) -> None:
    for row in range(len(views)):
        branch, total, before = branches[owners[row]], 0.0, NONE
        at = starts[owners[row]] + state_of(ruleset[0], views[row])
        for slot in range(signed(branch.width) - 1):
            action = slot_action(ruleset[0], views[row], signed(branch.calls), slot)
            total += strategy[row, action] * (action != before)  # like cards are one action
            shares[at + slot * branch.states], before = round(total * unit), action
