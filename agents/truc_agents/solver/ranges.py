"""The private states that a seat can be in, and the chances of each pair of them.

A private state is a seat's held kinds and the kinds it has played face down. Its space is how
many there are of each. A range is a vector with a number for every state of a space.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from truc_agents.solver.stored import state_index
from truc_env.engine.jit import compiled
from truc_env.engine.state import Array
from truc_env.rules.constants import HAND, NONE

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
    """Fill in the pairs' matrices. Also gives [pair, seat, state]: whether it can happen.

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
