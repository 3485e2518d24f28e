"""The counterfactual values of a seat's states at the end of a hand, and in a merged last trick.

A merged tree shortens the last trick in two ways. If nobody can raise any more, nothing is left to
decide, since a last card is never better face down. The trick is then one node, a showdown.

Otherwise, once its first card is led, that seat hides nothing. The other seat's card matters only
by its order: below the led card, equal to it, or above it. The calls that may follow are the same
for every led kind. So one subtree serves them all: the leader's state is the kind that it led, and
the other seat's is [order, led kind]. Games with face-down cards get only the showdown, as a card
may still be hidden.
"""

from typing import Any

import numpy as np

from truc_agents.kernels.simd import filled, if_above, inlined, load, store, store_first
from truc_agents.solver.tree import LANES, Node, Tree
from truc_env.engine.jit import signed
from truc_env.engine.state import Array
from truc_env.rules.constants import NONE


@inlined
def by_order(card: Any, led: Any, lower: Any, equal: Any, higher: Any) -> Any:
    return if_above(card, led, higher, if_above(led, card, lower, equal))


@inlined
def weigh_reach(weights: Array, pair: Any, seat: int, reach: Array, mass: Array) -> None:
    """The chance of the cards and of the other seat's moves, for each of this seat's states."""
    ours, start = signed(pair.states[seat]), signed(pair.start[seat])
    for at in range(0, ours, LANES):
        total = filled(0, LANES)
        for other in range(pair.states[1 - seat]):
            total += reach[other] * load(weights, start + signed(other) * ours + at, LANES)
        store(mass, at, total)


@inlined
def terminal_values(
    tree: Tree, node: Node, seat: int, payoffs: Array, reach: Array, value: Array, spare: Array
) -> None:
    """Write each state's value into `value`, given the other seat's `reach`. `payoffs` are this
    seat's, by the outcome for seat 0."""
    pair, outcomes = tree.pairs[node.pair], node.outcomes
    lower, equal, higher = payoffs[outcomes[0]], payoffs[outcomes[1]], payoffs[outcomes[2]]
    ours, cards = signed(pair.states[seat]), tree.weakest[pair.space[node.seat]]
    if node.last_leader != NONE:
        _merged_values(tree, node.last_leader == seat, lower, equal, higher, reach, value)
    elif node.unplayed == 2 and node.seat == seat:
        _showdown_values(tree, pair, seat, lower, equal, higher, reach, value)
    elif node.unplayed == 2:
        _showdown_values(tree, pair, seat, higher, equal, lower, reach, value)
    elif node.seat == seat:
        weigh_reach(tree.weights, pair, seat, reach, value)
        for at in range(0, ours, LANES):
            paid = by_order(load(cards, at, LANES), node.led, lower, equal, higher)
            store(value, at, paid * load(value, at, LANES))
    else:
        for at in range(0, signed(node.states), LANES):
            paid = by_order(load(cards, at, LANES), node.led, lower, equal, higher)
            store(spare, at, paid * load(reach, at, LANES))
        weigh_reach(tree.weights, pair, seat, spare, value)


@inlined
def _showdown_values(
    tree: Tree,
    pair: Any,
    seat: int,
    lower: float,
    equal: float,
    higher: float,
    reach: Array,
    value: Array,
) -> None:
    ours, start = signed(pair.states[seat]), signed(pair.start[seat])
    theirs = tree.weakest[pair.space[1 - seat]]
    for at in range(0, ours, LANES):
        total, cards = filled(0, LANES), load(tree.weakest[pair.space[seat]], at, LANES)
        for other in range(pair.states[1 - seat]):
            chance = reach[other] * load(tree.weights, start + signed(other) * ours + at, LANES)
            total += chance * by_order(cards, theirs[other], lower, equal, higher)
        store(value, at, total)


@inlined
def _merged_values(
    tree: Tree, leads: bool, lower: float, equal: float, higher: float, reach: Array, value: Array
) -> None:
    kinds = tree.kinds
    for led in range(0, kinds, LANES):
        if leads:
            total = lower * load(reach, led, LANES) + equal * load(reach, kinds + led, LANES)
            total += higher * load(reach, 2 * kinds + led, LANES)
            store(value, led, tree.unit * total)
        else:
            shares = load(reach, led, LANES)
            store_first(value, led, kinds - led, lower * shares)
            store_first(value, kinds + led, kinds - led, equal * shares)
            store_first(value, 2 * kinds + led, kinds - led, higher * shares)


@inlined
def merge_reach(tree: Tree, node: Node, reach: Array, out: Array) -> None:
    """Turn the other seat's reach by card into its reach by [order, led kind]. The chances of the
    cards are multiplied in, in units of `tree.unit`."""
    kinds, pair = tree.kinds, tree.pairs[node.pair]
    for at in range(0, kinds, LANES):
        leds = load(tree.weakest[pair.space[0]], at, LANES)
        lower = equal = higher = filled(0, LANES)
        for card in range(kinds):
            row = signed(pair.start[node.seat]) + card * kinds
            chance = reach[np.uint64(card)] * load(tree.weights, row + at, LANES)
            lower += by_order(card, leds, chance, 0, 0)
            equal += by_order(card, leds, 0, chance, 0)
            higher += by_order(card, leds, 0, 0, chance)
        for order, total in enumerate((lower, equal, higher)):
            store_first(out, order * kinds + at, kinds - at, total / tree.unit)


@inlined
def add_merged_values(tree: Tree, node: Node, below: Array, value: Array) -> None:
    """Give the seat that does not lead its value for each card, from those for each order."""
    kinds, pair = tree.kinds, tree.pairs[node.pair]
    for at in range(0, kinds, LANES):
        total, cards = load(value, at, LANES), load(tree.weakest[pair.space[0]], at, LANES)
        for led in range(kinds):
            worth = by_order(cards, led, below[led], below[kinds + led], below[2 * kinds + led])
            row = signed(pair.start[1 - node.seat]) + led * kinds
            total += worth * load(tree.weights, row + at, LANES)
        store(value, at, total)
