"""The public tree of one hand, in preorder.

A *merged* tree is a smaller one for the same game, which CFR works on: see `merging`.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from truc_agents.solver.public import (
    MAX_DEPTH,
    ORDERS,
    calls_are_over,
    calls_before,
    cards_of,
    leads_last_trick,
    may_follow,
    offered_calls,
    opening,
    plays_last_card,
    slot_count,
    step_down,
    turns_card,
)
from truc_agents.solver.ranges import PAIR, ranges, space_of, weigh
from truc_agents.solver.size import estimate
from truc_agents.solver.stored import BRANCH, Score, tree_id
from truc_env.engine.jit import compiled, compiled_with
from truc_env.engine.moves import advance
from truc_env.engine.state import Array, Ruleset, Table, ruleset
from truc_env.rules import Rules
from truc_env.rules.constants import FIRST_CARD, HAND, MAX_RANKS, NONE
from truc_env.rules.kinds import kind_count

NODE = np.dtype(
    [
        ("end", "u4"),  # one past the last node below this one
        ("start", "u4"),  # of its [slot, state] block in a strategy; none if it has one slot
        ("pair", "u4"),
        ("edge", "u4"),  # the first EDGE of the card that led here, or 0 if no range changed
        ("states", "u2"),  # of the seat to move
        ("label", "u1"),  # the public move that led here
        ("slot", "u1"),  # that move's slot in the parent, or the first card's
        ("depth", "u1"),
        ("seat", "u1"),  # or CHANCE, where a card is turned
        ("calls", "u1"),
        ("width", "u1"),  # its slots; 0 at the end of a hand
        ("unplayed", "u1"),  # at an end: the last cards that it stands for, with nothing to decide
        ("cut", "?"),  # the first trick has just closed: the work is shared out from here
        ("last_leader", "i1"),  # below a merged lead, the seat that made it; else NONE
        # At an end: the outcome for seat 0 if `seat`'s last card is below, equal to or above `led`,
        # or with two unplayed cards the other seat's.
        ("led", "i1"),
        ("outcomes", "u1", 3),
    ],
    align=True,
)
Node = Any
CHANCE = 2
_ANY_LEAD = FIRST_CARD + 1  # a card that the next can be below or above


class Tree(NamedTuple):
    nodes: Array
    pairs: Array
    weights: Array
    possible: Array
    cards: Array
    weakest: Array  # float32[space, state]: the first of those cards
    edges: Array
    orders: Array
    cuts: Array
    slots: int  # the length of a strategy
    kinds: int
    unit: np.float32  # the largest of the weights

    def information_sets(self) -> int:
        return _count_sets(self.nodes, self.possible.sum(axis=2))

    def branches(self) -> Array:
        """The decisions alone, as a solution folder stores them."""
        branches = np.zeros(np.count_nonzero(self.nodes["width"]), BRANCH)
        _list_branches(self.nodes, np.zeros(MAX_DEPTH + 1, np.int64), branches)
        return branches


class Forest:
    """The trees of a game, each built when it is first needed.

    `idle_folds` are folds that answer nothing. No solution needs them, but an agent may make them.
    """

    def __init__(self, rules: Rules, idle_folds: bool, merged: bool = False) -> None:
        self.rules = rules
        self.idle_folds, self._merged = idle_folds, merged and kind_count(rules) >= ORDERS
        self._trees: dict[int, Tree] = {}

    def __getitem__(self, score: Score) -> Tree:
        number = tree_id(self.rules, score)
        if number not in self._trees:
            self._trees[number] = _grow(self.rules, score, self.idle_folds, self._merged)
        return self._trees[number]


def _grow(rules: Rules, score: Score, idle_folds: bool, merged: bool) -> Tree:
    spaces = ranges(kind_count(rules))
    room = 1.5 * estimate(rules, idle_folds, tree_id(rules, score)).nodes + 10_000
    while True:  # memory that is never written to costs nothing
        nodes, pairs = np.zeros(int(room), NODE), np.zeros(int(room), PAIR)
        tables = opening(rules, score)
        count, pair_count, slots = _build(
            ruleset(rules),
            tables,
            idle_folds,
            merged,
            spaces.states,
            spaces.first_edge,
            _primes(),
            nodes,
            pairs,
        )
        if count != NONE:
            break
        room *= 2
    nodes, pairs = nodes[:count], pairs[:pair_count].copy()
    turned = len(rules.ranks) if rules.trumps == "turned" else 1
    weights, possible = weigh(pairs, spaces, ruleset(rules)["copies"][0, :turned])
    weakest = spaces.cards[..., 0].astype(np.float32)
    parts = spaces.cards, weakest, spaces.edges, spaces.orders, np.flatnonzero(nodes["cut"])
    return Tree(nodes, pairs, weights, possible, *parts, slots, kind_count(rules), weights.max())


@functools.cache
def _primes() -> Array:
    return np.array([n for n in range(2, 200) if all(n % d for d in range(2, n))])


@compiled_with()
def _build(
    ruleset: Array,
    tables: Array,
    idle_folds: bool,
    merged: bool,
    states: Array,
    first_edge: Array,
    primes: Array,
    nodes: Array,
    pairs: Array,
) -> tuple[int, int, int]:
    """Gives the counts of nodes, pairs and slots, or NONE for the first if room runs out."""
    rules = ruleset[0]
    known = {0: 0}  # pairs, by a product of primes that names their face-up cards
    path, labels = np.zeros(MAX_DEPTH, np.int64), np.zeros(MAX_DEPTH, np.int64)
    count = slots = depth = 0
    shown = False  # the node stands for every face-up last card
    nodes[0].last_leader = NONE
    while True:
        node, table = nodes[count], tables[depth]
        path[depth], labels[depth], node.depth = count, 0, depth
        count += 1
        if count == len(nodes):
            return NONE, 0, 0
        if depth == 0 or node.edge or turns_card(rules, depth - 1):
            key = _describe_pair(rules, table, primes, pairs[len(known) - 1])
            node.pair = known.setdefault(key, len(known) - 1)
        _describe(rules, tables, depth, idle_folds, merged, shown, node)
        node.states = states[pairs[node.pair].space[node.seat & 1]]
        if node.last_leader != NONE and node.seat != node.last_leader:
            node.states *= ORDERS
        node.start = slots
        slots += np.int64(node.width) * node.states if node.width > 1 else 0

        while True:  # find the next move, here or further up
            parent, table, label = nodes[path[depth]], tables[depth], labels[depth]
            turning = parent.seat == CHANCE
            last = rules.deck // rules.suits - 1 if turning else rules.actions
            if label > last or parent.width == 0:
                parent.end = count
                if depth == 0:
                    return count, len(known) - 1, slots
                depth -= 1
                continue
            labels[depth] += 1
            face_up = FIRST_CARD <= label < rules.actions and not turning
            shown = face_up and plays_last_card(rules, table)
            merges = face_up and merged and not rules.face_down and leads_last_trick(rules, table)
            if shown or merges:  # one child stands for all kinds
                if label == (_ANY_LEAD if merges else FIRST_CARD):
                    break
            elif turning or may_follow(rules, table, parent.calls, label):
                break

        child = nodes[count]
        child.label, child.slot, child.pair = label, calls_before(parent.calls, label), parent.pair
        child.last_leader = parent.seat if merges else parent.last_leader
        if shown:
            tables[depth + 1] = table
        else:
            step_down(rules, tables, depth, label)
        if label >= FIRST_CARD and not (shown or merges or turning):
            space = pairs[parent.pair].space[parent.seat]
            child.edge = first_edge[space, min(label - FIRST_CARD, rules.kinds)]
            child.cut = table.trick == 0 and table.position == 1
        depth += 1


@compiled
def _describe_pair(rules: Ruleset, table: Table, primes: Array, pair: Any) -> int:
    key = 1
    for seat in range(2):
        for trick in range(HAND):
            kind = NONE if table.face_down[trick, seat] else table.played[trick, seat]
            pair.seen[HAND * seat + trick] = kind
            key *= 1 if kind == NONE else primes[kind]
        held, hidden = cards_of(table, seat)
        pair.space[seat] = space_of(held, hidden)
    pair.turned = max(table.turned, 0)
    return ((key * 16 + pair.space[0]) * 16 + pair.space[1]) * MAX_RANKS + pair.turned


@compiled
def _outcome(rules: Ruleset, table: Table) -> int:
    sign = int(table.points[0] > 0) - int(table.points[1] > 0)
    return rules.top_level + 1 + sign * (table.level + 1)


@compiled
def _describe(
    rules: Ruleset,
    tables: Array,
    depth: int,
    idle_folds: bool,
    merged: bool,
    shown: bool,
    node: Node,
) -> None:
    table = tables[depth]
    if turns_card(rules, depth):
        node.seat, node.width = CHANCE, 1
        return
    if table.seat == NONE:
        node.outcomes[0] = node.outcomes[1] = node.outcomes[2] = _outcome(rules, table)
        return
    node.seat = table.seat
    if not shown:
        node.calls = offered_calls(rules, table, idle_folds)
        node.width = slot_count(rules, table, node.calls)
        node.unplayed = node.width == 1 and plays_last_card(rules, table)
    if merged and leads_last_trick(rules, table) and calls_are_over(rules, table):
        step_down(rules, tables, depth, _ANY_LEAD)
        table, depth = tables[depth + 1], depth + 1
        node.unplayed, node.seat = 2, table.seat
    if shown or node.unplayed:
        node.width, node.led = 0, table.best
        for order in range(ORDERS):
            tables[depth + 1] = table
            kind = min(max(table.best + order - 1, 0), rules.kinds - 1)
            advance(rules, tables[depth + 1], FIRST_CARD + kind)
            node.outcomes[order] = _outcome(rules, tables[depth + 1])


@compiled
def _count_sets(nodes: Array, possible: Array) -> int:
    count = 0
    for node in nodes:
        if (node.width or node.unplayed) and node.seat != CHANCE:
            count += possible[node.pair, node.seat]
    return count


@compiled
def _list_branches(nodes: Array, below: Array, branches: Array) -> None:
    """From the last node back. `below` counts the decisions passed so far, by depth."""
    count = len(branches)
    for at in range(len(nodes) - 1, -1, -1):
        node = nodes[at]
        if node.width:
            count -= 1
            branch, size = branches[count], 1 + below[node.depth + 1]
            branch.size, branch.states, branch.label = size, node.states, node.label
            branch.calls, branch.width = node.calls, node.width
            below[node.depth] += size
            below[node.depth + 1] = 0
