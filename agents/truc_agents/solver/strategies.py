"""Strategies on a two-player tree: read off a policy, packed for storing, and unmerged."""

import itertools

import numpy as np

from truc_agents.solver.public import MAX_DEPTH, opening, step_down
from truc_agents.solver.stored import Score, slot_action
from truc_agents.solver.tree import Tree
from truc_env.agents.policy import Policy, ask_exactly
from truc_env.engine.jit import compiled, signed
from truc_env.engine.state import VIEW, Array, Ruleset, ruleset
from truc_env.engine.views import compare_hand, observe
from truc_env.rules import Rules
from truc_env.rules.constants import FIRST_CARD, HAND, NONE
from truc_env.system.machine import parallel_map, threads_for
from truc_env.views import Views

_CHUNK = 60_000  # slots asked about in one call


def strategy_of(policy: Policy, rules: Rules, tree: Tree, score: Score) -> Array:
    """The policy's probabilities as a strategy on the tree, for both seats."""
    strategy = np.zeros(tree.slots, np.float32)

    def fill(span: tuple[int, int]) -> None:
        views, nodes, states = views_between(rules, tree, score, *span)
        if len(views):
            answer = ask_exactly(policy, views)
            _scatter(ruleset(rules), tree.nodes, views.records, nodes, states, answer, strategy)

    for _ in parallel_map(fill, spans(tree), threads_for(policy)):
        pass
    return strategy


def spans(tree: Tree) -> list[tuple[int, int]]:
    """Runs of nodes, each with about as many information sets."""
    starts = _search(tree.nodes, np.arange(_CHUNK, tree.slots, _CHUNK))
    return list(itertools.pairwise([0, *starts.tolist(), len(tree.nodes)]))


def views_between(
    rules: Rules, tree: Tree, score: Score, first: int, end: int
) -> tuple[Views, Array, Array]:
    """Every possible view at a run of nodes that offer a choice, with its node and its state."""
    stop = tree.slots if end == len(tree.nodes) else int(tree.nodes["start"][end])
    room = (stop - int(tree.nodes["start"][min(first, len(tree.nodes) - 1)])) // 2 + 1
    records, (nodes, states) = np.empty(room, VIEW), np.empty((2, room), np.uint32)
    tables = opening(rules, score)
    count = _fill_views(ruleset(rules), tree, tables, first, end, records, nodes, states)
    return Views(rules, records[:count]), nodes[:count], states[:count]


@compiled
def _search(nodes: Array, slots: Array) -> Array:
    at = 0
    for i in range(len(slots)):
        while at < len(nodes) - 1 and nodes[at].start < slots[i]:
            at += 1
        slots[i] = at
    return slots


@compiled
def follow(rules: Ruleset, nodes: Array, tables: Array, at: int) -> None:
    """Play the move that leads to a node, from its parent's table onto the table at its depth."""
    if nodes[at].depth:
        step_down(rules, tables, signed(nodes[at].depth) - 1, signed(nodes[at].label))


@compiled
def _fill_views(
    ruleset: Array,
    tree: Tree,
    tables: Array,
    first: int,
    end: int,
    views: Array,
    nodes: Array,
    states: Array,
) -> int:
    rules, count, at = ruleset[0], 0, 0
    while at < end:
        node = tree.nodes[at]
        if node.end <= first or node.width == 0:
            at = signed(node.end)
            continue
        follow(rules, tree.nodes, tables, at)
        opened, space = count, tree.pairs[node.pair].space[node.seat & 1]
        for state in range(node.states if at >= first and node.width > 1 else 0):
            if not tree.possible[node.pair, node.seat, state]:
                continue
            if count == opened:
                observe(rules, tables[node.depth], node.seat, views[count])
            else:
                views[count] = views[opened]
            view, held = views[count], space // HAND
            for place in range(HAND):
                view.hand[place] = tree.cards[space, state, place] if place < held else NONE
            for trick in range(HAND):
                if view.face_down[trick, 0]:
                    view.played[trick, 0] = tree.cards[space, state, held]
                    held += 1
            compare_hand(rules, view)
            nodes[count], states[count] = at, state
            count += 1
        at += 1
    return count


@compiled
def _scatter(
    ruleset: Array,
    tree: Array,
    views: Array,
    nodes: Array,
    states: Array,
    answer: Array,
    strategy: Array,
) -> None:
    for row in range(len(views)):
        node, before = tree[nodes[row]], NONE
        for slot in range(node.width):
            action = slot_action(ruleset[0], views[row], signed(node.calls), signed(slot))
            if action != before:  # two cards of a kind are one action
                strategy[node.start + slot * node.states + states[row]] = answer[row, action]
            before = action


def pack(tree: Tree, sums: Array, dtype: type, regrets: Array, faint: float) -> Array:
    """A strategy in the form that solution folders store: for each state, the cumulative
    probability of each slot but the last, in units of the type's maximum.

    `sums` are in proportion to the probabilities. The slot with the most `regrets` gets `faint`
    more, which decides where the sums are all zero.
    """
    shares: Array = np.zeros(tree.slots, dtype)
    used = _pack(tree.nodes, sums, regrets, faint, np.iinfo(dtype).max, shares)
    return shares[:used]


def unpack(tree: Tree, shares: Array) -> Array:
    strategy = np.empty(tree.slots, np.float32)
    _unpack(tree.nodes, shares, np.iinfo(shares.dtype).max, strategy)
    return strategy


@compiled
def _pack(nodes: Array, sums: Array, regrets: Array, faint: float, unit: int, shares: Array) -> int:
    used = 0
    for node in nodes:
        if node.width < 2:
            continue
        states = node.states
        for state in range(states):
            first = node.start + state
            total, best = 0.0, 0
            for slot in range(node.width):
                total += sums[first + slot * states]
                if regrets[first + slot * states] >= regrets[first + best * states]:
                    best = signed(slot)
            running, scale = 0.0, unit / (total + faint)
            for slot in range(node.width - 1):
                running += sums[first + slot * states] + (faint if slot == best else 0.0)
                shares[used + slot * states + state] = int(running * scale + 0.5)
        used += (node.width - 1) * states
    return used


@compiled
def _unpack(nodes: Array, shares: Array, unit: int, strategy: Array) -> None:
    used = 0
    for node in nodes:
        if node.width < 2:
            continue
        states = node.states
        for state in range(states):
            below = 0
            for slot in range(node.width):
                upto = unit if slot == node.width - 1 else int(shares[used + slot * states + state])
                strategy[node.start + slot * states + state] = upto - below
                below = upto
        used += (node.width - 1) * states


def spread(merged: Tree, shares: Array, tree: Tree) -> Array:
    """Copy a merged tree's packed strategy onto the whole tree."""
    out: Array = np.full(tree.slots, np.iinfo(shares.dtype).max, shares.dtype)
    starts, path = np.empty(len(merged.nodes), np.uint32), np.zeros((2, MAX_DEPTH), np.int64)
    return out[: _spread(merged, shares, tree.nodes, starts, path[0], path[1], out)]


@compiled
def _twin(nodes: Array, parent: int, label: int) -> int:
    """The child in a merged tree that a move leads to. A showdown stands for all below it."""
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
