"""All pairs of some agents, on the same duplicate deals."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np

from truc_agents.analysis.intervals import COHORTS, Ratio, T, Z
from truc_agents.evaluation import ratings
from truc_agents.evaluation.round_robin import Figure, RoundRobin, round_robin
from truc_agents.policies.checkpoint import checkpoints_of
from truc_agents.policies.loading import (
    CHAMPION,
    Agent,
    Models,
    agent_name,
    default_opponent,
    distinct,
    load_agents,
    policy_of,
)
from truc_agents.policies.scripted import BUILT_IN
from truc_agents.solver.response import best_response
from truc_agents.solver.size import require_solvable, responding
from truc_agents.solver.stored import warn_of_stand_ins
from truc_agents.work.results import Result
from truc_agents.work.wording import csv_of
from truc_env.agents.policy import Policy
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.render.replies import Replies
from truc_env.rules import Rules, RulesLike
from truc_env.system.files import user_path
from truc_env.tables.tables import check_episode

MAX_AGENTS = 100
ANCHOR = "honest"  # is rated 0 on the ladder
_POWER = 2.8  # standard errors: a 95% test finds a gap this large four times in five
_FAINT_DRAW = 10**6  # matches to a made-up draw, in the bootstrap: it has its own made-up deal


@dataclass(frozen=True)
class Undecided:
    """Two agents who may be level. If their gap is real, about `matches_needed` would show it."""

    a: str
    b: str
    win_rate: float
    matches_needed: int | None
    points_per_hand: float


@dataclass(frozen=True)
class Tournament(Result):
    """What `tournament` gives.

    Lists follow `agents`, and `win_rates[i][j]` is agent i's against agent j.

    Agents are judged by what the episode pays. For matches, `ratings` are on the Elo scale and
    `nash_average` is a win rate. For single hands, both are in points a hand.
    """

    agents: list[str]
    win_rates: list[list[float]]
    intervals: list[list[list[float]]]
    ratings: list[float]
    rating_intervals: list[list[float]]
    nash_weights: list[float]
    nash_average: list[float]
    cycles: list[list[str]]
    undecided: list[Undecided]
    exploitability: list[float] | None
    matches: int  # of each pair
    episode: str
    rules: Rules
    policies: list[Policy] = field(repr=False, compare=False)
    points_per_hand: list[list[float]] = field(default_factory=list)
    points_intervals: list[list[list[float]]] = field(default_factory=list)
    replies: dict[str, Replies] = field(default_factory=dict)  # of each text agent
    stand_ins: list[str] = field(default_factory=list)  # solutions of the other episode

    def ranking(self) -> list[int]:
        return sorted(range(len(self.agents)), key=lambda n: (-self.ratings[n], self.agents[n]))

    def rows(self) -> Iterator[dict[str, Any]]:
        """A row for each agent, with its figures and then its results against each other."""
        matrices = {("win_rate", "low", "high"): (self.win_rates, self.intervals)}
        if self.episode == "hand":
            parts = ("points", "points_low", "points_high")
            matrices[parts] = (self.points_per_hand, self.points_intervals)
        for n, name in enumerate(self.agents):
            low, high = self.rating_intervals[n]
            row = {"agent": name, "rating": self.ratings[n], "rating_low": low, "rating_high": high}
            row |= {"nash_average": self.nash_average[n], "nash_weight": self.nash_weights[n]}
            row["exploitability"] = self.exploitability and self.exploitability[n]
            for parts, (means, ends) in matrices.items():
                for other, mean, interval in zip(self.agents, means[n], ends[n], strict=True):
                    row |= zip((f"{p} vs {other}" for p in parts), (mean, *interval), strict=True)
            yield row

    def csv(self) -> str:
        return csv_of(self.rows())


def tournament(
    agents: Sequence[Agent],
    rules: RulesLike | None = None,
    matches: int = 2000,
    seed: int = 0,
    *,
    episode: str = "match",
    checkpoints: bool = False,
    ladder: bool = False,
    exploitability: bool = False,
    progress: Callable[[float, str], None] | None = None,
    model: Models = None,
    **options: Any,
) -> Tournament:
    """Play `matches` between each pair of agents.

    With `checkpoints`, or when it is the only agent, a run folder stands for all its checkpoints.
    `ladder` adds the built-in agents, and rates `honest` 0.
    """
    agents = [agents] if isinstance(agents, str | os.PathLike) else list(agents)
    if checkpoints or (len(agents) == 1 and not ladder):
        runs = [_checkpoints(agent) for agent in agents]
        if checkpoints and not any(runs):
            raise TrucError("checkpoints needs a run folder, and none of the agents is one.")
        agents = [each for agent, run in zip(agents, runs, strict=True) for each in run or [agent]]
    if len(agents) > MAX_AGENTS or (len(agents) < 2 and not ladder):
        raise TrucError(f"a tournament takes 2 to {MAX_AGENTS} agents, not {len(agents)}.")
    policies, rules = load_agents(agents, rules, model=model, episode=episode, **options)
    names = [agent_name(agent) for agent in agents]
    if ladder:
        rungs = [*BUILT_IN, CHAMPION] if default_opponent(rules) == CHAMPION else list(BUILT_IN)
        added = [name for name in rungs if name not in names]
        names, policies = names + added, policies + load_agents(added, rules)[0]
    episode = check_episode(episode)
    measured = list(map(policy_of, policies, names)) if exploitability else []
    if exploitability:
        require_solvable(rules, responding(*measured), episode)
    report = progress or (lambda done, text: None)
    names = distinct(names)

    stand_ins = warn_of_stand_ins(policies, episode)

    played = round_robin(names, policies, rules, episode, matches, seed, report)
    payoffs, intervals = played.payoff.matrices()
    beats = intervals[..., 0] > played.payoff.even
    # Among many pairs some would pass by chance, so a cycle needs Bonferroni's wider intervals.
    wider = NormalDist().inv_cdf(1 - 0.025 / len(played.payoff.totals)) / Z
    surely_beats = payoffs - wider * (payoffs - intervals[..., 0]) > played.payoff.even
    rated, rating_intervals = _rate(played, names, seed, ladder)
    weights, averages = ratings.nash_average(payoffs)
    leaks = None
    if exploitability:
        leaks = [
            best_response(p, rules, episode, (0, 0), None, report).exploitability for p in measured
        ]
    win_rates, win_intervals = (matrix.tolist() for matrix in played.wins.matrices())
    points, points_intervals = (matrix.tolist() for matrix in played.points.matrices())
    return Tournament(
        agents=names,
        win_rates=win_rates,
        intervals=win_intervals,
        ratings=rated.tolist(),
        rating_intervals=rating_intervals.tolist(),
        nash_weights=weights.tolist(),
        nash_average=averages.tolist(),
        cycles=[[names[n] for n in cycle] for cycle in ratings.cycles(surely_beats)],
        undecided=[
            Undecided(
                names[i],
                names[j],
                win_rates[i][j],
                _matches_needed(total, played.payoff),
                points[i][j],
            )
            for (i, j), total in played.payoff.totals.items()
            if not (beats[i, j] or beats[j, i])
        ],
        exploitability=leaks,
        matches=int(played.sizes.sum()),
        episode=episode,
        rules=rules,
        policies=policies,
        points_per_hand=points,
        points_intervals=points_intervals,
        replies=played.replies,
        stand_ins=stand_ins,
    )


def _checkpoints(agent: Agent) -> Sequence[Agent]:
    named = isinstance(agent, str | os.PathLike) and agent not in (*BUILT_IN, CHAMPION)
    return checkpoints_of(user_path(agent_name(agent))) if named else []


def _rate(played: RoundRobin, names: list[str], seed: int, ladder: bool) -> tuple[Array, Array]:
    """Each agent's rating, and its interval."""
    payoff, matches = played.payoff, played.sizes.sum()

    def rate(leads: Array, matches: float) -> Array:
        if payoff is played.wins:
            rated = ratings.bradley_terry(0.5 + leads, matches)
        else:  # the least-squares fit of each pair's points by the difference of its ratings
            rated = leads.mean(axis=-1)
        if ladder:
            rated -= rated[..., [names.index(ANCHOR)]]
        return rated.round(9)  # so that copies tie

    rated = rate(played.leads.sum(axis=-1) / matches, matches)
    order = sorted(range(len(names)), key=names.__getitem__)
    drawn = ratings.drawn_leads(played.leads, played.sizes, payoff.high - payoff.even, order, seed)
    if played.in_cohorts:  # a bootstrap of so few spreads less than Student's t
        middle = drawn.mean(axis=0)
        drawn = middle + (drawn - middle) * T / Z * math.sqrt((COHORTS + 1) / (COHORTS - 1))
        drawn = drawn.clip(payoff.low - payoff.even, payoff.high - payoff.even)
    low, high = np.quantile(rate(drawn, max(matches, _FAINT_DRAW)), [0.025, 0.975], axis=0)
    return rated, np.column_stack([np.minimum(low, rated), np.maximum(high, rated)])


def _matches_needed(total: Ratio, payoff: Figure) -> int | None:
    if abs(total.value - payoff.even) < 1e-12:
        return None
    while True:
        total = total.times(1.05)
        low, high = total.interval(payoff.low, payoff.high)
        if abs((low + high) / 2 - payoff.even) >= _POWER / Z * (high - low) / 2:
            return int(round(total.y, 1 - math.floor(math.log10(total.y))))
