"""The public tree of one hand for two players, and the private states on it.

A node is a sequence of public moves, and nodes are stored in preorder. A seat's *state* is what
only it knows: the kinds of card that it holds, and those that it played face down. So an
information set is a node and a state. States with the same numbers of such cards form a *space*,
and a *range* is a vector with a number for each state of a space. A node's *slots* are its
actions: the legal calls, and then the mover's cards from the weakest up.

CFR works on a *merged* tree, which is smaller and has the same equilibria: see `terminal_values`.
"""

import functools
import itertools
import math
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
from truc_agents.solver.size import estimate
from truc_agents.solver.stored import BRANCH, Score, state_index, tree_id
from truc_env.engine.jit import compiled, compiled_with
from truc_env.engine.moves import advance
from truc_env.engine.state import Array, Ruleset, Table, ruleset
from truc_env.rules import Rules
from truc_env.rules.constants import FIRST_CARD, HAND, MAX_RANKS, NONE
from truc_env.rules.kinds import kind_count

SPACES = (HAND + 1) * HAND
LANES = 16  # states that are worked on together; a range has room for whole LANES past any state
# How a card leads from a state to the next: the state before, the slot counted from the first
# card's, and the number of slots from there on that hold the same kind.
EDGE = np.dtype([("state", "u2"), ("slot", "u1"), ("copies", "u1")])
# The chances of both seats' states, given the face-up cards. `start[seat]` locates a matrix
# with a row for each of the other seat's states, and a column for each of this seat's.
PAIR = np.dtype(
    [
        ("start", "u4", 2),
        ("states", "u2", 2),
        ("space", "u1", 2),
        ("seen", "i1", 2 * HAND),
        ("turned", "u1"),  # a rank, or 0 where no card is turned
    ],
    align=True,
)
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


@compiled
def space_of(held: int, hidden: int) -> int:
    return held * HAND + hidden


class Ranges(NamedTuple):
    states: Array  # [space]: how many
    cards: Array  # [space, state, 3]: the held kinds, then the hidden ones in order, then NONE
    edges: Array  # of EDGE, for each state after the card
    first_edge: Array  # [space, kind]; one past the last kind is a face-down card
    orders: Array  # [state]: the ways to be dealt each starting hand


@functools.cache
def ranges(kinds: int) -> Ranges:
    """The private states with so many kinds of card, and how a card leads between them."""
    listed = {
        (held, hidden): _states(kinds, held, hidden)
        for held in range(HAND + 1)
        for hidden in range(max(HAND - held, 1))
    }
    states = np.zeros(SPACES, np.uint16)
    cards = np.full(
        (SPACES, (max(map(len, listed.values())) // LANES + 2) * LANES, HAND), NONE, np.int8
    )
    edges, first_edge = [(0, 0, 0)], np.zeros((SPACES, kinds + 1), np.uint32)
    for (held, hidden), here in listed.items():
        space, number = space_of(held, hidden), {state: n for n, state in enumerate(here)}
        states[space] = len(here)
        cards[space, : len(here), : held + hidden] = [hand + down for hand, down in here]
        for label in range(kinds + 1):
            face_down = label == kinds
            first_edge[space, label] = len(edges)
            for hand, down in listed.get((held - 1, hidden + face_down), ()):
                kind, down = (down[-1], down[:-1]) if face_down else (label, down)
                before = tuple(sorted((*hand, kind)))
                slot = before.index(kind) + held * face_down
                edges.append((number[before, down], slot, before.count(kind)))
    orders = [len(set(itertools.permutations(hand))) for hand, _ in listed[HAND, 0]]
    return Ranges(states, cards, np.array(edges, EDGE), first_edge, np.array(orders, np.float32))


def _states(kinds: int, held: int, hidden: int) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
    def index(state: tuple[tuple[int, ...], tuple[int, ...]]) -> int:
        hand = np.array((*state[0], *[NONE] * HAND)[:HAND], np.int8)
        return state_index(kinds, hand, *(*state[1], NONE, NONE)[:2])

    hands = itertools.combinations_with_replacement(range(kinds), held)
    return sorted(
        itertools.product(hands, itertools.product(range(kinds), repeat=hidden)), key=index
    )


def weigh(pairs: Array, spaces: Ranges, copies: Array) -> tuple[Array, Array]:
    """The chance of each two states of each PAIR, and [pair, seat, state]: whether it can be dealt.

    An entry is the chance that the rank is turned, and all six cards are dealt in one given
    order. `copies` has a row for each rank that can be turned, or else one.
    """
    pairs["states"] = spaces.states[pairs["space"]]
    sizes = np.repeat(pairs["states"].astype(np.int64).prod(axis=1), 2)
    pairs["start"] = (np.cumsum(sizes) - sizes).reshape(-1, 2)
    weights = np.zeros(sizes.sum() + LANES, np.float32)
    possible = np.zeros((len(pairs), 2, spaces.cards.shape[1]), np.bool_)
    scale = 1 / (len(copies) * math.perm(int(copies[0].sum()), 2 * HAND))
    _weigh(pairs, spaces.cards, copies.astype(np.int64), scale, weights, possible)
    return weights, possible


@compiled
def _take(cards: Array, left: Array) -> float:
    """Draw cards from those left, and count the ways to."""
    ways = 1.0
    for kind in cards:
        if kind != NONE:
            ways *= max(left[kind], 0)
            left[kind] -= 1
    return ways


@compiled
def _put_back(cards: Array, left: Array) -> None:
    for kind in cards:
        if kind != NONE:
            left[kind] += 1


@compiled
def _weigh(
    pairs: Array, cards: Array, copies: Array, scale: float, weights: Array, possible: Array
) -> None:
    for number in range(len(pairs)):
        pair = pairs[number]
        left = copies[pair.turned]
        seen = scale * _take(pair.seen, left)
        for first in range(pair.states[0]):
            ways = seen * _take(cards[pair.space[0], first], left)
            for second in range(pair.states[1]):
                chance = ways * _take(cards[pair.space[1], second], left)
                _put_back(cards[pair.space[1], second], left)
                weights[pair.start[0] + second * pair.states[0] + first] = chance
                weights[pair.start[1] + first * pair.states[1] + second] = chance
                if chance > 0:
                    possible[number, 0, first] = possible[number, 1, second] = True
            _put_back(cards[pair.space[0], first], left)
        _put_back(pair.seen, left)


class Tree(NamedTuple):
    """`pairs` and `weights` have the chance of each two states, `possible` says which states can
    be dealt, and `cuts` are the nodes that threads start from. `Ranges` describes the rest."""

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
    """Fill in who moves at a node and its slots, or else how the hand ends there."""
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
