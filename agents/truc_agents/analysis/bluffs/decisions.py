"""Finished hands, taken apart into the decisions that bear on bluffing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from truc_agents.analysis.duplicate import Block, Recorder, Sitting, moves_of
from truc_agents.analysis.replaying import moves_in
from truc_agents.policies.scripted import SCRIPTED
from truc_agents.policies.strength import open_results, strength
from truc_env import records
from truc_env.engine import match
from truc_env.engine.state import ANSWER_BRINK, MAX_MOVES, ON_TURN, Array
from truc_env.errors import seed_sequence
from truc_env.machine import core_count
from truc_env.player import is_player
from truc_env.policy import Policy, ask, sample
from truc_env.render.replies import Said
from truc_env.rules import Rules
from truc_env.rules.actions import CALLS
from truc_env.rules.constants import FIRST_CARD, NONE, RAISE
from truc_env.tables.tables import Tables
from truc_env.views.hand import Hand

Columns = dict[str, Array]
BINS = 10  # of strength
_MOVES = np.array([*CALLS, "card", ""])


@dataclass(frozen=True)
class Sample:
    """Hands under one rule set. docs/bluffing.md says what each column holds."""

    rules: Rules
    # Their final states, or their lines of records: a state knows a played card's kind only.
    hands: Array
    columns: Columns  # `hand` indexes `hands`

    def hand(self, number: int) -> Hand:
        if isinstance(line := self.hands[number], str):
            *_, game = records.steps(records.parse(line))
            return game.hand
        return Hand(self.rules, self.hands[number])


def joined(samples: Sequence[Sample]) -> Sample:
    first = samples[0]
    columns = {name: np.concatenate([s.columns[name] for s in samples]) for name in first.columns}
    starts = np.cumsum([0, *(len(sample.hands) for sample in samples[:-1])])
    columns["hand"] += np.repeat(starts, [len(sample.columns["hand"]) for sample in samples])
    return Sample(first.rules, np.concatenate([sample.hands for sample in samples]), columns)


def strength_bins(columns: Columns) -> Array:
    return np.minimum((columns["strength"] * BINS + 1e-9).astype(int), BINS - 1)


def played(
    rules: Rules,
    episode: int,
    lineup: Sequence[Any],
    block: Block,
    threshold: float,
    raises_only: bool = False,
) -> Sample:
    """The decisions of `lineup[0]`, and of the other side too if it is the same policy."""
    recorder = Recorder()
    self_play = lineup[0] is lineup[1]
    sitting = Sitting(rules, episode, lineup, block, same_draws=not self_play)
    sitting.play(sitting.tables.all, recorder)
    rows, hands = recorder.hands()
    counted = (np.arange(rules.players) ^ rows[:, None]) & 1 == 0
    counted |= self_play
    states, columns = take_apart(rules, hands, counted, threshold, raises_only)
    columns["group"] = block.first_pair + rows[columns["hand"]] // 2
    if said := sitting.company.said:
        keys = zip(rows.tolist(), hands["hands_played"].tolist(), strict=True)
        add_replies(columns, [said.get(key, {}) for key in keys])
    if any(map(is_player, lineup)):  # it cannot be asked about a hand that went otherwise
        judge_by_open_cards(rules, states, columns)
    elif not raises_only:
        bluffs = np.flatnonzero(columns["bluff"])
        rng = np.random.default_rng(seed_sequence(block.seed, block.index, 2))
        swapped = rows[columns["hand"][bluffs]] & 1
        columns["points_without"][bluffs] = _without_raising(
            rules, lineup, states[bluffs], swapped, rng
        )
    return Sample(rules, hands, columns)


def take_apart(
    rules: Rules, hands: Array, counted: Array, threshold: float, raises_only: bool
) -> tuple[Array, Columns]:
    """Play the hands again, and keep each decision that may raise or must answer a raise."""
    moves = moves_in(rules, hands)
    kept = counted[moves.hand, moves.states["seat"]]
    moves = moves.only(kept & (moves.actions == RAISE) if raises_only else kept)
    views = moves.views(rules)
    betting = (views.may_raise == 1) | (views.asked != ON_TURN) & (views.asked != ANSWER_BRINK)
    (hand, states, actions), views = moves.only(betting), views[betting]
    side, stakes = states["seat"] & 1, np.array(rules.stakes)
    following = hands["log"][hand, np.minimum(states["moves"] + 1, MAX_MOVES - 1), 1]
    strengths = strength(views, threads=core_count())
    return states, {
        "hand": hand,
        "move": states["moves"].astype(int),
        "seat": -views.leader % rules.players,
        "trick": views.trick + 1,
        "position": views.position,
        "stake": views.stake,
        "offer": stakes[states["offered"]],
        "our_score": views.score[:, 0],
        "their_score": views.score[:, 1],
        "may_raise": views.may_raise == 1,
        "answering": views.asked != ON_TURN,
        "strength": strengths,
        "action": _MOVES[np.minimum(actions, FIRST_CARD)],
        "bluff": (actions == RAISE) & (strengths < threshold),
        "answer": _MOVES[np.where(actions == RAISE, following, NONE)],
        "points": (hands["points"][hand, side] - hands["points"][hand, 1 - side]).astype(int),
        "points_without": np.full(len(hand), np.nan),
        "reply": np.full(len(hand), "", object),
    }


def add_replies(columns: Columns, said: Sequence[Mapping[int, Said]]) -> None:
    """`said` is by hand, and then by move."""
    for row, (hand, move) in enumerate(zip(columns["hand"], columns["move"], strict=True)):
        if move in said[hand]:
            columns["reply"][row] = said[hand][move].texts[-1]


def judge_by_open_cards(rules: Rules, states: Array, columns: Columns) -> None:
    """Where a hand cannot be played on without its bluff, perfect play stands in for that."""
    bluffs = np.flatnonzero(columns["bluff"])
    result = open_results(rules, states, bluffs)[:, -1]
    result[columns["answering"][bluffs]] = 0  # the other way out of a raise is a fold
    columns["points_without"][bluffs] = columns["stake"][bluffs] * (2 * result - 1)


def _without_raising(
    rules: Rules, lineup: Sequence[Policy], states: Array, swapped: Array, rng: np.random.Generator
) -> Array:
    """What the raiser's side gets when the same deals go on with another move."""
    if not len(states):
        return np.zeros(0)
    tables = Tables.of_hands(rules, states)
    views, side = tables.views(tables.all), states["seat"] & 1
    # An agent that always raises here has no other move of its own, so it gets `caller`'s.
    others = ask(lineup[0], views) + np.float32(1e-9) * ask(SCRIPTED["caller"], views)
    others[:, RAISE] = 0
    rows, actions = tables.all, sample(others / others.sum(axis=1, keepdims=True), rng)
    while len(rows := rows[tables.play(rows, actions)[0] == match.GOES_ON]):
        actions = moves_of(lineup, tables, rows, swapped[rows], rng.random(len(rows)))
    points = tables.state["points"]
    return points[tables.all, side] - points[tables.all, 1 - side]
