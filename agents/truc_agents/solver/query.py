"""Asking a policy about every information set of a hand."""

import itertools

import numpy as np

from truc_agents.solver.public import opening, step_down
from truc_agents.solver.stored import Score, slot_action
from truc_agents.solver.tree import Tree
from truc_env.engine.jit import compiled, signed
from truc_env.engine.state import VIEW, Array, Ruleset, ruleset
from truc_env.engine.views import compare_hand, look
from truc_env.machine import parallel_map, threads_for
from truc_env.policy import Policy, ask_exactly
from truc_env.rules import Rules
from truc_env.rules.constants import HAND, NONE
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
    """Bring the table at a decision's depth to it, from its parent's."""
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
                look(rules, tables[node.depth], node.seat, views[count])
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
