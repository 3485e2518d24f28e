"""Playing the hands for one update."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from truc_agents.policies.slots import list_slots, output_count, slot_actions
from truc_agents.policies.strength import no_results
from truc_agents.solver.scores import DEALS, LEADS
from truc_agents.training.batch import Columns
from truc_agents.training.encoder import Encoder
from truc_agents.training.equity import Equity
from truc_env.agents.player import Player, Seated
from truc_env.agents.policy import Policy, sample
from truc_env.engine import match
from truc_env.engine.jit import compiled
from truc_env.engine.moves import play
from truc_env.engine.state import VIEW, Array
from truc_env.engine.views import observe
from truc_env.rules.constants import FIRST_CARD, NONE
from truc_env.tables.tables import Tables
from truc_env.views import Views
from truc_env.views.observation import as_bytes

# From decisions, and a number that each mover drew for its hand, to the slots' probabilities.
Chooser = Callable[[Columns, Array], Array]
Shaping = Callable[[Views, Array], Array]


@dataclass(frozen=True)
class Rollout:
    decisions: Columns
    notes: dict[str, Array]
    outcomes: Array  # counts for `Equity.learn`
    moves: int  # all the network's decisions, also those with one action


class _Round(NamedTuple):
    """The network's decisions, at most one at each table."""

    rows: Array
    slots: Array
    probabilities: Array
    taken: Array
    hand: Array
    side: Array
    lot: Array


class _Played(NamedTuple):
    rounds: list[_Round]
    moves: int
    state: Array  # each hand's table, as it ended
    side: Array  # the network's, against an opponent


_Play = Callable[[Tables, Array], tuple[list[_Round], int]]


@torch.no_grad()
def roll_out(
    choose: Chooser,
    opponent: Policy | Player | None,
    rival: Chooser | None,
    encoder: Encoder,
    equity: Equity,
    shaping: Shaping | None,
    hands: int,
    rng: np.random.Generator,
) -> Rollout:
    """Play hands to their ends: a network against an `opponent` or a `rival`, or else itself."""
    seated = None if opponent is None else Seated(opponent)

    def play(tables: Tables, side: Array) -> tuple[list[_Round], int]:
        return _play(choose, seated or rival, encoder, tables, side, shaping is None, rng)

    if seated is not None and seated.remembers:
        played = _whole_episodes(play, seated, equity, hands, rng)
    else:
        played = _single_hands(play, equity, hands, rng)

    outcomes, to_side_0 = settle(equity, played.state, played.side, not (seated or rival))
    return Rollout(*_in_order(played.rounds, to_side_0, encoder, shaping), outcomes, played.moves)


def settle(
    equity: Equity, state: Array, side: Array, both: bool, weights: Array | float = 1.0
) -> tuple[Array, Array]:
    """The counts for `Equity.learn` of some finished hands, and what each paid side 0.

    They are counted as `side` saw them, or as `both` did.
    """
    rows, role = np.arange(len(side)), np.where(state["dealer"] & 1 == side, DEALS, LEADS)
    start = role, state["score"][rows, side], state["score"][rows, 1 - side]
    outcome = equity.outcomes.of(state, side)
    cells = [(*start, outcome)]
    if both:
        cells.append((1 - role, start[2], start[1], equity.outcomes.of(state, 1 - side)))
    outcomes = np.zeros_like(equity.counts)
    for cell in cells:
        np.add.at(outcomes, cell, weights)
    paid = equity.rewards[*start, outcome]
    return outcomes, np.where(side == 0, paid, -paid).astype(np.float32)


def deal(equity: Equity, hands: int, rng: np.random.Generator) -> tuple[Tables, Array]:
    """Single hands at the scores that `equity` chooses, and the learner's side in each."""
    role, ours, theirs = equity.deal(hands, rng)
    tables = Tables(equity.rules, rng.integers(2**64, size=hands, dtype=np.uint64), match.ONE_HAND)
    tables.state["dealer"] = equity.rules.players - 1  # side 0 leads, so a role is a side
    tables.state["score"][tables.all, role] = ours
    tables.state["score"][tables.all, 1 - role] = theirs
    tables.redeal(tables.all)
    return tables, role


def _single_hands(play: _Play, equity: Equity, hands: int, rng: np.random.Generator) -> _Played:
    tables, role = deal(equity, hands, rng)
    return _Played(*play(tables, role), tables.state, role)


def _whole_episodes(
    play: _Play, opponent: Seated, equity: Equity, hands: int, rng: np.random.Generator
) -> _Played:
    """An opponent with a memory needs the hands of a match in turn. It starts each update anew."""
    rules, episode = equity.rules, match.MATCH_FOR_WIN if equity.whole_match else match.ONE_HAND
    count = max(hands * rules.stakes[0] // rules.target, 1) if equity.whole_match else hands
    tables = Tables(rules, rng.integers(2**64, size=count, dtype=np.uint64), episode)
    rows, moves, rounds, ended = tables.all, 0, list[_Round](), list[Array]()
    while len(rows):
        made, more = play(tables, 0 * tables.all)
        before = sum(map(len, ended))
        rounds += [each._replace(hand=before + np.searchsorted(rows, each.hand)) for each in made]
        ended.append(tables.state[rows])
        moves += more
        status = np.array([match.status(tables.ruleset[0], t, episode) for t in ended[-1]], "i1")
        opponent.tell(tables, rows, status, range(1, rules.players, 2))
        rows, status = rows[status < match.ENDED], status[status < match.ENDED]
        tables.go_on(rows, status)
    state = np.concatenate(ended)
    order = rng.permutation(len(state))  # or a minibatch would have only early hands, or late ones
    rounds = [each._replace(hand=order[each.hand]) for each in rounds]
    return _Played(rounds, moves, state[np.argsort(order)], np.zeros(len(state), np.int64))


def _in_order(
    rounds: list[_Round], to_side_0: Array, encoder: Encoder, shaping: Shaping | None
) -> tuple[Columns, dict[str, Array]]:
    """The decisions, hand by hand, and their notes. `to_side_0` is what each hand paid that side.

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
    rewards = (follows == 0) * sign * to_side_0[made.hand]
    if shaping is not None and len(order):
        actions = made.slots[np.arange(len(order)), made.taken].astype(np.int64)
        rewards += shaping(encoder.views(made.rows), actions)
    columns = Columns(
        made.rows, made.slots, made.probabilities, made.taken, rewards, follows, made.hand
    )
    return columns, {"lot": made.lot}


def _play(
    choose: Chooser,
    opponent: Seated | Chooser | None,
    encoder: Encoder,
    tables: Tables,
    role: Array,
    skips_forced: bool,
    rng: np.random.Generator,
) -> tuple[list[_Round], int]:
    """The network's rounds, and the count of its moves. `role` is its side against an opponent."""
    policy_side = np.full(len(role), NONE) if opponent is None else 1 - role
    sparring = encoder.draw_sparring(len(role), opponent is None, rng)
    live, known = tables.all.copy(), no_results(len(role))
    records = np.empty(len(live), VIEW)
    listed = np.empty((len(live), output_count(tables.rules)), np.int8)
    lots = rng.spawn(1)[0].random((len(live), tables.rules.players), np.float32)
    rounds: list[_Round] = []
    moves = 0

    def decide(among: Array | slice) -> _Round:
        at, slots = live[among], listed[: len(live)][among].copy()
        views = as_bytes(records[: len(live)])[among]
        rows = encoder.rows(views, tables.state, at, known, sparring)
        lot = lots[at, tables.seat[at]]
        decisions = Columns.of(rows, slots, at)
        policy = choose(decisions, lot) if len(at) else decisions.probabilities
        taken = sample(policy, rng)
        take(tables.ruleset, tables.state, at, slots, taken)
        return _Round(rows, slots, policy, taken, at.copy(), side[among], lot)

    def answer(at: Array) -> Array:
        if isinstance(opponent, Seated):
            return sample(opponent.ask(tables, at), rng)
        assert opponent is not None
        views = tables.views(at)
        slots = slot_actions(views)[0]
        rows = encoder.rows(as_bytes(views.records), tables.state, at, known, sparring)
        taken = sample(opponent(Columns.of(rows, slots, at), lots[at, tables.seat[at]]), rng)
        return slots[np.arange(len(at)), taken].astype(np.int64)

    while len(live):
        count, made = next_decisions(
            tables.ruleset, tables.state, live, policy_side, skips_forced, records, listed
        )
        live, moves = live[:count], moves + made
        side = tables.seat[live] & 1
        if opponent is None:
            rounds.append(decide(slice(None)))
            continue
        theirs = side != role[live]
        rounds.append(decide(~theirs))
        if theirs.any():
            tables.play(live[theirs], answer(live[theirs]))
    return rounds, moves


@compiled
def next_decisions(
    ruleset: Array,
    tables: Array,
    live: Array,
    policy_side: Array,
    skips_forced: bool,
    views: Array,
    slots: Array,
) -> tuple[int, int]:
    """Play on past the network's forced moves, and keep the tables with a decision due `live`.

    Gives their count, and that of the network's decisions, with those that are now due.
    """
    rules, count, moves = ruleset[0], 0, 0
    for row in live:
        table = tables[row]
        while table.seat != NONE:
            observe(rules, table, table.seat, views[count])
            ours = table.seat & 1 != policy_side[row]
            moves += ours
            if not ours or list_slots(rules, views[count], slots[count]) > 1 or not skips_forced:
                live[count] = row
                count += 1
                break
            play(rules, table, slots[count, FIRST_CARD])
    return count, moves


@compiled
def take(ruleset: Array, tables: Array, at: Array, slots: Array, taken: Array) -> None:
    for n, row in enumerate(at):
        play(ruleset[0], tables[row], slots[n, taken[n]])
