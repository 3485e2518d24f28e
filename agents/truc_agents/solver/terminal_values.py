"""What the end of a hand is worth to each of a seat's states, given the other seat's reach."""

from typing import Any

from truc_agents.kernels.simd import filled, if_above, inlined, load, store, store_first
from truc_agents.solver.ranges import LANES
from truc_agents.solver.tree import Node, Tree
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
def settle(
    tree: Tree, node: Node, seat: int, payoffs: Array, reach: Array, value: Array, spare: Array
) -> None:
    """`payoffs` are this seat's, by the outcome for seat 0."""
    pair, outcomes = tree.pairs[node.pair], node.outcomes
    lower, equal, higher = payoffs[outcomes[0]], payoffs[outcomes[1]], payoffs[outcomes[2]]
    ours, cards = signed(pair.states[seat]), tree.weakest[pair.space[node.seat]]
    if node.last_leader != NONE:
        _settle_merged(tree, node.last_leader == seat, lower, equal, higher, reach, value)
    elif node.unplayed == 2 and node.seat == seat:
        _show_down(tree, pair, seat, lower, equal, higher, reach, value)
    elif node.unplayed == 2:
        _show_down(tree, pair, seat, higher, equal, lower, reach, value)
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
def _show_down(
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
def _settle_merged(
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
