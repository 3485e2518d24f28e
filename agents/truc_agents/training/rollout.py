"""Playing the hands for one update."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from truc_agents.policies.neural import softmax
from truc_agents.policies.slots import list_slots, output_count
from truc_agents.policies.strength import no_results
from truc_agents.training.equity import Equity
from truc_agents.training.networks.mlp import Encoder, Mlp
from truc_env.engine import match
from truc_env.engine.jit import compiled
from truc_env.engine.moves import play
from truc_env.engine.state import VIEW, Array
from truc_env.engine.views import look
from truc_env.policy import Policy, choose, sample
from truc_env.rules.constants import FIRST_CARD, NONE
from truc_env.tables.tables import Tables
from truc_env.views import Views
from truc_env.views.observation import as_bytes


@dataclass(frozen=True)
class Decisions:
    """The learner's decisions that had more than one choice, hand by hand and in order."""

    rows: Array  # for the Encoder
    open: Array  # bool[n, places]: the choices
    policy: Array  # float32[n, places]: their probabilities when the hand was played
    taken: Array
    hand: Array
    side: Array  # 0 for the side that led the hand
    reward: Array  # what the hand paid that side

    def __len__(self) -> int:
        return len(self.taken)

    def __getitem__(self, rows: slice) -> "Decisions":
        return Decisions(*(column[rows] for column in vars(self).values()))

    def split(self, parts: int, hands: int) -> Iterator["Decisions"]:
        """Minibatches of whole hands, which are already in random order."""
        cuts = np.searchsorted(self.hand, np.linspace(0, hands, parts + 1))
        return (self[start:end] for start, end in itertools.pairwise(cuts))


@dataclass(frozen=True)
class Rollout:
    decisions: Decisions
    outcomes: Array  # counts for `Equity.learn`
    hands: int
    moves: int  # all the learner's decisions, also those with one choice


@torch.no_grad()
def roll_out(
    actor: Mlp,
    encoder: Encoder,
    equity: Equity,
    opponent: Policy | None,
    hands: int,
    rng: np.random.Generator,
) -> Rollout:
    """Play hands to their ends. With no opponent the actor takes every seat."""
    role, ours, theirs = equity.deal(hands, rng)
    tables = Tables(equity.rules, rng.integers(2**64, size=hands, dtype=np.uint64), match.ONE_HAND)
    tables.state["dealer"] = equity.rules.players - 1  # side 0 leads, so a role is a side
    tables.state["score"][tables.all, role] = ours
    tables.state["score"][tables.all, 1 - role] = theirs
    tables.redeal(tables.all)

    rival = np.full(hands, NONE) if opponent is None else 1 - role
    steps, moves = _play(actor, encoder, tables, opponent, rival, rng)

    points = tables.state["points"]
    outcome = np.searchsorted(
        equity.points, points[tables.all, role] - points[tables.all, 1 - role]
    )
    outcomes = np.zeros_like(equity.counts)
    np.add.at(outcomes, (role, ours, theirs, outcome), 1)
    if opponent is None:  # the same hands, as the other side saw them
        outcomes = outcomes + outcomes[::-1, :, :, ::-1].swapaxes(1, 2)

    columns = [np.concatenate(column) for column in zip(*steps, strict=True)]
    order = np.argsort(columns[-2], kind="stable")
    rows, open_places, policy, taken, hand, side = (column.take(order, 0) for column in columns)
    paid = equity.rewards[role, ours, theirs, outcome][hand]
    reward = np.where(side == role[hand], paid, -paid).astype(np.float32)
    decisions = Decisions(rows, open_places, policy, taken, hand, side, reward)
    return Rollout(decisions, outcomes, hands, moves)


def _play(
    actor: Mlp,
    encoder: Encoder,
    tables: Tables,
    opponent: Policy | None,
    rival: Array,
    rng: np.random.Generator,
) -> tuple[list[tuple[Array, ...]], int]:
    """Each round's columns of `Decisions`, and the count of moves. `rival` is a side, or NONE."""
    live, known = tables.all.copy(), no_results(len(rival))
    records = np.empty(len(live), VIEW)
    listed = np.empty((len(live), output_count(tables.rules)), np.int8)
    steps: list[tuple[Array, ...]] = []
    moves = 0
    while True:
        count, made = _skip_forced(tables.ruleset, tables.state, live, rival, records, listed)
        at = live = live[:count]
        views, options, side = as_bytes(records[:count]), listed[:count], tables.seat[live] & 1
        moves += made
        if opponent is not None and (theirs := side == rival[live]).any():
            answers = choose(opponent, Views(tables.rules, records[:count])[theirs], rng)
            tables.play(live[theirs], answers)
            at, views, options, side = (part[~theirs] for part in (at, views, options, side))
        rows = encoder.rows(views, tables.state, at, known)
        policy = np.ascontiguousarray(actor(rows).cpu().numpy().T)
        if not np.isfinite(policy).all():
            raise FloatingPointError("the policy")
        softmax(policy, options)
        taken = sample(policy, rng)
        _take(tables.ruleset, tables.state, at, options, taken)
        steps.append((rows, options != NONE, policy, taken, at.copy(), side))
        if not count:
            return steps, moves


@compiled
def _skip_forced(
    ruleset: Array, tables: Array, live: Array, rival: Array, views: Array, options: Array
) -> tuple[int, int]:
    """Play on to the learner's next real choice or the rival's turn, and keep those tables `live`.

    Gives their count, and that of the learner's decisions, with those that are now due.
    """
    rules, count, moves = ruleset[0], 0, 0
    for row in live:
        table = tables[row]
        while table.seat != NONE:
            look(rules, table, table.seat, views[count])
            ours = table.seat & 1 != rival[row]
            moves += ours
            if not ours or list_slots(rules, views[count], options[count]) > 1:
                live[count] = row
                count += 1
                break
            play(rules, table, options[count, FIRST_CARD])
    return count, moves


@compiled
def _take(ruleset: Array, tables: Array, at: Array, options: Array, taken: Array) -> None:
    for n, row in enumerate(at):
        play(ruleset[0], tables[row], options[n, taken[n]])
