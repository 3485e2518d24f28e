"""Putting the quiz's positions to any agent, with its answers kept as they come."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from truc_agents.policies.language.speaker import MAX_CONCURRENCY, Notes, Speaker
from truc_env.agents.player import is_player
from truc_env.agents.policy import ask, checked
from truc_env.engine.state import Array
from truc_env.render.replies import Replies
from truc_env.views import Views

_AT_ONCE = 16  # positions, for an agent that gives probabilities


class Answered(NamedTuple):
    """`table[position, action]` has the agent's probabilities, or zeros where it named no move."""

    table: Array
    cut_off: Array  # by position: it named none because its reply was cut off
    replies: Replies


def answers_of(
    agent: Any, views: Views, notes: Notes | None, seed: int, done: Callable[[float], None]
) -> Answered:
    table, cut_off = np.zeros(views.mask.shape), np.zeros(len(views), np.bool_)
    replies, size = Replies(), MAX_CONCURRENCY if isinstance(agent, Speaker) else _AT_ONCE
    for rows in np.split(np.arange(len(views)), range(size, len(views), size)):
        keys = [f"position {row}" for row in rows]
        if isinstance(agent, Speaker):
            said = agent.answer(views[rows], keys, notes, str(seed), judged=False, tries=1)
            for row, each in zip(rows, said, strict=True):
                table[row, each.action] = not each.defaulted
                cut_off[row] = each.defaulted and each.replies[-1].cut_off
                replies = replies.plus(each)
        elif notes is not None and all(notes.get(key) for key in keys):
            table[rows] = [notes.get(key) for key in keys]
        else:
            table[rows] = _probabilities(agent, views[rows], rows)
            if notes is not None:
                notes.keep(dict(zip(keys, table[rows].tolist(), strict=True)))
        done((rows[-1] + 1) / len(views))
    return Answered(table, cut_off, replies)


def _probabilities(agent: Any, views: Views, tables: Array) -> Array:
    """An agent with a memory meets each position at a new table."""
    if not is_player(agent):
        return ask(agent, views)
    answer = copy.deepcopy(agent).decide(copy.copy(views), tables.copy(), 0)
    return checked(answer, views.mask, f"{type(agent).__name__}.decide")
