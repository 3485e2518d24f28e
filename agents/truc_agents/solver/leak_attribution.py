"""Where a best response's gain comes from.

By the performance difference lemma (Kakade and Langford, 2002) the gain is a sum over the
decisions that the agent meets when it plays itself: how often it is there, times what the best
response gets by moving otherwise. So the parts add up to the whole.
"""

from typing import NamedTuple

import numpy as np

from truc_agents.kernels.simd import inlined
from truc_agents.solver.public import MAX_DEPTH, calls_before, opening
from truc_agents.solver.query import follow
from truc_agents.solver.stored import Score
from truc_agents.solver.terminal_values import weigh_reach
from truc_agents.solver.tree import CHANCE, Node, Tree
from truc_agents.solver.walk import MAX_WIDTH, chances_at, descend
from truc_env.engine.jit import compiled_with, signed
from truc_env.engine.state import ON_TURN, TIE, Array, Table, ruleset
from truc_env.rules import Rules
from truc_env.rules.constants import FIRST_CARD, FOLD, HAND, NONE, RAISE
from truc_env.rules.kinds import kind_count

# Four kinds of gain, and then sums of probability for saying what is done in the situation.
RAISING, ANSWERING, CARD_PLAY, GIVING_UP = GAINS = range(4)
VISITS, MAY_RAISE, RAISES, FOLDS, BEST_RAISES, BEST_FOLDS, OTHER_CARD, FOLDS_TO_RAISE = range(4, 12)


class Situation(NamedTuple):
    """What the seat to move faces. These index a tally."""

    trick: int
    first: int  # the first trick: 0 not over, 1 won, 2 lost, 3 tied
    led: int  # the card on the table: 0 none, 1 face down, and then the kinds
    own_lead: int  # the seat to move led it
    level: int
    asked: int


class _Stack(NamedTuple):
    """Scratch space, by depth."""

    path: Array
    source: Array  # [depth, seat]: the depth at which that seat's reach last changed
    reach: Array
    chances: Array


def tally(
    rules: Rules, tree: Tree, score: Score, strategy: Array, values: Array, seat: int
) -> tuple[Array, Array]:
    """One seat's sums by Situation, and the odds of the leader's outcomes in self-play."""
    sums = np.zeros((HAND, 4, kind_count(rules) + 2, 2, len(rules.stakes), 3, FOLDS_TO_RAISE + 1))
    odds, states = np.zeros(2 * len(rules.stakes) + 1), tree.cards.shape[1]
    stack = _Stack(
        np.zeros(MAX_DEPTH, np.int64),
        np.zeros((MAX_DEPTH, 2), np.int64),
        np.zeros((MAX_DEPTH + 2, states), np.float32),
        np.zeros((MAX_DEPTH, MAX_WIDTH, states), np.float32),
    )
    stack.reach[0, : len(tree.orders)] = tree.orders
    _tally(ruleset(rules), tree, opening(rules, score), stack, strategy, values, seat, sums, odds)
    return sums, odds


@inlined
def _outcome_at(tree: Tree, node: Node, state: int) -> int:
    """How a hand ends for seat 0, given the private state of the node's seat."""
    kind = tree.cards[tree.pairs[node.pair].space[node.seat], state, 0]
    return node.outcomes[int(kind >= node.led) + int(kind > node.led)]


@inlined
def _situation(table: Table) -> tuple[int, ...]:
    result = table.tricks[0]
    first = 0 if result == NONE else 3 if result == TIE else 1 + (result ^ table.seat)
    led = 0 if table.position == 0 else table.best + 2
    own_lead = int(table.position == 1 and table.trick_leader == table.seat)
    return table.trick, first, led, own_lead, table.level, table.asked


@inlined
def _count(
    node: Node, asked: int, own: Array, mass: Array, chances: Array, values: Array, sums: Array
) -> None:
    fold = calls_before(node.calls, FOLD) if node.calls >> FOLD & 1 else NONE
    raising = calls_before(node.calls, RAISE) if node.calls >> RAISE & 1 else NONE
    first_card = calls_before(node.calls, FIRST_CARD)
    for state in range(node.states):
        visits, at = own[state] * mass[state], node.start + state
        if visits == 0:
            continue
        best = 0
        for slot in range(1, signed(node.width)):
            if values[at + slot * node.states] >= values[at + best * node.states]:
                best = slot
        sums[VISITS] += visits
        sums[MAY_RAISE] += visits * (raising != NONE)
        for slot in range(signed(node.width)):
            share = visits * chances[slot, state]
            loss = values[at + best * node.states] - values[at + slot * node.states]
            better = best if loss > 1e-6 * mass[state] else slot  # it changes only what pays
            sums[RAISES] += share * (slot == raising)
            sums[FOLDS] += share * (slot == fold)
            sums[BEST_RAISES] += share * (better == raising)
            sums[BEST_FOLDS] += share * (better == fold)
            sums[OTHER_CARD] += share * (better != slot and min(better, slot) >= first_card)
            if slot == fold and asked == ON_TURN:
                kind = GIVING_UP
            elif raising in (slot, best):
                kind = RAISING
            else:
                kind = CARD_PLAY if asked == ON_TURN else ANSWERING
            sums[kind] += own[state] * chances[slot, state] * loss


@compiled_with(_nrt=False, fastmath={"contract", "nsz"})
def _tally(
    ruleset: Array,
    tree: Tree,
    tables: Array,
    stack: _Stack,
    strategy: Array,
    values: Array,
    seat: int,
    sums: Array,
    odds: Array,
) -> None:
    path, source, reach, chances = stack
    mass, folding, at = reach[MAX_DEPTH], reach[MAX_DEPTH + 1], 0
    while at < len(tree.nodes):
        node = tree.nodes[at]
        depth = signed(node.depth)
        if node.width == 0 and node.seat != seat:  # each end is counted in one seat's pass
            at += 1
            continue
        if depth and tree.nodes[path[depth - 1]].seat != CHANCE:
            parent = tree.nodes[path[depth - 1]]
            source[depth, 0], source[depth, 1] = source[depth - 1, 0], source[depth - 1, 1]
            before, source[depth, parent.seat] = reach[source[depth, parent.seat]], depth
            alive = descend(tree, parent, node, before, chances[depth - 1], reach[depth])
            if node.label == RAISE and parent.seat == seat:
                # How the agent would answer this raise, whether or not it ever makes it.
                chances_at(node, strategy, chances[depth])
                for state in range(node.states):
                    folding[state] = (
                        reach[source[depth, node.seat], state] * chances[depth, 0, state]
                    )
                weigh_reach(tree.weights, tree.pairs[node.pair], seat, folding, mass)
                situation = sums[_situation(tables[depth - 1])]
                for state in range(parent.states):
                    situation[FOLDS_TO_RAISE] += before[state] * mass[state]
            if not alive:
                at = signed(node.end)
                continue
        if node.width:
            path[depth] = at
            follow(ruleset[0], tree.nodes, tables, at)
            chances_at(node, strategy, chances[depth])
        if node.seat == seat and node.width != 1:
            own, table = reach[source[depth, seat]], tables[depth]
            weigh_reach(
                tree.weights, tree.pairs[node.pair], seat, reach[source[depth, 1 - seat]], mass
            )
            if node.width:
                _count(
                    node, table.asked, own, mass, chances[depth], values, sums[_situation(table)]
                )
            for state in range(0 if node.width else node.states):
                odds[_outcome_at(tree, node, state)] += own[state] * mass[state]
        at += 1
