"""One seat's pass through a public tree, with a range for each seat: the solver's inner loop.

The other seat's reach flows down, and this seat's counterfactual values flow back up. A strategy
is a flat array of [slot, state] blocks, whose positive entries are in proportion to the chances.
"""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from truc_agents.solver.public import MAX_DEPTH
from truc_agents.solver.tree import Node, Tree
from truc_env.engine.jit import compiled_with
from truc_env.engine.state import Array
from truc_env.rules.constants import FIRST_CARD, HAND

LOOK, REGRET, RESPOND = range(3)
BARRED = np.float32(-np.inf)  # as a regret or a value: the seat may never take this slot
MAX_WIDTH = FIRST_CARD + 2 * HAND
_SHARED_FROM = 100_000  # nodes; below this, handing out work costs more than it saves
_ZERO, _ONE, _HALF, _TINY = np.float32(0), np.float32(1), np.float32(0.5), np.float32(1e-30)

inlined = compiled_with(_nrt=False, inline="always", fastmath={"contract", "reassoc", "nsz"})


class Job(NamedTuple):
    """REGRET is an iteration of CFR: `strategy` holds regrets, and `result` sums the average.

    RESPOND finds a best response to `strategy`, and leaves each slot's value in `result`.
    """

    mode: int
    seat: int
    payoffs: Array  # to `seat`, by the outcome for seat 0
    strategy: Array
    result: Array
    discount: np.float32 = _ONE  # of positive regrets
    weight: np.float32 = _ONE  # of this iteration in the average


class Stack(NamedTuple):
    """Scratch space, by depth."""

    path: Array
    source: Array  # the depth whose `reach` holds for this one
    reach: Array
    value: Array
    chances: Array
    slot_values: Array


def _stack(tree: Tree) -> Stack:
    states = tree.cards.shape[1]
    indices = np.zeros((2, MAX_DEPTH), np.uint32)
    ranges = np.zeros((2, MAX_DEPTH, states), np.float32)
    blocks = np.zeros((2, MAX_DEPTH, MAX_WIDTH, states), np.float32)
    return Stack(indices[0], indices[1], ranges[0], ranges[1], blocks[0], blocks[1])


class Walker:
    """Walks one tree on several threads. The result does not depend on how many."""

    def __init__(self, tree: Tree, pool: Executor, threads: int) -> None:
        self.tree, self._pool = tree, pool
        parts = 4 * threads if threads > 1 and len(tree.nodes) > _SHARED_FROM else 1
        self._stacks = [_stack(tree) for _ in range(parts)]
        self._border = np.zeros((2, len(tree.cuts), tree.cards.shape[1]), np.float32)

    def walk(self, job: Job) -> float:
        """Do a job, and give the hand's value to its seat."""
        tree, stacks, border = self.tree, self._stacks, self._border

        def below_the_cuts(part: int) -> None:
            _walk_cuts(tree, stacks[part], job, border, part, len(stacks))

        def from_the_root(job: Job) -> None:
            stacks[0].reach[0, : len(tree.orders)] = tree.orders
            _walk(tree, stacks[0], job, 0, border, len(stacks) > 1)

        if len(stacks) > 1:
            border[:] = 0
            from_the_root(job._replace(mode=LOOK))
            list(self._pool.map(below_the_cuts, range(len(stacks))))
        from_the_root(job)
        return float(stacks[0].value[0, : len(tree.orders)].astype(float) @ tree.orders)

    def walk_below(self, job: Job, node: int, reach: Array) -> Array:
        """Do a job from one node on, given the other seat's reach. Gives each state's value."""
        stack = self._stacks[0]
        stack.reach[0] = reach
        _walk(self.tree, stack, job, node, self._border, False)
        return stack.value[0].copy()


@inlined
def chances_at(node: Node, strategy: Array, chances: Array) -> None:
    """Regret matching. With nothing positive, every slot that is not BARRED is as likely."""
    start, states = node.start, node.states
    if node.width == 1:
        for state in range(states):
            chances[0, state] = _ONE
        return
    total = chances[MAX_WIDTH - 1]
    for state in range(states):
        total[state] = _ZERO
    for slot in range(node.width):
        for state in range(states):
            entry = strategy[start + slot * states + state]
            chances[slot, state] = max(entry, _ZERO) + (_TINY if entry > BARRED else _ZERO)
            total[state] += chances[slot, state]
    for slot in range(node.width):
        for state in range(states):
            share = chances[slot, state] / total[state]
            chances[slot, state] = share if share > np.float32(1e-9) else _ZERO


@inlined
def descend(tree: Tree, node: Node, child: Node, reach: Array, chances: Array, out: Array) -> bool:
    """The mover's reach after a move, and whether any is left."""
    total = _ZERO
    if child.edge:
        for state in range(tree.pairs[child.pair].states[node.seat]):
            edge = tree.edges[child.edge + state]
            chance = chances[child.slot + edge.slot, edge.state]
            for copy in range(1, edge.copies):
                chance += chances[child.slot + edge.slot + copy, edge.state]
            out[state] = reach[edge.state] * chance
            total += out[state]
    else:
        for state in range(node.states):
            out[state] = reach[state] * chances[child.slot, state]
            total += out[state]
    return bool(total > 0)


@inlined
def outcome_at(tree: Tree, node: Node, state: int) -> int:
    """How a hand ends for seat 0, given the private state of the node's seat."""
    kind = tree.cards[tree.pairs[node.pair].space[node.seat], state, 0]
    return node.outcomes[int(kind >= node.led) + int(kind > node.led)]


@inlined
def _settle(tree: Tree, node: Node, job: Job, reach: Array, value: Array) -> None:
    pair = tree.pairs[node.pair]
    ours, theirs, start = pair.states[job.seat], pair.states[1 - job.seat], pair.start[job.seat]
    by_their_card = node.seat != job.seat
    for state in range(ours):
        value[state] = _ZERO
    for other in range(theirs):
        share = reach[other]
        if share > 0:
            if by_their_card:
                share *= job.payoffs[outcome_at(tree, node, other)]
            for state in range(ours):
                value[state] += share * tree.weights[start + other * ours + state]
    if not by_their_card:
        for state in range(ours):
            value[state] *= job.payoffs[outcome_at(tree, node, state)]


@inlined
def _open(tree: Tree, stack: Stack, job: Job, node: Node, depth: int) -> None:
    states = node.states
    if node.seat == job.seat:
        for slot in range(node.width):
            for state in range(states):
                stack.slot_values[depth, slot, state] = _ZERO
        return
    for state in range(tree.pairs[node.pair].states[job.seat]):
        stack.value[depth, state] = _ZERO
    chances, reach = stack.chances[depth], stack.reach[stack.source[depth]]
    chances_at(node, job.strategy, chances)
    if job.mode == REGRET and node.width > 1:
        for slot in range(node.width):
            for state in range(states):
                share = job.weight * reach[state] * chances[slot, state]
                job.result[node.start + slot * states + state] += share


@inlined
def _absorb(tree: Tree, stack: Stack, job: Job, node: Node, child: Node, depth: int) -> None:
    """Take in a child's values."""
    below, states = stack.value[depth + 1], tree.pairs[child.pair].states[job.seat]
    if node.seat != job.seat:
        for state in range(states):
            stack.value[depth, state] += below[state]
    elif child.edge:
        for state in range(states):
            edge = tree.edges[child.edge + state]
            for copy in range(edge.copies):
                stack.slot_values[depth, child.slot + edge.slot + copy, edge.state] = below[state]
    else:
        for state in range(states):
            stack.slot_values[depth, child.slot, state] = below[state]


@inlined
def _close(stack: Stack, job: Job, node: Node, depth: int) -> None:
    """At the seat's own decision: its value, and what the job learns from it."""
    value, slot_values, states = stack.value[depth], stack.slot_values[depth], node.states
    if node.width == 1:
        for state in range(states):
            value[state] = slot_values[0, state]
    elif job.mode == RESPOND:
        for state in range(states):
            value[state] = BARRED
        for slot in range(node.width):
            for state in range(states):
                at = node.start + slot * states + state
                if job.result[at] > BARRED:
                    job.result[at] = slot_values[slot, state]
                    value[state] = max(value[state], slot_values[slot, state])
    elif job.mode == REGRET:
        chances = stack.chances[depth]
        chances_at(node, job.strategy, chances)
        for state in range(states):
            value[state] = chances[0, state] * slot_values[0, state]
        for slot in range(1, node.width):
            for state in range(states):
                value[state] += chances[slot, state] * slot_values[slot, state]
        for slot in range(node.width):
            for state in range(states):
                at = node.start + slot * states + state
                regret = job.strategy[at]
                # Halved for ever, a regret would become a denormal number, and those are slow.
                kept = job.discount if regret > 0 else _HALF if regret < -_TINY else _ZERO
                job.strategy[at] = kept * regret + (slot_values[slot, state] - value[state])


@compiled_with(_nrt=False, fastmath={"contract", "nsz"})
def _walk(tree: Tree, stack: Stack, job: Job, root: int, border: Array, to_cuts: bool) -> None:
    """From `stack.reach[0]` to `stack.value[0]`. A cut trades its reach for `border`'s value."""
    nodes = tree.nodes
    at, depth, entering = root, 0, True
    while True:
        if entering:
            node, reach = nodes[at], stack.reach[stack.source[depth]]
            if to_cuts and node.cut:
                cut = np.searchsorted(tree.cuts, at)
                for state in range(tree.pairs[node.pair].states[0]):
                    border[0, cut, state] = reach[state]
                    stack.value[depth, state] = border[1, cut, state]
            elif node.width == 0:
                _settle(tree, node, job, reach, stack.value[depth])
            else:
                _open(tree, stack, job, node, depth)
                stack.path[depth] = at
                at, entering = at + 1, False
                continue
        else:  # `at` is the next child of the decision at this depth, if it has one more
            node = nodes[stack.path[depth]]
            if at < node.end:
                entering = True
                stack.source[depth + 1] = stack.source[depth]
                if node.seat != job.seat:
                    reach, out = stack.reach[stack.source[depth]], stack.reach[depth + 1]
                    entering = descend(tree, node, nodes[at], reach, stack.chances[depth], out)
                    stack.source[depth + 1] = depth + 1
                if entering:
                    depth += 1
                else:
                    at = nodes[at].end
                continue
            if node.seat == job.seat:
                _close(stack, job, node, depth)
        if depth == 0:
            return
        depth -= 1
        _absorb(tree, stack, job, nodes[stack.path[depth]], node, depth)
        at, entering = node.end, False


@compiled_with(_nrt=False)
def _walk_cuts(tree: Tree, stack: Stack, job: Job, border: Array, part: int, parts: int) -> None:
    for cut in range(part, len(tree.cuts), parts):
        states, total = tree.pairs[tree.nodes[tree.cuts[cut]].pair].states[0], _ZERO
        for state in range(states):
            stack.reach[0, state] = border[0, cut, state]
            total += border[0, cut, state]
        if total > 0:
            _walk(tree, stack, job, tree.cuts[cut], border, False)
            for state in range(states):
                border[1, cut, state] = stack.value[0, state]
