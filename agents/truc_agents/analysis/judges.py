"""The one source of move values: the solver where it reaches, and rollouts elsewhere.

A judge assumes that the other side plays as its policy. Values are points in single hands, and the
chance of winning in matches.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, cast

import numpy as np

from truc_agents.analysis.particles import distinct
from truc_agents.analysis.payoffs import match_payoffs, outcomes_of, payoffs_at, point_payoffs
from truc_agents.analysis.values import MoveValues, move_values
from truc_agents.policies.equilibrium import EQUILIBRIUM
from truc_agents.policies.loading import default_opponent
from truc_agents.policies.tabular import Tabular, by_score
from truc_agents.solver.backward import Hands, hands_of
from truc_agents.solver.scores import DEALS, LEADS, chances_after, outcomes
from truc_agents.solver.size import SOLVING, is_routine
from truc_agents.solver.stored import Score, warn_of_stand_ins
from truc_agents.solver.strategies import unpack
from truc_agents.solver.teams.values import TeamValues
from truc_agents.solver.tree import Forest
from truc_agents.solver.values import Values
from truc_env.agents.policy import Policy, ask
from truc_env.engine.state import Array
from truc_env.errors import seed_sequence
from truc_env.rules import Rules
from truc_env.system.machine import parallel_map, threads_for
from truc_env.views import Views

REPLICATES = 8
_VIEWS = 256  # valued by one thread at a time
_SOLVE = 20  # passes over a tree that a solve is counted as
_TABLE_HANDS = 100_000
_OPENINGS = 64  # hands played to estimate what a side expects before the deal


class Judge(ABC):
    """`payoffs[role, ours, theirs, outcome]` is what each end of a hand is worth."""

    exact: ClassVar[bool]

    def __init__(self, policy: Policy, rules: Rules, episode: str, payoffs: Array) -> None:
        self.policy, self.rules, self.episode, self.payoffs = policy, rules, episode, payoffs

    @abstractmethod
    def values(self, views: Views) -> tuple[MoveValues, Array]:
        """Each action's value, and whether the other side seems to have left its policy."""

    @abstractmethod
    def advantages(self, views: Views, seen: Views, actions: Array) -> Array:
        """What each action gains over the way of going on that the values assume.

        `views` may show the partner's cards, and `seen` is what the mover really saw.
        """

    @abstractmethod
    def openings(self, starts: tuple[Array, ...]) -> Array:
        """What a side that goes on so expects from each [role, ours, theirs]. The sum over
        a pair of duplicate episodes has no bias."""

    def starts(self, hands: Array, sides: Array | int) -> tuple[Array, ...]:
        """The [role, ours, theirs] of one side in each of some hands."""
        rows, deals = np.arange(len(hands)), (hands["dealer"] & 1) == sides
        score = hands["score"].astype(np.int64)
        return np.where(deals, DEALS, LEADS), score[rows, sides], score[rows, 1 - sides]

    def paid(self, hands: Array, sides: Array) -> Array:
        """What each finished hand left a side with."""
        return self.payoffs[*self.starts(hands, sides), outcomes(self.rules).of(hands, sides)]

    def standing(self, hands: Array, sides: Array) -> Array:
        """What a side had before each hand: as much as a drawn hand before it would have left."""
        role, ours, theirs = self.starts(hands, sides)
        return self.payoffs[1 - role, ours, theirs, outcomes(self.rules).index[0, 0]]

    @property
    def stakes(self) -> Array:
        """[role, ours, theirs]: what the first stake is worth."""
        index, first = outcomes(self.rules).index, self.rules.stakes[0]
        return (self.payoffs[..., index[first, 0]] - self.payoffs[..., index[0, first]]) / 2


class ExactJudge(Judge):
    """Against a solution. The viewer goes on with its best moves, as the solution does."""

    exact = True

    def __init__(self, policy: Tabular, hands: Hands) -> None:
        rules, episode = hands.rules, policy.episode
        whole = episode == "match"
        payoffs = chances_after(rules, policy.chances()) if whole else point_payoffs(rules)
        super().__init__(policy, rules, episode, payoffs)
        self._solution, self._hands = policy, hands
        self._latest: tuple[Score, Values] | None = None  # each is as large as the strategy
        self._openings: dict[Score, list[float]] = {}

    def _at(self, score: Score) -> Values:
        score = self._solution.played_at(score)
        if self._latest is None or self._latest[0] != score:
            self._latest = None
            strategy = unpack(self._hands.forest[score], self._solution.shares(score))
            payoffs = self.payoffs[LEADS, *score], self.payoffs[DEALS, *score[::-1]]
            self._latest = score, Values(self._hands.walker(score), strategy, payoffs)
            self._openings[score] = self._latest[1].opening
        return self._latest[1]

    def values(self, views: Views, known: bool = False) -> tuple[MoveValues, Array]:
        found, off_path = np.empty(views.mask.shape), np.empty(len(views), np.bool_)
        played_at = self._solution.played_at
        for score, rows in sorted(by_score(views), key=lambda group: played_at(group[0])):
            found[rows], off_path[rows] = self._at(score).of(views[rows], known)
        return MoveValues(found[:, None].repeat(2, axis=1)), off_path

    def advantages(self, views: Views, seen: Views, actions: Array) -> Array:
        values = self.values(views, known=True)[0].values
        return values[np.arange(len(views)), actions] - np.nanmax(values, axis=1)

    def openings(self, starts: tuple[Array, ...]) -> Array:
        cells, places = np.unique(np.column_stack(starts), axis=0, return_inverse=True)
        found = []
        for role, ours, theirs in cells.tolist():
            score = self._solution.played_at((ours, theirs) if role == LEADS else (theirs, ours))
            if score not in self._openings:
                self._at(score)
            found.append(self._openings[score][role])
        return np.array(found)[places.ravel()]


class RolloutJudge(Judge):
    """Every seat goes on as the policy, the viewer's own too."""

    exact = False

    def __init__(self, policy: Policy, rules: Rules, episode: str, seed: int, samples: int) -> None:
        self._rng, self._samples = np.random.default_rng(seed_sequence(seed, 7, 7, 7)), samples
        self._seed, self._lineup = seed, [policy] * rules.players
        self._tables = payoffs = point_payoffs(rules)
        if episode == "match":  # each replicate has its own, so that intervals cover their error
            given = policy, policy, rules, _TABLE_HANDS // REPLICATES, self._rng
            self._tables = np.stack([match_payoffs(*given) for _ in range(REPLICATES)], axis=3)
            payoffs = self._tables.mean(axis=3)
        super().__init__(policy, rules, episode, payoffs)

    def values(self, views: Views) -> tuple[MoveValues, Array]:
        """A view seeds its own rollouts, so it gets the same values wherever it comes up."""

        def value(row: int) -> Array:
            view = views[row : row + 1]
            stream = seed_sequence(self._seed, *np.flatnonzero(view.observation).tolist())
            return self._rolled_out(view, np.random.default_rng(stream))

        firsts, places = distinct(views.records)
        found = list(parallel_map(value, firsts.tolist(), threads_for(self.policy)))
        return MoveValues(np.concatenate(found)[places]), np.zeros(len(views), np.bool_)

    def _rolled_out(self, views: Views, rng: np.random.Generator) -> Array:
        paid = payoffs_at(self._tables, views)
        return move_values(views, self._lineup, rng, self._samples, REPLICATES, paid).replicates

    def advantages(self, views: Views, seen: Views, actions: Array) -> Array:
        change = np.eye(seen.mask.shape[1])[actions] - ask(self.policy, seen)
        rows, found = np.flatnonzero(abs(change).max(axis=1) > 1e-6), np.zeros(len(views))
        parts = np.split(rows, range(_VIEWS, len(rows), _VIEWS))

        def advantage(job: tuple[Array, np.random.Generator]) -> Array:
            values = self._rolled_out(views[job[0]], job[1]).mean(axis=1)
            return np.nansum(change[job[0]] * values, axis=1)

        jobs = zip(parts, self._rng.spawn(len(parts)), strict=True)
        found[rows] = np.concatenate(list(parallel_map(advantage, jobs, threads_for(self.policy))))
        return found

    def openings(self, starts: tuple[Array, ...]) -> Array:
        total = np.zeros(len(starts[0]))
        for _ in range(_OPENINGS if self.episode == "match" else 0):  # single hands cancel out
            total += self.payoffs[*starts, outcomes_of(self._lineup, self.rules, starts, self._rng)]
        return total / _OPENINGS


class TeamJudge(RolloutJudge):
    """Against a solution of teams. Its values are exact. A duel's advantages still come from
    rollouts, as there the partner's cards are taken as seen."""

    exact = True

    @functools.cached_property
    def _values(self) -> TeamValues:
        return TeamValues(self.policy, self.rules)

    def values(self, views: Views) -> tuple[MoveValues, Array]:
        for score, _ in by_score(views):
            cast(Tabular, self.policy).played_at(score)  # which refuses a hand on the brink
        found, off_path = self._values.of(views)
        return MoveValues(found[:, None].repeat(2, axis=1)), off_path


def is_exact(policy: Policy, episode: str) -> bool:
    return isinstance(policy, Tabular) and policy.solves(episode)


def default_judge(rules: Rules, episode: str) -> str:
    return EQUILIBRIUM if is_routine(rules, SOLVING, episode, _SOLVE) else default_opponent(rules)


@contextmanager
def judging(policy: Policy, rules: Rules, episode: str, seed: int, samples: int) -> Iterator[Judge]:
    """`seed` and `samples`, the deals for each decision, are for rollouts."""
    warn_of_stand_ins([policy], episode)
    if rules.players > 2 and is_exact(policy, episode):
        yield TeamJudge(policy, rules, episode, seed, samples)
    elif isinstance(policy, Tabular) and is_exact(policy, episode):
        with hands_of(Forest(rules, idle_folds=False), episode) as hands:
            yield ExactJudge(policy, hands)
    else:
        yield RolloutJudge(policy, rules, episode, seed, samples)
