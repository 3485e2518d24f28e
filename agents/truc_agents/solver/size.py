"""How large a game is, found in an instant, and whether it can be solved."""

import functools
from typing import NamedTuple

import numpy as np

from truc_agents.solver.public import (
    ORDERS,
    cards_of,
    may_follow,
    offered_calls,
    opening,
    plays_last_card,
    slot_count,
)
from truc_agents.solver.stored import Score, tree_id
from truc_env.engine.jit import compiled
from truc_env.engine.match import draw
from truc_env.engine.moves import advance
from truc_env.engine.state import Array, ruleset
from truc_env.errors import TrucError
from truc_env.rules import Rules
from truc_env.rules.constants import FIRST_CARD, HAND, NONE
from truc_env.rules.kinds import kind_count
from truc_env.system.machine import memory

TEAM_KINDS = 3  # with four, a seat has 20 hands, and a million sets of them
_PROBES = 20_000
_NODE_BYTES = 44
_TEAM_SET_BYTES = 150
_TEAM_PASSES = 20  # a pair's response costs so many times a seat's, and each iteration needs one
_MAX_SLOTS = 2**31
_QUICK_SETS = 2e9  # an agent is asked about so many in a quarter of an hour


class Size(NamedTuple):
    """Estimates for one hand. With few suits, they count many hands that cannot be dealt."""

    nodes: float
    information_sets: float
    slots: float
    merged_slots: float


class Work(NamedTuple):
    """What a job's memory depends on: whether its tree has idle folds, and the bytes that it
    needs for each slot of the whole tree and of the merged one."""

    idle_folds: bool
    slot_bytes: int
    merged_bytes: int = 0


SOLVING = Work(idle_folds=False, slot_bytes=3, merged_bytes=20)
SOLVING_UNMERGED = Work(idle_folds=False, slot_bytes=20)


def responding(*policies: object) -> Work:
    """The work of a best response to these agents. One that folds only in answer to a raise
    says so with `folds_idly = False`, which makes the tree smaller."""
    return Work(any(getattr(policy, "folds_idly", True) for policy in policies), slot_bytes=12)


@functools.lru_cache(maxsize=64)
def estimate(rules: Rules, idle_folds: bool, tree: int = 0) -> Size:
    """Knuth's estimate (1975): random paths, each weighted by the branches that it passed.

    `tree` is a `tree_id`.
    """
    score = (rules.target - 1) * (tree & 1), (rules.target - 1) * (tree >> 1)
    totals = np.zeros(len(Size._fields))
    labels = np.zeros(2 * kind_count(rules) + FIRST_CARD + 1, np.int64)
    _probe(ruleset(rules), opening(rules, score), idle_folds, labels, totals)
    turned = len(rules.ranks) if rules.trumps == "turned" else 1
    return Size(*(totals * turned / _PROBES))


@compiled
def _probe(ruleset: Array, tables: Array, idle_folds: bool, labels: Array, totals: Array) -> None:
    rules = ruleset[0]
    for _ in range(_PROBES):
        tables[1] = tables[0]
        table, paths = tables[1], 1.0
        while table.seat != NONE:
            calls = offered_calls(rules, table, idle_folds)
            held, hidden = cards_of(table, table.seat)
            states = float(rules.kinds) ** hidden
            for place in range(held):
                states *= (rules.kinds + place) / (place + 1)
            count = followed = face_up = 0
            for label in range(rules.actions + 1):
                if may_follow(rules, table, calls, label):
                    count += 1
                    face_up += FIRST_CARD <= label < rules.actions
                    if label > 0:  # a fold is counted here, and leads nowhere
                        labels[followed] = label
                        followed += 1
            if plays_last_card(rules, table):  # one node stands for every face-up last card
                count -= face_up - 1
            totals[0] += paths * count
            totals[1] += paths * states
            width = slot_count(rules, table, calls)
            slots = paths * states * width * (width > 1)
            merges = table.trick == HAND - 1 and table.position == 1 and not rules.face_down
            totals[2] += slots
            totals[3] += slots * (min(ORDERS / states, 1) if merges else 1)
            paths *= followed
            advance(rules, table, labels[draw(tables[0], followed)])


def obstacle(rules: Rules, work: Work, episode: str, start: Score = (0, 0)) -> str | None:
    """Why no exact answer is in reach, if none is. No later hand is larger than the first."""
    if rules.envits or rules.signals:
        has = "the envit" if rules.envits else "gestures"
        return f"{rules.name} has no exact answer here: the solver does not cover {has}."
    size = estimate(rules, work.idle_folds, tree_id(rules, start))
    needed = size.slots * work.slot_bytes + size.merged_slots * work.merged_bytes
    needed *= 2 if rules.has_draws and episode == "match" else 1  # two scores at once
    needed = size.information_sets * _TEAM_SET_BYTES if rules.players > 2 else needed
    needed += size.nodes * _NODE_BYTES
    if beyond := _beyond_teams(rules, episode, start):
        reason = f"the solver takes teams only {beyond}"
    elif needed > 0.8 * memory():
        reason = f"it needs about {needed / 1e9:,.1f} GB, and there are {memory() / 1e9:.1f}"
    elif size.slots > _MAX_SLOTS:
        reason = "its tree is too large to index"
    else:
        return None
    brink = rules.players == 2 and rules.brink and not tree_id(rules, start)
    return (
        f"{rules.name} has no exact answer here: {reason}. "
        f"One hand of it has about {size.information_sets:.1e} information sets."
        + (" A hand at a score on the brink is far smaller." if brink else "")
    )


def _beyond_teams(rules: Rules, episode: str, start: Score) -> str | None:
    if rules.players == 2:
        return None
    if rules.players > 4 or kind_count(rules) > TEAM_KINDS:
        return f"of two, with up to {TEAM_KINDS} kinds of card"
    if rules.face_down:
        return "where no card is played face down"
    if rules.open_partners or tree_id(rules, start) in (1, 2):
        return "where partners do not see each other's cards"
    return "in single hands (--episode hand)" if episode == "match" else None


def require_solvable(rules: Rules, work: Work, episode: str, start: Score = (0, 0)) -> None:
    if reason := obstacle(rules, work, episode, start):
        raise TrucError(reason)


def require_few_views(policy: object, rules: Rules, episode: str, start: Score) -> None:
    """Refuse to ask a very slow policy about more views than its `most_views`."""
    most, left = getattr(policy, "most_views", np.inf), rules.target - np.array(start)
    views = estimate(rules, False, tree_id(rules, start)).information_sets
    views *= left.prod() if episode == "match" else 1
    if views > most:
        raise TrucError(
            f"a best response would ask this agent about some {views:,.0f} views, and it takes "
            f"{most:,}. Try --rules mini --episode hand, or review its hands with `truc review`."
        )


def is_routine(rules: Rules, work: Work, episode: str, times: int = 1) -> bool:
    """Whether to give the exact answer unasked, if it is needed so many `times`.

    With trumps or teams it may fit in memory and yet take hours.
    """
    if obstacle(rules, work, episode):
        return False
    hands = times * (rules.target**2 if episode == "match" else 1)
    hands *= _TEAM_PASSES if rules.players > 2 and work == SOLVING else 1
    quick = rules.trumps == "none" and rules.players == 2
    return quick or hands * estimate(rules, False).information_sets <= _QUICK_SETS
