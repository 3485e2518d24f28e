"""One seat's pass through a public tree: the inner loop of CFR and of best responses.

The other seat's reach probabilities flow down, and this seat's counterfactual values flow back up,
each as a vector over private states. A strategy is a flat array with a [slot, state] block for
each node, whose positive entries are in proportion to the probabilities.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from truc_agents.kernels.simd import (
    filled,
    if_above,
    inlined,
    load,
    load_first,
    positive,
    store,
    store_first,
)
from truc_agents.solver.public import MAX_DEPTH, ORDERS
from truc_agents.solver.terminal_values import add_merged_values, merge_reach, terminal_values
from truc_agents.solver.tree import LANES, Node, Tree
from truc_env.engine.jit import compiled_with, signed
from truc_env.engine.state import Array
from truc_env.rules.constants import FIRST_CARD, HAND

REACH, REGRET, RESPOND = range(3)
BARRED = np.float32(-np.inf)  # as a regret or a value: the seat may never take this slot
MAX_WIDTH = FIRST_CARD + 2 * HAND
_SHARED_FROM = 100_000  # nodes; below this, handing out work costs more than it saves
_ZERO, _ONE, _TINY = np.float32(0), np.float32(1), np.float32(1e-30)


class Job(NamedTuple):
    """What a pass is to do.

    REGRET is an iteration of CFR: `strategy` holds the regrets, and `result` the running sum of the
    average strategy. RESPOND finds a best response to `strategy`, and leaves each slot's value in
    `result`. REACH only carries the reach down to the tree's cuts, where threads take over.
    """

    mode: int
    seat: int
    payoffs: Array  # to `seat`, by the outcome for seat 0
    strategy: Array
    result: Array
    discount: np.float32 = _ONE  # of positive regrets
    weight: np.float32 = _ONE  # of this iteration in the average
    tremble: np.float32 = _ZERO  # the chance that the other seat takes each slot by a slip


class _Stack(NamedTuple):
    """Scratch space, by depth."""

    path: Array
    source: Array  # the depth whose `reach` holds for this one
    reach: Array
    value: Array
    chances: Array
    slot_values: Array


def _new_stack(tree: Tree) -> _Stack:
    states = tree.cards.shape[1]
    indices = np.zeros((2, MAX_DEPTH), np.uint32)
    ranges = np.zeros((2, MAX_DEPTH, states), np.float32)
    blocks = np.zeros((2, MAX_DEPTH, MAX_WIDTH, states), np.float32)
    return _Stack(indices[0], indices[1], ranges[0], ranges[1], blocks[0], blocks[1])


class Walker:
    """Walks one tree on several threads. The result does not depend on how many."""

    def __init__(self, tree: Tree, pool: Executor, threads: int) -> None:
        self.tree, self._pool = tree, pool
        parts = 4 * threads if threads > 1 and len(tree.nodes) > _SHARED_FROM else 1
        self._stacks = [_new_stack(tree) for _ in range(parts)]
        states = tree.nodes[tree.cuts[0]]["states"] + LANES
        self._border = np.zeros((2, len(tree.cuts), states), np.float32)

    def walk(self, job: Job) -> float:
        """Do a job, and give the hand's value to its seat."""
        tree, stacks, border = self.tree, self._stacks, self._border

        def below_the_cuts(part: int) -> None:
            _walk_cuts(tree, stacks[part], job, border, part, len(stacks))

        def from_the_root(job: Job) -> None:
            stacks[0].reach[0] = 0
            stacks[0].reach[0, : len(tree.orders)] = tree.orders
            _walk(tree, stacks[0], job, 0, border, len(stacks) > 1)

        if len(stacks) > 1:
            border[:] = 0
            from_the_root(job._replace(mode=REACH))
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
def _fill(row: Array, states: int, value: np.float32) -> None:
    for at in range(0, states, LANES):
        store(row, at, filled(value, LANES))


@inlined
def _copy(row: Array, states: int, source: Array) -> None:
    for at in range(0, states, LANES):
        store(row, at, load(source, at, LANES))


@inlined
def chances_at(node: Node, strategy: Array, chances: Array) -> None:
    """Regret matching. With nothing positive, every slot that is not BARRED is as likely."""
    start, states = signed(node.start), signed(node.states)
    if node.width == 1:
        _fill(chances[0], states, _ONE)
        return
    for at in range(0, states, LANES):
        total = filled(0, LANES)
        for slot in range(node.width):
            entry = load_first(strategy, start + signed(slot) * states + at, states - at, LANES)
            share = if_above(entry, _TINY, entry, if_above(entry, BARRED, _TINY, 0))
            store(chances[slot], at, share)
            total += share
        for slot in range(node.width):
            share = load(chances[slot], at, LANES)
            store(chances[slot], at, if_above(1e9 * share, total, share, 0) / total)


@inlined
def descend(tree: Tree, node: Node, child: Node, reach: Array, chances: Array, out: Array) -> bool:
    """The mover's reach after a move, and whether any is left."""
    left = False
    if child.edge:
        states = tree.pairs[child.pair].states[node.seat]
        _fill(out, signed(states), np.float32(0))
        for state in range(states):
            edge = tree.edges[child.edge + state]
            chance = chances[child.slot + edge.slot, edge.state]
            for copy in range(np.uint8(1), edge.copies):
                chance += chances[child.slot + edge.slot + copy, edge.state]
            out[state] = reach[edge.state] * chance
            left |= out[state] > 0
    else:
        for at in range(0, signed(node.states), LANES):
            after = load_first(reach, at, node.states - at, LANES)
            after *= load(chances[child.slot], at, LANES)
            store(out, at, after)
            left |= positive(after) != 0
    return left


@inlined
def _states_of(tree: Tree, node: Node, seat: int) -> int:
    orders = ORDERS if node.last_leader == 1 - seat else 1
    return orders * signed(tree.pairs[node.pair].states[seat])


@inlined
def _open(tree: Tree, stack: _Stack, job: Job, node: Node, depth: int) -> None:
    """On entering a decision: clear its values, and at the other seat's find its strategy."""
    states = signed(node.states)
    if node.seat == job.seat:
        for slot in range(node.width):
            _fill(stack.slot_values[depth, slot], states, np.float32(0))
        return
    _fill(stack.value[depth], _states_of(tree, node, job.seat), np.float32(0))
    chances, reach = stack.chances[depth], stack.reach[stack.source[depth]]
    chances_at(node, job.strategy, chances)
    if job.mode == REGRET and node.width > 1:
        for at in range(0, states, LANES):
            weight = job.weight * load(reach, at, LANES)
            for slot in range(node.width):
                place = signed(node.start) + signed(slot) * states + at
                total = load_first(job.result, place, states - at, LANES)
                total += weight * load(chances[slot], at, LANES)
                store_first(job.result, place, states - at, total)
    if job.tremble:
        steady = _ONE - np.float32(node.width) * job.tremble
        for slot in range(node.width):
            for at in range(0, states, LANES):
                store(chances[slot], at, steady * load(chances[slot], at, LANES) + job.tremble)


@inlined
def _absorb(tree: Tree, stack: _Stack, job: Job, node: Node, child: Node, depth: int) -> None:
    """Take in a child's values."""
    below, value = stack.value[depth + 1], stack.value[depth]
    states = _states_of(tree, child, job.seat)
    if node.seat != job.seat and child.last_leader != node.last_leader:
        add_merged_values(tree, node, below, value)
    elif node.seat != job.seat:
        for at in range(0, states, LANES):
            store(value, at, load(value, at, LANES) + load(below, at, LANES))
    elif child.edge:
        slot_values = stack.slot_values[depth]
        for state in range(np.uint32(states)):
            edge = tree.edges[child.edge + state]
            slot_values[child.slot + edge.slot, edge.state] = below[state]
            for copy in range(np.uint8(1), edge.copies):
                slot_values[child.slot + edge.slot + copy, edge.state] = below[state]
    else:
        _copy(stack.slot_values[depth, child.slot], states, below)


@inlined
def _close(stack: _Stack, job: Job, node: Node, depth: int) -> None:
    """On leaving the seat's own decision: its value, and the best response or the regrets."""
    value, slot_values = stack.value[depth], stack.slot_values[depth]
    if node.width == 1:
        _copy(value, signed(node.states), slot_values[0])
    elif job.mode == RESPOND:
        _respond(job, node, slot_values, value)
    elif job.mode == REGRET:
        chances_at(node, job.strategy, stack.chances[depth])
        _regret(job, node, stack.chances[depth], slot_values, value)


@inlined
def _respond(job: Job, node: Node, slot_values: Array, value: Array) -> None:
    states = signed(node.states)
    for at in range(0, states, LANES):
        best = filled(BARRED, LANES)
        for slot in range(node.width):
            place = signed(node.start) + signed(slot) * states + at
            before = load_first(job.result, place, states - at, LANES)
            worth = if_above(before, BARRED, load(slot_values[slot], at, LANES), BARRED)
            store_first(job.result, place, states - at, worth)
            best = if_above(worth, best, worth, best)
        store(value, at, best)


@inlined
def _regret(job: Job, node: Node, chances: Array, slot_values: Array, value: Array) -> None:
    states = signed(node.states)
    for at in range(0, states, LANES):
        mean = filled(0, LANES)
        for slot in range(node.width):
            mean += load(chances[slot], at, LANES) * load(slot_values[slot], at, LANES)
        store(value, at, mean)
        for slot in range(node.width):
            place = signed(node.start) + signed(slot) * states + at
            regret = load_first(job.strategy, place, states - at, LANES)
            # Halved for ever, a regret would become a denormal number, and those are slow.
            regret *= if_above(regret, 0, job.discount, if_above(-_TINY, regret, 0.5, 0))
            regret += load(slot_values[slot], at, LANES) - mean
            store_first(job.strategy, place, states - at, regret)


@compiled_with(_nrt=False, fastmath={"contract", "nsz"})
def _walk(tree: Tree, stack: _Stack, job: Job, root: int, border: Array, to_cuts: bool) -> None:
    """Go from the reach in `stack.reach[0]` to the values in `stack.value[0]`, without recursion.

    With `to_cuts` it stops at each cut: it leaves the reach in `border[0]`, and takes the values
    from `border[1]`.
    """
    nodes = tree.nodes
    at, depth, entering = root, 0, True
    while True:
        if entering:
            node, reach = nodes[at], stack.reach[stack.source[depth]]
            if to_cuts and node.cut:
                cut = np.searchsorted(tree.cuts, at)
                _copy(border[0, cut], signed(node.states), reach)
                _copy(stack.value[depth], signed(node.states), border[1, cut])
            elif node.width == 0:
                if job.mode != REACH:
                    value, spare = stack.value[depth], stack.value[depth + 1]
                    terminal_values(tree, node, job.seat, job.payoffs, reach, value, spare)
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
                reach, out = stack.reach[stack.source[depth]], stack.reach[depth + 1]
                if node.seat != job.seat:
                    entering = descend(tree, node, nodes[at], reach, stack.chances[depth], out)
                    stack.source[depth + 1] = depth + 1
                elif nodes[at].last_leader != node.last_leader:
                    merge_reach(tree, node, reach, out)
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
def _walk_cuts(tree: Tree, stack: _Stack, job: Job, border: Array, part: int, parts: int) -> None:
    for cut in range(part, len(tree.cuts), parts):
        states = signed(tree.nodes[tree.cuts[cut]].states)
        if border[0, cut, :states].any():
            _copy(stack.reach[0], states, border[0, cut])
            _walk(tree, stack, job, tree.cuts[cut], border, False)
            _copy(border[1, cut], states, stack.value[0])


def respond(
    walker: Walker, strategy: Array, payoffs: Sequence[Array], values: Array
) -> list[float]:
    """What a best response gets in each seat, given that seat's payoffs by its own outcome.

    `values` receives every slot's counterfactual value. It must be zeros, or BARRED.
    """
    results = []
    for seat, own in enumerate(payoffs):
        results.append(own[len(own) // 2] + walker.walk(response_job(seat, own, strategy, values)))
    return [float(result) for result in results]


def response_job(seat: int, payoffs: Array, strategy: Array, values: Array) -> Job:
    """The pass of a best response. For precision, its values leave out the payoff of a draw."""
    by_leader = payoffs[:: 1 - 2 * seat] - payoffs[len(payoffs) // 2]
    return Job(RESPOND, seat, by_leader.astype(np.float32), strategy, values)
