"""Playing the hands for one update."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from truc_agents.policies.neural import softmax
from truc_agents.policies.slots import list_slots, output_count
from truc_agents.policies.strength import no_results
from truc_agents.training.batch import Columns
from truc_agents.training.encoder import Encoder
from truc_agents.training.equity import Equity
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

Network = Callable[[Array], torch.Tensor]  # from the Encoder's rows to logits
Shaping = Callable[[Views, Array], Array]


@dataclass(frozen=True)
class Rollout:
    decisions: list[Columns]  # each network's
    outcomes: Array  # counts for `Equity.learn`
    moves: int  # all the networks' decisions, also those with one action
    reward: float  # the first network's, summed over the hands


class _Round(NamedTuple):
    """One network's decisions, at most one at each table."""

    rows: Array
    slots: Array
    probabilities: Array
    taken: Array
    hand: Array
    side: Array  # 0 for the side that led the hand


@torch.no_grad()
def roll_out(
    networks: list[Network],
    opponent: Policy | None,
    encoder: Encoder,
    equity: Equity,
    shaping: Shaping | None,
    hands: int,
    rng: np.random.Generator,
) -> Rollout:
    """Play hands to their ends: a network against a second, or an opponent, or else itself."""
    role, ours, theirs = equity.deal(hands, rng)
    tables = Tables(equity.rules, rng.integers(2**64, size=hands, dtype=np.uint64), match.ONE_HAND)
    tables.state["dealer"] = equity.rules.players - 1  # side 0 leads, so a role is a side
    tables.state["score"][tables.all, role] = ours
    tables.state["score"][tables.all, 1 - role] = theirs
    tables.redeal(tables.all)

    rounds, moves = _play(networks, opponent, encoder, tables, role, shaping is None, rng)

    points = tables.state["points"]
    won = points[tables.all, role] - points[tables.all, 1 - role]
    outcome = np.searchsorted(equity.points, won)
    outcomes = np.zeros_like(equity.counts)
    np.add.at(outcomes, (role, ours, theirs, outcome), 1)
    if opponent is None and len(networks) == 1:  # the same hands, as the other side saw them
        outcomes = outcomes + outcomes[::-1, :, :, ::-1].swapaxes(1, 2)
    paid = equity.rewards[role, ours, theirs, outcome]
    leaders = np.where(role == 0, paid, -paid).astype(np.float32)
    decisions = [_in_order(each, leaders, encoder, shaping) for each in rounds]
    return Rollout(decisions, outcomes, moves, float(paid.sum()))


def _in_order(
    rounds: list[_Round], leaders: Array, encoder: Encoder, shaping: Shaping | None
) -> Columns:
    """One network's decisions, hand by hand. `leaders` is what each hand paid its leading side.

    One side's gain is the other's loss, so a decision's value follows from the next one's, whoever
    makes it. A shaped reward costs the other side nothing, so there each side has its own chain.
    """
    made = _Round(*map(np.concatenate, zip(*rounds, strict=True)))
    chain = made.hand if shaping is None else 2 * made.hand + made.side
    order = np.argsort(chain, kind="stable")
    made, chain = _Round(*(column.take(order, 0) for column in made)), chain[order]
    sign = 1 - 2 * made.side.astype(np.float32)
    follows = np.zeros_like(sign)
    follows[:-1] = (chain[:-1] == chain[1:]) * sign[:-1] * sign[1:]
    rewards = (follows == 0) * sign * leaders[made.hand]
    if shaping is not None and len(order):
        actions = made.slots[np.arange(len(order)), made.taken].astype(np.int64)
        rewards += shaping(encoder.views(made.rows), actions)
    return Columns(made.rows, made.slots, made.probabilities, made.taken, rewards, follows)


def _play(
    networks: list[Network],
    opponent: Policy | None,
    encoder: Encoder,
    tables: Tables,
    role: Array,
    skips_forced: bool,
    rng: np.random.Generator,
) -> tuple[list[list[_Round]], int]:
    """Each network's rounds, and the count of their moves. `role` is the first one's side."""
    policy_side = np.full(len(role), NONE) if opponent is None else 1 - role
    live, known = tables.all.copy(), no_results(len(role))
    records = np.empty(len(live), VIEW)
    listed = np.empty((len(live), output_count(tables.rules)), np.int8)
    rounds: list[list[_Round]] = [[] for _ in networks]
    moves = 0

    def decide(network: Network, among: Array | slice) -> _Round:
        at, slots = live[among], listed[: len(live)][among].copy()
        rows = encoder.rows(as_bytes(records[: len(live)])[among], tables.state, at, known)
        policy = np.empty(slots.shape, np.float32)
        if len(at):
            policy[:] = network(rows).cpu().numpy()
        if not np.isfinite(policy).all():
            raise FloatingPointError("the policy")
        softmax(policy, slots)
        taken = sample(policy, rng)
        _take(tables.ruleset, tables.state, at, slots, taken)
        return _Round(rows, slots, policy, taken, at.copy(), side[among])

    while len(live):
        count, made = _next_decisions(
            tables.ruleset, tables.state, live, policy_side, skips_forced, records, listed
        )
        live, moves = live[:count], moves + made
        side = tables.seat[live] & 1
        if opponent is None and len(networks) == 1:
            rounds[0].append(decide(networks[0], slice(None)))
            continue
        theirs = side != role[live]
        rounds[0].append(decide(networks[0], ~theirs))
        if opponent is None:
            rounds[1].append(decide(networks[1], theirs))
        elif theirs.any():
            views = Views(tables.rules, records[:count])[theirs]
            tables.play(live[theirs], choose(opponent, views, rng))
    return rounds, moves


@compiled
def _next_decisions(
    ruleset: Array,
    tables: Array,
    live: Array,
    policy_side: Array,
    skips_forced: bool,
    views: Array,
    slots: Array,
) -> tuple[int, int]:
    """Play on past the networks' forced moves, and keep the tables with a decision due `live`.

    Gives their count, and that of the networks' decisions, with those that are now due.
    """
    rules, count, moves = ruleset[0], 0, 0
    for row in live:
        table = tables[row]
        while table.seat != NONE:
            look(rules, table, table.seat, views[count])
            ours = table.seat & 1 != policy_side[row]
            moves += ours
            if not ours or list_slots(rules, views[count], slots[count]) > 1 or not skips_forced:
                live[count] = row
                count += 1
                break
            play(rules, table, slots[count, FIRST_CARD])
    return count, moves


@compiled
def _take(ruleset: Array, tables: Array, at: Array, slots: Array, taken: Array) -> None:
    for n, row in enumerate(at):
        play(ruleset[0], tables[row], slots[n, taken[n]])
