"""Matches on duplicate deals: each is played twice, with the same cards and the seats swapped."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from truc_agents.solver.length import cards_always_draw, most_scoring_hands
from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.errors import check_int, seed_sequence
from truc_env.policy import Policy, ask
from truc_env.rules import Rules
from truc_env.rules.constants import NONE
from truc_env.tables.tables import Tables, table_seeds

MAX_MATCHES = 1_000_000_000
_PAIRS = 2048  # played at once
_HANDS = 200_000  # in a block, whose hands may all be kept: long matches make smaller blocks

# Called after each step with the tables, the rows that moved, and the episode's status there.
Watcher = Callable[[Tables, Array, Array], None]


@dataclass(frozen=True)
class Block:
    """Some pairs of matches. Its seed alone decides the cards, whoever plays."""

    seed: int
    index: int
    first_pair: int
    pairs: int


@dataclass(frozen=True)
class Results:
    """One entry for each pair of matches, for the first agent."""

    wins: Array  # 0 to 2; a match that nobody wins counts as half
    points: Array  # won less lost
    hands: Array


class Recorder:
    """A Watcher that keeps each finished hand."""

    def __init__(self) -> None:
        self._rows: list[Array] = []
        self._hands: list[Array] = []

    def __call__(self, tables: Tables, rows: Array, status: Array) -> None:
        if len(over := rows[status != match.GOES_ON]):
            self._rows.append(over)
            self._hands.append(tables.state[over])

    def hands(self) -> tuple[Array, Array]:
        """Each hand's table number and its final state, match by match."""
        rows = np.concatenate(self._rows)
        order = np.argsort(rows, kind="stable")
        return rows[order], np.concatenate(self._hands)[order]


def moves_of(
    lineup: Sequence[Policy], tables: Tables, rows: Array, swapped: Array, uniforms: Array
) -> Array:
    """An action for each table, drawn with its uniform. Each policy is asked in one call."""
    first_seat = np.array([[p is q for q in lineup].index(True) for p in lineup])
    movers = first_seat[tables.seat[rows] ^ swapped]
    actions = np.empty(len(rows), np.int64)
    for mover in sorted(set(first_seat.tolist())):
        asked = np.flatnonzero(movers == mover)
        if len(asked):
            running = ask(lineup[mover], tables.views(rows[asked])).cumsum(axis=1)
            actions[asked] = (running > uniforms[asked, None] * running[:, -1:]).argmax(axis=1)
    return actions


def play_out(lineup: Sequence[Policy], tables: Tables, rng: np.random.Generator) -> None:
    """Play every table's hand to its end, with `lineup` seated in order."""
    while len(rows := np.flatnonzero(tables.seat != NONE)):
        tables.play(rows, moves_of(lineup, tables, rows, 0 * rows, rng.random(len(rows))))


def blocks(matches: int, seed: int, rules: Rules) -> Iterator[Block]:
    """The work in blocks. An odd number of matches is rounded up to whole pairs."""
    pairs = (check_int("matches", matches, 1, MAX_MATCHES) + 1) // 2
    seed = check_int("seed", seed, 0)
    hands = min(
        rules.max_hands, math.inf if cards_always_draw(rules) else most_scoring_hands(rules)
    )
    size = int(np.clip(_HANDS // (2 * hands), 1, _PAIRS))
    starts = range(0, pairs, size)
    return (Block(seed, n, start, min(size, pairs - start)) for n, start in enumerate(starts))


def play_block(
    rules: Rules,
    episode: int,
    lineup: Sequence[Policy],
    block: Block,
    watcher: Watcher | None = None,
    same_draws: bool = False,
) -> Results:
    """Seat `lineup` in order at the even tables, and with the sides swapped at the odd ones.

    With `same_draws` the two tables of a pair also draw their moves with the same random numbers.
    Then it makes no difference which agent is named first, and copies of one agent tie exactly.
    """
    tables = Tables(rules, table_seeds(block.pairs, block.seed, block.index, 0).repeat(2), episode)
    rng = np.random.default_rng(seed_sequence(block.seed, block.index, 1))
    wins, points, hands = np.full(len(tables.all), 0.5), *np.zeros((2, len(tables.all)))
    rows = tables.all
    while len(rows):
        uniforms = rng.random(block.pairs)[rows // 2] if same_draws else rng.random(len(rows))
        status, rewards = tables.play(rows, moves_of(lineup, tables, rows, rows & 1, uniforms))
        if watcher is not None:
            watcher(tables, rows, status)
        over = np.flatnonzero(status != match.GOES_ON)
        done, side = rows[over], rows[over] & 1
        scored = tables.state["points"]
        points[done] += scored[done, side] - scored[done, 1 - side]
        hands[done] += 1
        wins[done] += np.sign(rewards[over, side]) / 2
        going = status < match.ENDED
        rows = rows[going]
        tables.go_on(rows, status[going])
    return Results(*(values.reshape(-1, 2).sum(axis=1) for values in (wins, points, hands)))
