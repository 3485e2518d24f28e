"""Where one agent loses by not playing as another does.

The agent takes each seat in turn, with the other in all the rest. A decision costs what the other's
mix of moves is worth, less the agent's, if all go on as the other. These costs add up to all that
the agent loses in the hand (the performance difference lemma: Kakade and Langford, 2002).
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from truc_agents.analysis.judges import REPLICATES, Judge, judging
from truc_agents.analysis.replaying import moves_in
from truc_agents.web.exploring import Line, said_at
from truc_agents.web.totals import Figure, figure
from truc_agents.work.progress import progress_bar
from truc_env.agents.lineup import play_out
from truc_env.agents.policy import Policy, ask, sample
from truc_env.engine import match
from truc_env.engine.state import Array
from truc_env.rules import Rules
from truc_env.tables.tables import Tables, table_seeds

_HANDS = 40_000  # shared between the seats
_SAME = 1e-6  # of two probabilities
_LISTED = 8
_FEWEST_VISITS = 20

Key = tuple[tuple[int, ...], tuple[str, ...]]  # a position's actions and declarations


def costliest(
    rules: Rules, score: Sequence[int], turned: str | None, agent: Policy, other: Policy
) -> dict[str, Any]:
    """A cost is the chance of winning the match that is lost, as the mean over all the hands."""
    start, count = Line(rules, score, turned, [], []), _HANDS // rules.players
    setup = {"score": score, "dealer": rules.players - 1}
    setup["turned"] = turned and turned + rules.suits[0]
    costs: dict[Key, dict[int, float]] = {}
    with judging(other, rules, "match", 0, REPLICATES) as judge:
        for seat in range(rules.players):
            with progress_bar(f"comparing them in seat {seat + 1} of {rules.players}") as report:
                report(seat / rules.players)
                tables = Tables(rules, table_seeds(count, 0, seat), match.ONE_HAND)
                tables.set_up(tables.all, setup)
                costs |= _costs(judge, agent, seat, tables)

    def by_hand(key: Key) -> Array:
        return np.bincount(list(costs[key]), list(costs[key].values()), count) / rules.players

    # The largest of some noisy figures is too large, so the even hands choose and the odd measure.
    common = [key for key in costs if len(costs[key]) >= _FEWEST_VISITS]
    chosen = sorted(common, key=lambda key: -by_hand(key)[::2].sum())[:_LISTED]
    positions: list[dict[str, Any]] = []
    for actions, said in chosen:
        line = Line(rules, score, turned, [start.moves[action] for action in actions], said)
        where = {"trail": line.trail(), "said": said, "seat": int(line.states["seat"][-1])}
        positions.append(where | {"cost": _mean(by_hand((actions, said))[1::2])})
    costly = [position for position in positions if position["cost"]["value"] > 0]
    return {
        "positions": sorted(costly, key=lambda position: -position["cost"]["value"]),
        "total": _mean(sum(map(by_hand, costs), np.zeros(count))),
        "hands": count * rules.players,
    }


def _costs(judge: Judge, agent: Policy, seat: int, tables: Tables) -> dict[Key, dict[int, float]]:
    """Of each position of one seat, in each hand that gets there."""
    rules, other = judge.rules, judge.policy
    lineup = [agent if each == seat else other for each in range(rules.players)]
    play_out(lineup, tables, rng := np.random.default_rng(seat))
    moves = moves_in(rules, tables.state)
    moves = moves.only(moves.states["seat"] == seat)
    views = moves.views(rules)
    gaps = ask(other, views) - ask(agent, views)
    differs = np.minimum(gaps.max(axis=1), -gaps.min(axis=1)) > _SAME
    moves, gaps = moves.only(differs), gaps[differs]

    def worth(excess: Array) -> Array:
        """Of the moves that one makes more often: one of them is played out on the real deal."""
        after = Tables.of_hands(rules, moves.states)
        after.play(after.all, sample(excess / excess.sum(axis=1, keepdims=True), rng))
        play_out([other] * rules.players, after, rng)
        return judge.paid(after.state, np.full(len(excess), seat & 1))

    lost = gaps.clip(0).sum(axis=1) * (worth(gaps.clip(0)) - worth(-gaps.clip(max=0)))
    costs: dict[Key, dict[int, float]] = defaultdict(dict)
    for hand, state, cost in zip(moves.hand.tolist(), moves.states, lost.tolist(), strict=True):
        actions = state["log"][: state["moves"], 1].tolist()
        costs[tuple(actions), tuple(said_at(rules, state))][hand] = cost
    return costs


def _mean(by_hand: Array) -> Figure:
    return figure(by_hand.mean(), by_hand)
