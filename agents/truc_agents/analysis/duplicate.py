"""Matches on duplicate deals: each is played twice, with the same cards and the seats swapped."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from truc_agents.analysis.intervals import COHORTS, Estimate, Ratio
from truc_agents.analysis.lineup import DuplicateLineup
from truc_agents.policies.language.speaker import Notes, counting
from truc_agents.policies.loading import agent_name, distinct
from truc_agents.solver.scores import cards_always_draw, most_scoring_hands
from truc_agents.solver.stored import warn_of_stand_ins
from truc_env.agents.player import Player, is_player
from truc_env.agents.policy import Policy
from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.errors import check_int, seed_sequence
from truc_env.rules import Rules
from truc_env.rules.options import most_points
from truc_env.system.machine import parallel_map, threads_for
from truc_env.tables.tables import Tables, Watcher, episode_code, table_seeds

MAX_MATCHES = 1_000_000_000
_PAIRS = 2048  # played at once
_HANDS = 200_000  # in a block, whose hands may all be kept: long matches make smaller blocks


@dataclass(frozen=True)
class Block:
    """Some pairs of matches. Its seed alone decides the cards, whoever plays."""

    seed: int
    index: int
    first_pair: int
    pairs: int
    all_pairs: int  # in all the blocks


@dataclass(frozen=True)
class Results:
    """One entry for each pair of matches, for the first agent."""

    wins: Array  # 0 to 2; a match that nobody wins counts as half
    points: Array  # won less lost
    hands: Array
    cohorts: Array | None  # None if the pairs are independent


def links_tables(agent: object) -> bool:
    """Whether what an agent meets at one table may change how it plays at another."""
    return is_player(agent) and not getattr(agent, "per_table", False)


def cohorts_of(block: Block) -> Array:
    """The cohort of each of its pairs."""
    return (block.first_pair + np.arange(block.pairs)) * COHORTS // block.all_pairs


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


def blocks(matches: int, seed: int, rules: Rules) -> Iterator[Block]:
    """The work in blocks. An odd number of matches is rounded up to whole pairs."""
    pairs = (check_int("matches", matches, 1, MAX_MATCHES) + 1) // 2
    seed = check_int("seed", seed, 0)
    hands = min(
        rules.max_hands, math.inf if cards_always_draw(rules) else most_scoring_hands(rules)
    )
    size = int(np.clip(_HANDS // (2 * hands), 1, _PAIRS))
    starts = range(0, pairs, size)
    return (Block(seed, n, at, min(size, pairs - at), pairs) for n, at in enumerate(starts))


class Sitting:
    """`lineup` in order at a block's even tables, and with the sides swapped at the odd ones.

    With `same_draws` the two tables of a pair also draw their moves with the same random numbers.
    Then it makes no difference which agent is named first, and copies of one agent tie exactly.

    An agent that `links_tables` makes their results depend on each other. So the pairs are then
    played in cohorts, each by new copies of it, and those are independent.
    """

    def __init__(
        self,
        rules: Rules,
        episode: int,
        lineup: Sequence[Policy | Player],
        block: Block,
        same_draws: bool = False,
        notes: Notes | None = None,
    ) -> None:
        seeds = table_seeds(block.pairs, block.seed, block.index, 0).repeat(2)
        self.block, self._sharing = block, 2 if same_draws else 1
        self.tables = Tables(rules, seeds, episode)
        self.lineup = DuplicateLineup(lineup, notes, f"{block.seed} {block.index}")
        self.linked, self._cohort = any(map(links_tables, lineup)), 0
        self._cohorts = cohorts_of(block).repeat(2) * self.linked
        self._wins, self._points, self._hands = np.zeros((3, len(seeds)))

    def parts(self, rows: Array) -> list[Array]:
        """Those of some tables, in order, that can be played at once."""
        return np.split(rows, np.flatnonzero(np.diff(self._cohorts[rows])) + 1)

    def origin(self, row: int) -> dict[str, int]:
        """For a table's records: which match they are of, and which others they depend on."""
        keys = {"seed": self.block.seed, "match": 2 * self.block.first_pair + row}
        return keys | ({"cohort": int(self._cohorts[row])} if self.linked else {})

    def play(self, rows: Array, *watchers: Watcher) -> None:
        """Some of the tables, to their ends. Each has the cards and draws it would among any."""
        for part in self.parts(rows):
            if self._cohorts[part[0]] != self._cohort:
                self._cohort = self._cohorts[part[0]]
                self.lineup.reseat()
            self._play(part, watchers)

    def _play(self, rows: Array, watchers: Sequence[Watcher]) -> None:
        tables, lineup = self.tables, self.lineup
        rng = np.random.default_rng(seed_sequence(self.block.seed, self.block.index, 1))

        def choose(rows: Array) -> Array:
            uniforms = rng.random(len(tables.all) // self._sharing)[rows // self._sharing]
            return lineup.moves(tables, rows, uniforms)

        tables.run(rows, choose, lineup.tell, *watchers, self._score)

    def _score(self, tables: Tables, rows: Array, status: Array) -> None:
        over, ended = rows[status != match.GOES_ON], rows[status >= match.ENDED]
        points = tables.state["points"]
        self._points[over] += points[over, over & 1] - points[over, ~over & 1]
        self._hands[over] += 1
        self._wins[ended] += tables.results(ended) * (0.5 - ended % 2)

    def results(self) -> Results:
        totals = self._wins + 0.5, self._points, self._hands
        wins, points, hands = (values.reshape(-1, 2).sum(axis=1) for values in totals)
        return Results(wins, points, hands, self._cohorts[::2] if self.linked else None)


def play_block(
    rules: Rules,
    episode: int,
    lineup: Sequence[Policy | Player],
    block: Block,
    watcher: Watcher | None = None,
    same_draws: bool = False,
) -> Results:
    sitting = Sitting(rules, episode, lineup, block, same_draws)
    sitting.play(sitting.tables.all, *([] if watcher is None else [watcher]))
    return sitting.results()


@dataclass
class Totals:
    """The first agent's results, summed over blocks."""

    rules: Rules
    wins: Ratio = field(default_factory=Ratio)
    scored: Ratio = field(default_factory=Ratio)

    def add(self, results: Results) -> None:
        self.wins.add(results.wins, np.full(len(results.wins), 2), results.cohorts)
        self.scored.add(results.points, results.hands, results.cohorts)

    @property
    def win_rate(self) -> Estimate:
        """Its `count` is that of the matches."""
        return self.wins.estimate()

    @property
    def points(self) -> Estimate:
        """Points a hand. Its `count` is that of the hands."""
        top = most_points(self.rules)
        return self.scored.estimate(-top, top)


def head_to_head(
    a: Policy | Player, b: Policy | Player, rules: Rules, episode: str, matches: int, seed: int
) -> Totals:
    """The figures that `duel` gives, for two different agents that are already loaded."""
    agents, totals = [a, b] * (rules.players // 2), Totals(rules)

    def play(block: Block) -> Results:
        return play_block(rules, episode_code(episode), agents, block, same_draws=True)

    warn_of_stand_ins([a, b], episode)
    with counting(distinct([agent_name(a), agent_name(b)]), [a, b]):
        for results in parallel_map(play, blocks(matches, seed, rules), threads_for(a, b)):
            totals.add(results)
    return totals
