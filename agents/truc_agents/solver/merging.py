"""The last trick in a merged tree, which has a fraction of the nodes and the same equilibria.

If nobody can raise any more, there is nothing left to decide, since a last card is never better
face down. The trick is then a single end, a showdown.

Otherwise, once its first card is led, that seat hides nothing. The other seat's card matters only
by its order: below the led card, equal to it, or above it. The calls that may follow are the same
for every led kind. So one subtree serves them all: the leader's state is the kind that it led, and
the other seat's is [order, led kind]. Games with face-down cards get only the showdown, as a card
may still be hidden.
"""

import numpy as np

from truc_agents.kernels.simd import filled, inlined, load, store, store_first
from truc_agents.solver.public import MAX_DEPTH
from truc_agents.solver.ranges import LANES
from truc_agents.solver.terminal_values import by_order
from truc_agents.solver.tree import Node, Tree
from truc_env.engine.jit import compiled, signed
from truc_env.engine.state import Array
from truc_env.rules.constants import FIRST_CARD, NONE


@inlined
def merge_reach(tree: Tree, node: Node, reach: Array, out: Array) -> None:
    """The other seat's reach below the lead, with the chances of the cards, in `tree.unit`s."""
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


def spread(merged: Tree, shares: Array, tree: Tree) -> Array:
    """A merged tree's packed strategy, as that of the whole tree."""
    out: Array = np.full(tree.slots, np.iinfo(shares.dtype).max, shares.dtype)
    starts, path = np.empty(len(merged.nodes), np.uint32), np.zeros((2, MAX_DEPTH), np.int64)
    return out[: _spread(merged, shares, tree.nodes, starts, path[0], path[1], out)]


@compiled
def _twin(nodes: Array, parent: int, label: int) -> int:
    """The child that a label leads to. A showdown stands for all that follows it."""
    at = parent + 1 if nodes[parent].width else parent
    while at != parent and nodes[at].label != label:
        if nodes[at].last_leader != nodes[parent].last_leader:
            break
        at = signed(nodes[at].end)
    return at


@compiled
def _spread(
    merged: Tree, shares: Array, nodes: Array, starts: Array, twins: Array, leds: Array, out: Array
) -> int:
    """`twins` and `leds` have, by depth, the merged node that a node is and the kind led last.

    `out` begins with every first slot certain, which in a showdown is the card face up.
    """
    used = 0
    for at, twin in enumerate(merged.nodes):
        starts[at] = used
        used += max(signed(twin.width) - 1, 0) * twin.states
    used = 0
    for node in nodes:
        depth, states = signed(node.depth), signed(node.states)
        if node.width == 0:
            continue
        if depth:
            twins[depth] = _twin(merged.nodes, twins[depth - 1], signed(node.label))
            below_lead = merged.nodes[twins[depth - 1]].last_leader != NONE
            leds[depth] = leds[depth - 1] if below_lead else signed(node.label) - FIRST_CARD
        twin, led = merged.nodes[twins[depth]], leds[depth]
        for slot in range(signed(twin.width) - 1):
            row = starts[twins[depth]] + slot * twin.states
            for state in range(states):
                if twin.last_leader == NONE:
                    source = state
                elif twin.last_leader == twin.seat:
                    source = led
                else:
                    source = (int(state >= led) + int(state > led)) * merged.kinds + led
                out[used + slot * states + state] = shares[row + source]
        used += (signed(node.width) - 1) * states
    return used
