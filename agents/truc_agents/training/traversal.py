"""Traversals by external sampling (Lanctot et al., 2009), of many hands at once.

In each hand one seat tries every slot, while the cards and the other seats' moves are drawn. All
the trees grow together, a level at a time, so a network is called once for each level.
"""

from typing import NamedTuple

import numpy as np
import torch

from truc_agents.policies.slots import output_count
from truc_agents.policies.strength import no_results
from truc_agents.training.batch import Columns
from truc_agents.training.encoder import Encoder
from truc_agents.training.equity import Equity
from truc_agents.training.rollout import Chooser, Rollout, deal, next_decisions, settle, take
from truc_env.agents.policy import sample
from truc_env.engine.state import VIEW, Array
from truc_env.rules.constants import NONE
from truc_env.views.observation import as_bytes


class _Level(NamedTuple):
    decisions: Columns
    traverses: Array
    deciding: Array  # the tables of this level that are not over
    tried: tuple[Array, Array]  # for each table of the next level: its decision, and its slot
    worth: Array  # of each table, to the seat that traverses


@torch.no_grad()
def traverse(
    choose: Chooser, encoder: Encoder, equity: Equity, hands: int, rng: np.random.Generator
) -> Rollout:
    """The notes are `traverses`, and for such decisions the `values` of the slots."""
    dealt, _ = deal(equity, hands, rng)
    players, outputs = dealt.rules.players, output_count(dealt.rules)
    tables, hand, reach = dealt.state, dealt.all, np.ones(hands)
    traverser, lots = rng.integers(players, size=hands), rng.random((hands, players), np.float32)
    levels, outcomes, moves = list[_Level](), np.zeros_like(equity.counts), 0
    while count := len(tables):
        live, nobody = np.arange(count), np.full(count, NONE)
        records, slots = np.empty(count, VIEW), np.empty((count, outputs), np.int8)
        due, made = next_decisions(dealt.ruleset, tables, live, nobody, True, records, slots)
        live, slots, over = live[:due], slots[:due], tables["seat"] == NONE
        side, worth = traverser[hand[over]] & 1, np.zeros(count, np.float32)
        ended, to_side_0 = settle(equity, tables[over], side, True, reach[over])
        worth[over], outcomes, moves = (1 - 2 * side) * to_side_0, outcomes + ended, moves + made

        sparring = encoder.draw_sparring(count, False, rng)
        rows = encoder.rows(as_bytes(records[:due]), tables, live, no_results(count), sparring)
        seat, decisions = tables["seat"][live], Columns.of(rows, slots, hand[live])
        if due:
            decisions.probabilities[:] = choose(decisions, lots[hand[live], seat])
        decisions.taken[:] = sample(decisions.probabilities, rng)
        traverses = seat == traverser[hand[live]]
        drawn = np.arange(outputs) == decisions.taken[:, None]
        parent, slot = np.nonzero(np.where(traverses[:, None], slots != NONE, drawn))
        levels.append(_Level(decisions, traverses, live, (parent, slot), worth))

        chance = np.where(traverses[parent], decisions.probabilities[parent, slot], 1)
        kept = live[parent]
        tables, hand, reach = tables.take(kept), hand[kept], reach[kept] * chance
        take(dealt.ruleset, tables, np.arange(len(tables)), slots[parent], slot)
    return _backed_up(levels, outcomes, moves)


def _backed_up(levels: list[_Level], outcomes: Array, moves: int) -> Rollout:
    below, values = np.zeros(0, np.float32), list[Array]()
    for level in reversed(levels):
        value = np.zeros_like(level.decisions.probabilities)
        value[level.tried] = below
        weights = np.where(level.traverses[:, None], level.decisions.probabilities, 1)
        below = level.worth
        below[level.deciding] = (weights * value).sum(1)
        values.insert(0, value * level.traverses[:, None])
    columns = map(np.concatenate, zip(*(level.decisions for level in levels), strict=True))
    traverses = np.concatenate([level.traverses for level in levels])
    notes = {"traverses": traverses, "values": np.concatenate(values)}
    return Rollout(Columns(*columns), notes, outcomes, moves)
