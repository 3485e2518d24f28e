"""Two agents head to head."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from truc_agents.analysis.duplicate import Block, Recorder, Results, blocks, play_block
from truc_agents.analysis.intervals import Ratio, Skewed
from truc_agents.analysis.judges import is_exact, judging
from truc_agents.analysis.luck import luck
from truc_agents.policies.loading import Agent, Models, load_all
from truc_agents.solver.scores import LEADS
from truc_agents.solver.solved import warn_of_stand_ins
from truc_env.errors import TrucError
from truc_env.files import PathLike, append_json
from truc_env.machine import parallel_map, threads_for
from truc_env.rules import Rules, RulesLike
from truc_env.tables.tables import check_episode, episode_code
from truc_env.views.hand import Hand

_SAMPLES = 256  # deals for each decision, where the luck is found by rollouts


@dataclass(frozen=True)
class Duel:
    """How the first agent did. The intervals are 95%, over the pairs of duplicate matches.

    `luck_removed` is None, or says by what it was taken out of the figure that the episode is
    played for: "exact values" or "rollouts".
    """

    win_rate: float
    interval: tuple[float, float]
    points_per_hand: float
    points_interval: tuple[float, float]
    matches: int
    hands: int
    rules: Rules
    luck_removed: str | None = None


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
    low_variance: bool = False,
    **options: Any,
) -> Duel:
    """Play `a` against `b` on duplicate deals. In teams each takes both seats of a side.

    `partner` sits beside `a` instead. `record` is a file to add every hand to. With
    `low_variance` the luck is taken out of the win rate, or in single hands out of the points.

    >>> duel("honest", "random", matches=200).interval[0] > 0.5
    True
    """
    episode = check_episode(episode)
    agents = [a, b, *([] if partner is None else [partner])]
    policies, rules = load_all(agents, rules, model=model, episode=episode, **options)
    if partner is not None and rules.players == 2:
        raise TrucError("a partner needs a game of four players.")
    lineup = [policies[0], policies[1], policies[0 if partner is None else 2], policies[1]]
    code, work = episode_code(episode), blocks(matches, seed, rules)
    warn_of_stand_ins(policies, episode)
    # Against itself, an agent would play each match twice over with the same draws.
    self_play = partner is None and (a is b or (isinstance(a, str | os.PathLike) and a == b))
    if record is not None:
        append_json(record, [])

    def play(block: Block) -> tuple[Block, Results, Recorder]:
        recorder = Recorder()
        watcher = recorder if low_variance or record is not None else None
        results = play_block(rules, code, lineup[: rules.players], block, watcher, not self_play)
        return block, results, recorder

    wins, points, steady = Ratio(), Ratio(), Skewed()
    # The judge is the agent whose probabilities are used: b, unless only a gives exact values.
    judged = int(is_exact(policies[0], episode) and not is_exact(policies[1], episode))
    judges = judging(policies[1 - judged], rules, episode, seed, _SAMPLES)
    with judges if low_variance else nullcontext() as judge:
        for block, results, recorder in parallel_map(play, work, threads_for(*policies)):
            if record is not None:
                _write(record, rules, block, recorder)
            twos = np.full(block.pairs, 2)
            wins.add(results.wins, twos)
            points.add(results.points, results.hands)
            if judge is not None:
                rows, hands = recorder.hands()
                lucky = (1 - 2 * judged) * luck(judge, hands, (rows & 1) ^ judged)
                paid = results.wins if episode == "match" else results.points
                steady.add(paid - np.bincount(rows // 2, lucky), twos)
            if progress is not None:
                progress(min(wins.y / matches, 1))
    top = rules.stakes[-1]
    figures = {
        "match": (wins.value, wins.interval()),
        "hand": (points.value, points.interval(-top, top)),
    }
    removed = None
    if judge is not None:
        low, high = (0, 1) if episode == "match" else (-top, top)
        unseen = judge.stakes[LEADS, 0, 0]
        figures[episode] = min(max(steady.value, low), high), steady.around(unseen, low, high)
        removed = "exact values" if judge.exact else "rollouts"
    return Duel(*figures["match"], *figures["hand"], int(wins.y), int(points.y), rules, removed)


def _write(path: PathLike, rules: Rules, block: Block, recorder: Recorder) -> None:
    rows, tables = recorder.hands()
    lines = (
        Hand(rules, table).record() | {"match": 2 * block.first_pair + row, "side_of_a": row & 1}
        for row, table in zip(rows.tolist(), tables, strict=True)
    )
    append_json(path, lines)
