"""Two agents head to head."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from truc_agents.analysis.duplicate import Block, Recorder, Results, blocks, play_block
from truc_agents.analysis.intervals import Ratio
from truc_agents.policies.loading import Agent, Models, load_all
from truc_agents.solver.solved import warn_of_stand_ins
from truc_env.errors import TrucError, check_choice
from truc_env.files import PathLike, append_json
from truc_env.machine import parallel_map, threads_for
from truc_env.rules import Rules, RulesLike
from truc_env.tables.tables import episode_code
from truc_env.views.hand import Hand


@dataclass(frozen=True)
class Duel:
    """How the first agent did. The intervals are 95%, over the pairs of duplicate matches."""

    win_rate: float
    interval: tuple[float, float]
    points_per_hand: float
    points_interval: tuple[float, float]
    matches: int
    hands: int
    rules: Rules


def duel(
    a: Agent,
    b: Agent,
    rules: RulesLike | None = None,
    matches: int = 10_000,
    seed: int = 0,
    *,
    episode: str = "match",
    partner: Agent | None = None,
    record: PathLike | None = None,
    progress: Callable[[float], None] | None = None,
    model: Models = None,
    **options: Any,
) -> Duel:
    """Play `a` against `b` on duplicate deals. In teams each takes both seats of a side.

    `partner` sits beside `a` instead. `record` is a file to add every hand to.

    >>> duel("honest", "random", matches=200).interval[0] > 0.5
    True
    """
    policies, rules = load_all(
        [a, b, *([] if partner is None else [partner])], rules, model=model, **options
    )
    if partner is not None and rules.players == 2:
        raise TrucError("a partner needs a game of four players.")
    lineup = [policies[0], policies[1], policies[0 if partner is None else 2], policies[1]]
    code, work = episode_code(episode), blocks(matches, seed, rules)
    warn_of_stand_ins(policies, check_choice("episode", episode, ("match", "hand")))
    # Against itself, an agent would play each match twice over with the same draws.
    self_play = partner is None and (a is b or (isinstance(a, str | os.PathLike) and a == b))
    if record is not None:
        append_json(record, [])

    def play(block: Block) -> tuple[Block, Results, Recorder]:
        recorder = Recorder()
        watcher = None if record is None else recorder
        results = play_block(rules, code, lineup[: rules.players], block, watcher, not self_play)
        return block, results, recorder

    wins, points = Ratio(), Ratio()
    for block, results, recorder in parallel_map(play, work, threads_for(*policies)):
        if record is not None:
            _write(record, rules, block, recorder)
        wins.add(results.wins, np.full(len(results.wins), 2))
        points.add(results.points, results.hands)
        if progress is not None:
            progress(min(wins.y / matches, 1))
    top = rules.stakes[-1]
    return Duel(
        wins.value,
        wins.interval(),
        points.value,
        points.interval(-top, top),
        int(wins.y),
        int(points.y),
        rules,
    )


def _write(path: PathLike, rules: Rules, block: Block, recorder: Recorder) -> None:
    rows, tables = recorder.hands()
    lines = (
        Hand(rules, table).record() | {"match": 2 * block.first_pair + row, "side_of_a": row & 1}
        for row, table in zip(rows.tolist(), tables, strict=True)
    )
    append_json(path, lines)
