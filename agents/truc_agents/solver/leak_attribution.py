"""Where a best response's gain comes from: an agent's costliest situations, and words for them.

By the performance difference lemma (Kakade and Langford, 2002) the gain is a sum over the
decisions that the agent meets when it plays itself: how often it is there, times what the best
response gets by moving otherwise. So the parts add up to the whole.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from truc_agents.kernels.simd import inlined
from truc_agents.solver.public import MAX_DEPTH, calls_before, opening
from truc_agents.solver.stored import Score
from truc_agents.solver.strategies import follow
from truc_agents.solver.terminal_values import weigh_reach
from truc_agents.solver.tree import CHANCE, Node, Tree
from truc_agents.solver.walk import MAX_WIDTH, chances_at, descend
from truc_env.engine.jit import compiled_with, signed
from truc_env.engine.state import ANSWER_BRINK, ON_TURN, TIE, Array, Table, ruleset
from truc_env.rules import Rules
from truc_env.rules.actions import CALLS
from truc_env.rules.constants import FIRST_CARD, FOLD, HAND, NONE, RAISE
from truc_env.rules.kinds import kind_count, kind_names

# Four kinds of gain, and then sums of probability for saying what is done in the situation.
RAISING, ANSWERING, CARD_PLAY, GIVING_UP = GAINS = range(4)
VISITS, MAY_RAISE, RAISES, FOLDS, BEST_RAISES, BEST_FOLDS, OTHER_CARD, FOLDS_TO_RAISE = range(4, 12)
# For each kind of gain in a situation, the one move of one holding that loses most.
LOSS, CHANCE_OF_IT, MOVE, BETTER, HELD = range(5)  # the three held kinds stand from HELD on
_TRICKS = ("first", "second", "third")
_FIRST = ("", " (won the first)", " (lost the first)", " (tied the first)")
_AFTER = ("", "winning", "losing", "tying")
_AMONG = {RAISING: MAY_RAISE}  # the side that raised last has no raise to make


class Situation(NamedTuple):
    """What the seat to move faces. The sums of `attribute` are indexed by these."""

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


def attribute(
    rules: Rules, tree: Tree, score: Score, strategy: Array, values: Array, seat: int
) -> tuple[Array, Array, Array]:
    """Share out one seat's part of the gain among situations, given a best response's `values`.

    Gives the sums by [*Situation, column], and the probability of each of the leader's outcomes in
    self-play. Each is whole once it is added to the other seat's. Last come the worst moves.
    """
    sums = np.zeros((HAND, 4, kind_count(rules) + 2, 2, len(rules.stakes), 3, FOLDS_TO_RAISE + 1))
    odds, states = np.zeros(2 * len(rules.stakes) + 1), tree.cards.shape[1]
    stack = _Stack(
        np.zeros(MAX_DEPTH, np.int64),
        np.zeros((MAX_DEPTH, 2), np.int64),
        np.zeros((MAX_DEPTH + 2, states), np.float32),
        np.zeros((MAX_DEPTH, MAX_WIDTH, states), np.float32),
    )
    stack.reach[0, : len(tree.orders)] = tree.orders
    worst = np.zeros((*sums.shape[:-1], len(GAINS), HELD + HAND), np.float32)
    given = ruleset(rules), tree, opening(rules, score), stack, strategy, values
    _attribute(*given, seat, sums, odds, worst)
    return sums, odds, worst


def worse(first: Array, second: Array, weight: float = 1) -> Array:
    """Of two tables of worst moves, the worse in each place. The second counts `weight` times."""
    second = np.concatenate([weight * second[..., :1], second[..., 1:]], axis=-1)
    return np.where(first[..., :1] >= second[..., :1], first, second)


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
def _add_decision(
    node: Node,
    table: Table,
    cards: Array,
    own: Array,
    mass: Array,
    chances: Array,
    values: Array,
    sums: Array,
    worst: Array,
) -> None:
    fold = calls_before(node.calls, FOLD) if node.calls >> FOLD & 1 else NONE
    raising = calls_before(node.calls, RAISE) if node.calls >> RAISE & 1 else NONE
    first_card, asked = calls_before(node.calls, FIRST_CARD), table.asked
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
            lost = own[state] * chances[slot, state] * loss
            sums[kind] += lost
            if lost > worst[kind, LOSS]:
                case, held = worst[kind], HAND - table.trick
                held -= table.played[table.trick, node.seat] != NONE
                case[LOSS], case[CHANCE_OF_IT] = lost, chances[slot, state]
                case[MOVE], case[BETTER] = _move_in(node, slot), _move_in(node, best)
                for place in range(HAND):
                    case[HELD + place] = cards[state, place] if place < held else NONE


@inlined
def _move_in(node: Node, slot: int) -> int:
    """A call, or from FIRST_CARD on the place of a card: among those held, and then face down."""
    for call in range(FIRST_CARD):
        if node.calls >> call & 1 and calls_before(node.calls, call) == slot:
            return call
    return FIRST_CARD + slot - calls_before(node.calls, FIRST_CARD)


@compiled_with(_nrt=False, fastmath={"contract", "nsz"})
def _attribute(
    ruleset: Array,
    tree: Tree,
    tables: Array,
    stack: _Stack,
    strategy: Array,
    values: Array,
    seat: int,
    sums: Array,
    odds: Array,
    worst: Array,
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
                where, cards = _situation(table), tree.cards[tree.pairs[node.pair].space[seat]]
                _add_decision(
                    node, table, cards, own, mass, chances[depth], values, sums[where], worst[where]
                )
            for state in range(0 if node.width else node.states):
                odds[_outcome_at(tree, node, state)] += own[state] * mass[state]
        at += 1


@dataclass(frozen=True)
class Leak:
    """`gain` is this situation's part of the exploitability."""

    description: str
    gain: float


def leaks(rules: Rules, sums: Array, worst: Array, whole_match: bool, most: int = 8) -> list[Leak]:
    """The situations that gain `most`, in words."""
    gains = sums[..., : len(GAINS)]
    found = []
    for index in np.argsort(-gains, axis=None, kind="stable")[:most]:
        *where, kind = map(int, np.unravel_index(index, gains.shape))
        gain = float(gains[*where, kind])
        if gain > 1e-6:
            shares = sums[*where] / sums[*where, _AMONG.get(kind, VISITS)]
            amount = (
                f"{figure_in_words(100 * gain)}% of matches"
                if whole_match
                else f"{figure_in_words(gain)} a hand"
            )
            habit = _habit(
                rules, Situation(*where), kind, [share_in_words(share) for share in shares]
            )
            case = _case(rules, Situation(*where), worst[*where, kind])
            found.append(Leak(f"{habit}; a best response gains {amount} here. {case}", gain))
    return found


def _case(rules: Rules, at: Situation, worst: Array) -> str:
    held = [kind_names(rules)[int(kind)] for kind in worst[HELD:] if kind != NONE]

    def verb(move: int, ending: str) -> str:
        if move < FIRST_CARD:
            return CALLS[move] + ending
        down, place = divmod(move - FIRST_CARD, len(held))
        return f"play{ending} the {held[place]}{' face down' * down}"

    holding = f"holding {'-'.join(reversed(held))}" if held else "with no card left"
    first = f" after {_AFTER[at.first]} the first trick" * bool(at.first)
    where = _place(rules, at).rpartition("trick")[2].partition(", ")[2] or "on the brink"
    return (
        f"The costliest case is {holding}{first}, {where}: it "
        f"{verb(int(worst[MOVE]), 's')} {share_in_words(worst[CHANCE_OF_IT])}, and should "
        f"{verb(int(worst[BETTER]), '')}"
    )


def figure_in_words(value: float) -> str:
    return np.format_float_positional(value, precision=2, fractional=False, trim="-")


def share_in_words(share: float) -> str:
    """
    >>> [share_in_words(share) for share in (0, 0.003, 0.25, 0.997, 1)]
    ['0%', 'under 1%', '25%', 'over 99%', '100%']
    """
    if 1e-6 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 - 1e-5 else f"{share:.0%}"


def card_in_words(name: str) -> str:
    return f"an {name}" if name in ("A", "8") else f"a {name}"


def _habit(rules: Rules, at: Situation, kind: int, shares: list[str]) -> str:
    if kind == RAISING:  # told from the seat that is raised, whose answers make it pay
        level = at.level + (at.asked != ON_TURN)
        first = (0, 2, 1, 3)[at.first]
        raised = Situation(at.trick, first, at.led, 1 - at.own_lead, level, 1)
        return (
            f"{_place(rules, raised)}, folds {shares[FOLDS_TO_RAISE]}, and "
            f"{shares[BEST_RAISES]} of hands should make that raise "
            f"(it makes it with {shares[RAISES]})"
        )
    if kind == ANSWERING:
        return (
            f"{_place(rules, at)}, folds {shares[FOLDS]}, and against its own play "
            f"{shares[BEST_FOLDS]} of hands should fold"
        )
    if kind == CARD_PLAY:
        return f"{_place(rules, at)}, plays the wrong card {shares[OTHER_CARD]} of the time"
    return f"{_place(rules, at)}, folds {shares[FOLDS]} with no raise to answer"


def _place(rules: Rules, at: Situation) -> str:
    if at.asked == ANSWER_BRINK:
        return "on the brink, asked to play"
    trick = f"in the {_TRICKS[at.trick]} trick{_FIRST[at.first]}"
    name = ("", "face-down card", *kind_names(rules))[at.led]
    card = card_in_words(name)
    if at.asked == ON_TURN:
        stake = f" for {rules.stakes[at.level]} points" if at.level else ""
        return f"{trick}{stake}, {f'facing {card}' if at.led else 'on lead'}"
    raised = f"raised to {rules.stakes[at.level + 1]}"
    if not at.led:
        return f"{trick}, {raised} before the lead"
    return f"{trick}, after {'leading' if at.own_lead else 'facing'} {card} and being {raised}"
