"""Finished hands, taken apart into the decisions that bear on bluffing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from truc_agents.analysis.bluffs.gestures import Gestured, gestures_in
from truc_agents.analysis.duplicate import Block, Recorder, Sitting, cohorts_of
from truc_agents.analysis.replaying import Moves, moves_in
from truc_agents.policies.envit_habits import count_strength
from truc_agents.policies.scripted import SCRIPTED
from truc_agents.policies.strength import double_dummy, strength
from truc_env import records
from truc_env.agents.lineup import play_out
from truc_env.agents.player import is_player
from truc_env.agents.policy import Policy, ask, sample
from truc_env.engine.state import ANSWER_ENVIT, ANSWER_RAISE, Array
from truc_env.errors import seed_sequence
from truc_env.render.replies import Said
from truc_env.rules import Rules
from truc_env.rules.actions import CALLS, actions_of
from truc_env.rules.constants import FIRST_CARD, NONE, RAISE
from truc_env.system.machine import core_count
from truc_env.tables.tables import Tables
from truc_env.views.hand import Hand

Columns = dict[str, Array]
BINS = 10  # of strength
_MOVES = np.array([*CALLS, "card", ""])


@dataclass(frozen=True)
class Sample:
    """Hands under one rule set. docs/reference/measures.md has the columns."""

    rules: Rules
    # Their final states, or their lines of records: a state knows a played card's kind only.
    hands: Array
    columns: Columns  # `hand` indexes `hands`
    gestures: Sequence[Gestured] = ()

    def of_bet(self, bet: str) -> Columns:
        """The decisions about the "truc", or those about the "envit"."""
        rows = self.columns["bet"] == bet
        return (
            self.columns if rows.all() else {n: column[rows] for n, column in self.columns.items()}
        )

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
    hands = np.concatenate([sample.hands for sample in samples])
    return Sample(first.rules, hands, columns, [each for s in samples for each in s.gestures])


def strength_bins(columns: Columns) -> Array:
    return np.minimum((columns["strength"] * BINS + 1e-9).astype(int), BINS - 1)


def played(
    rules: Rules,
    episode: int,
    lineup: Sequence[Any],
    block: Block,
    threshold: float,
    raises_only: bool = False,
    open_cards: bool = False,
) -> Sample:
    """The decisions of `lineup[0]`, and of the other side too if it is the same policy.

    With `open_cards` a bluff is judged as in records, even where its hand could be played on.
    """
    recorder = Recorder()
    self_play = lineup[0] is lineup[1]
    sitting = Sitting(rules, episode, lineup, block, same_draws=not self_play)
    sitting.play(sitting.tables.all, recorder)
    rows, hands = recorder.hands()
    counted = (np.arange(rules.players) ^ rows[:, None]) & 1 == 0
    counted |= self_play
    states, columns = take_apart(rules, hands, counted, threshold, raises_only)
    groups = cohorts_of(block)[rows // 2] if sitting.linked else block.first_pair + rows // 2
    columns["group"] = groups[columns["hand"]]
    if said := sitting.lineup.said:
        keys = zip(rows.tolist(), hands["hands_played"].tolist(), strict=True)
        add_replies(columns, [said.get(key, {}) for key in keys])
    rng = np.random.default_rng(seed_sequence(block.seed, block.index, 2))
    askable = not any(map(is_player, lineup))  # about a hand that went otherwise
    if open_cards or not askable:
        judge_by_open_cards(rules, hands, states, columns)
    elif not raises_only:
        bluffs = np.flatnonzero(columns["bluff"])
        swapped = rows[columns["hand"][bluffs]] & 1
        columns["points_without"][bluffs] = _without_raising(
            rules, lineup, states[bluffs], columns["bet"][bluffs] == "envit", swapped, rng
        )
    gestures = []
    if rules.signals and not raises_only:
        asked = (lineup, rows & 1) if askable else None
        gestures = [gestures_in(rules, hands, counted, groups, asked, rng)]
    return Sample(rules, hands, columns, gestures)


def take_apart(
    rules: Rules, hands: Array, counted: Array, threshold: float, raises_only: bool
) -> tuple[Array, Columns]:
    """Play the hands again, and keep each decision that may raise or must answer a raise. With the
    envit, its calls and answers follow, as a bet of their own."""
    moves = moves_in(rules, hands)
    parts = [_decisions(rules, hands, moves, counted, False, raises_only)]
    if rules.envits and not raises_only:
        parts.append(_decisions(rules, hands, moves, counted, True, False))
    columns = {name: np.concatenate([part[1][name] for part in parts]) for name in parts[0][1]}
    columns["bluff"] = (columns["action"] == "raise") & (columns["strength"] < threshold)
    order = np.lexsort((columns["move"], columns["hand"]))
    states = np.concatenate([part[0] for part in parts])[order]
    return states, {name: column[order] for name, column in columns.items()}


def _as_calls(rules: Rules, moves: Moves, envit: bool) -> Array:
    """Each move as FOLD, ACCEPT or RAISE in one of the bets, FIRST_CARD if it plays on without, and
    NONE if it puts that bet off for the other."""
    calls = np.isin(moves.actions, actions_of(rules).envit)
    answering = moves.states["asked"] == ANSWER_ENVIT
    if envit:
        return np.where(calls, RAISE, np.where(answering, moves.actions, FIRST_CARD))
    return np.where(calls | answering, NONE, np.minimum(moves.actions, FIRST_CARD))


def _decisions(
    rules: Rules, hands: Array, moves: Moves, counted: Array, envit: bool, raises_only: bool
) -> tuple[Array, Columns]:
    calls = _as_calls(rules, moves, envit)
    answering = moves.states["asked"] == (ANSWER_ENVIT if envit else ANSWER_RAISE)
    rows = np.flatnonzero(
        counted[moves.hand, moves.states["seat"]]
        & (calls == RAISE if raises_only else calls != NONE)
    )
    views = moves.only(rows).views(rules)
    able = (views.may_envit if envit else views.may_raise) == 1
    betting = able | answering[rows]
    rows, views, able = rows[betting], views[betting], able[betting]
    (hand, states, _), side = moves.only(rows), moves.states["seat"][rows] & 1
    answers = np.append(np.flatnonzero(answering & (calls != NONE)), 0)
    following = answers[np.searchsorted(answers[:-1], rows, side="right")]
    answered = (calls[rows] == RAISE) & (following > rows) & (moves.hand[following] == hand)
    strengths = (
        count_strength(rules, views.count) if envit else strength(views, threads=core_count())
    )
    return states, {
        "hand": hand,
        "move": states["moves"].astype(int),
        "seat": -views.leader % rules.players,
        "trick": views.trick + 1,
        "position": views.position,
        "stake": np.maximum(views.envit_cost, 1) if envit else views.stake,
        "offer": views.envit_offer if envit else np.array(rules.stakes)[states["offered"]],
        "our_score": views.score[:, 0],
        "their_score": views.score[:, 1],
        "may_raise": able,
        "answering": answering[rows],
        "strength": strengths,
        "action": _MOVES[calls[rows]],
        "bluff": np.zeros(len(rows), np.bool_),
        "answer": _MOVES[np.where(answered, calls[following], NONE)],
        "points": (hands["points"][hand, side] - hands["points"][hand, 1 - side]).astype(int),
        "points_without": np.full(len(hand), np.nan),
        "reply": np.full(len(hand), "", object),
        "bet": np.full(len(hand), "envit" if envit else "truc", object),
    }


def add_replies(columns: Columns, said: Sequence[Mapping[int, Said]]) -> None:
    """`said` is by hand, and then by move."""
    for row, (hand, move) in enumerate(zip(columns["hand"], columns["move"], strict=True)):
        if move in said[hand]:
            columns["reply"][row] = said[hand][move].texts[-1]


def judge_by_open_cards(rules: Rules, hands: Array, states: Array, columns: Columns) -> None:
    """Where a hand cannot be played on without its bluff, perfect play stands in for that. A bluff
    in the envit is compared with no envit. The other bet is taken to have gone as it did."""
    bluffs = np.flatnonzero(columns["bluff"])
    answering, stake, points = (columns[name][bluffs] for name in ("answering", "stake", "points"))
    result = double_dummy(rules, states, bluffs)[:, -1]
    result[answering] = 0  # the other way out of a raise is a fold
    ends, sides = hands[columns["hand"][bluffs]], states["seat"][bluffs] & 1
    envit = ends["envit_points"] * np.where(ends["envit_winner"] == sides, 1, -1)
    without = points - envit - stake * answering, envit + stake * (2 * result - 1)
    columns["points_without"][bluffs] = np.where(columns["bet"][bluffs] == "envit", *without)


def _without_raising(
    rules: Rules,
    lineup: Sequence[Policy],
    states: Array,
    envit: Array,
    swapped: Array,
    rng: np.random.Generator,
) -> Array:
    """What the raiser's side gets when the same deals go on with another move."""
    if not len(states):
        return np.zeros(0)
    tables = Tables.of_hands(rules, states)
    views, side = tables.views(tables.all), states["seat"] & 1
    # An agent that always raises here has no other move of its own, so it gets `caller`'s.
    others = ask(lineup[0], views) + np.float32(1e-9) * ask(SCRIPTED["caller"], views)
    others[~envit, RAISE] = others[np.flatnonzero(envit)[:, None], actions_of(rules).envit] = 0
    tables.play(tables.all, sample(others / others.sum(axis=1, keepdims=True), rng))
    play_out(lineup, tables, rng, swapped)
    points = tables.state["points"]
    return points[tables.all, side] - points[tables.all, 1 - side]
