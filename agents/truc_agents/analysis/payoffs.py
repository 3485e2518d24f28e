"""What each outcome of a hand pays, as a table [role, ours, theirs, outcome]."""

import math

import numpy as np

from truc_agents.solver.scores import (
    DEALS,
    LEADS,
    chances_after,
    chances_from,
    outcome_points,
    outcomes,
    worth_between,
)
from truc_env.agents.lineup import play_out
from truc_env.agents.policy import Policy
from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.rules import Rules
from truc_env.tables.tables import Tables
from truc_env.views import Views

_TABLES = 20_000  # played at once


def point_payoffs(rules: Rules) -> Array:
    points = outcome_points(rules).astype(float)
    return np.broadcast_to(points, (2, rules.target, rules.target, len(points)))


def payoffs_at(payoffs: Array, views: Views) -> Array:
    """[view, outcome], for the viewer's side."""
    return payoffs[np.where(views.leader & 1, DEALS, LEADS), *views.score.T]


def outcomes_of(
    lineup: list[Policy], rules: Rules, starts: tuple[Array, ...], rng: np.random.Generator
) -> Array:
    """The outcome for side 0 of one fresh hand from each of some [role, ours, theirs]."""
    role, ours, theirs = starts
    tables = Tables(rules, rng.integers(2**64, size=len(role), dtype=np.uint64), match.ONE_HAND)
    tables.state["dealer"] = np.where(role == LEADS, rules.players - 1, 0)
    tables.state["score"] = np.column_stack([ours, theirs])
    tables.redeal(tables.all)
    play_out(lineup, tables, rng)
    return outcomes(rules).of(tables.state, 0)


def match_payoffs(
    base: Policy, agent: Policy, rules: Rules, hands: int, rng: np.random.Generator
) -> Array:
    """The chance that `base` wins the match from `agent`, after a hand ends so.

    It follows by backward induction from about `hands` hands, shared between all the scores.
    """
    counts, lineup = np.zeros(point_payoffs(rules).shape), [base, agent] * (rules.players // 2)
    size = math.prod(counts.shape[:3])
    cells = np.arange(size).repeat(max(min(hands, _TABLES) // size, 1))
    starts = np.unravel_index(cells, counts.shape[:3])
    for _ in range(-(-hands // len(cells))):
        np.add.at(counts, (*starts, outcomes_of(lineup, rules, starts, rng)), 1)
    chances = chances_from(rules, counts / counts.sum(axis=3, keepdims=True))
    # In self-play each chance was estimated twice, once for each side, and the two must make one.
    return chances_after(rules, worth_between(chances, 0.5) if base is agent else chances)
