"""Two agents head to head."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.analysis.aivat import luck
from truc_agents.analysis.duplicate import Block, Recorder, Sitting, blocks
from truc_agents.analysis.intervals import Interval, Ratio, Skewed
from truc_agents.analysis.judges import ExactJudge, is_exact, judging
from truc_agents.evaluation.pacing import play_in_waves
from truc_agents.evaluation.saving import HANDS, Answers, duel_folder
from truc_agents.policies.language.speaker import Speaker, counting
from truc_agents.policies.loading import Agent, Models, agent_name, distinct, load_agents
from truc_agents.solver.scores import LEADS
from truc_agents.solver.stored import warn_of_stand_ins
from truc_agents.work.results import Result
from truc_env.agents.player import is_player
from truc_env.errors import TrucError
from truc_env.render.replies import Replies, with_replies
from truc_env.rules import Rules, RulesLike
from truc_env.rules.options import most_points
from truc_env.system.files import PathLike, append_json, user_path
from truc_env.system.machine import parallel_map, threads_for
from truc_env.tables.tables import check_episode, episode_code
from truc_env.views.hand import Hand

_SAMPLES = 256  # deals for each decision, where the luck is found by rollouts


@dataclass(frozen=True)
class Duel(Result):
    """How the first agent did. The intervals are 95%, over the pairs of duplicate matches.

    `luck_removed` is None, or says by what it was taken out of the figure that the episode is
    played for: "exact values" or "rollouts". `replies` has the counts of each text agent, and
    `stand_ins` a note on each solution that was made for the other episode.
    """

    win_rate: float
    interval: Interval
    points_per_hand: float
    points_interval: Interval
    matches: int
    hands: int
    rules: Rules
    luck_removed: str | None = None
    replies: dict[str, Replies] = field(default_factory=dict, hash=False)
    stand_ins: list[str] = field(default_factory=list, hash=False)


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
    out: PathLike | None = None,
    **options: Any,
) -> Duel:
    """Play `a` against `b` on duplicate deals. In teams each takes all the seats of a side.

    `partner` sits beside `a` instead. `record` is a file to add every hand to. With
    `low_variance` the luck is taken out of the win rate, or in single hands out of the points.
    `out` is a folder that keeps the hands and every answer, so that the same call goes on there.

    >>> duel("honest", "random", matches=200).interval[0] > 0.5
    True
    """
    episode = check_episode(episode)
    agents = [a, b, *([] if partner is None else [partner])]
    policies, rules = load_agents(agents, rules, model=model, episode=episode, **options)
    if partner is not None and rules.players == 2:
        raise TrucError("a partner needs a game of teams.")
    lineup = [policies[0], policies[1], *[policies[0 if partner is None else 2], policies[1]] * 2]
    code, work = episode_code(episode), blocks(matches, seed, rules)
    stand_ins = warn_of_stand_ins(policies, episode)
    # Against itself, an agent would play each match twice over with the same draws.
    self_play = partner is None and (a is b or (isinstance(a, str | os.PathLike) and a == b))
    names = distinct([agent_name(agent) for agent in agents])
    if out is not None and record is not None:
        raise TrucError(f"out keeps the hands in {Path(out, HANDS)}, so it takes no record.")
    folder = None if out is None else user_path(out)
    slow = folder is not None or any(isinstance(each, Speaker) for each in policies)
    record = record if folder is None else folder / HANDS
    judged = _judged_side(policies, episode) if low_variance else 0
    report = progress or (lambda done: None)

    def play(block: Block) -> tuple[Sitting, Recorder]:
        notes = None if folder is None else Answers(folder, block.index)
        sitting = Sitting(rules, code, lineup[: rules.players], block, not self_play, notes)
        recorder = Recorder()
        if not slow:
            sitting.play(sitting.tables.all, *([recorder] if low_variance or record else []))
            return sitting, recorder

        def played(tables: float) -> None:
            if notes is None or notes.fresh:  # going over old answers tells nothing of the pace
                report(min((2 * block.first_pair + tables) / matches, 1))

        for wave in play_in_waves(sitting, recorder, played):
            _write(record, episode, sitting, wave)
        return sitting, recorder

    wins, points, steady, judge = Ratio(), Ratio(), Skewed(), None
    with ExitStack() as stack:
        if folder is not None:
            stack.enter_context(duel_folder(folder, names, policies, rules, episode, int(seed)))
        if record is not None:
            append_json(record, [])
        if low_variance:
            judges = judging(policies[1 - judged], rules, episode, seed, _SAMPLES)
            judge = stack.enter_context(judges)
        replies = stack.enter_context(counting(names, policies))
        for sitting, recorder in parallel_map(play, work, 1 if slow else threads_for(*policies)):
            block, results = sitting.block, sitting.results()
            if not slow:
                _write(record, episode, sitting, recorder)
            twos = np.full(block.pairs, 2)
            wins.add(results.wins, twos, results.cohorts)
            points.add(results.points, results.hands, results.cohorts)
            if judge is not None:
                rows, hands = recorder.hands()
                lucky = (1 - 2 * judged) * luck(judge, hands, (rows & 1) ^ judged)
                paid = results.wins if episode == "match" else results.points
                steady.add(paid - np.bincount(rows // 2, lucky), twos, results.cohorts)
            report(min(wins.y / matches, 1))
    top = most_points(rules)
    figures = {
        "match": (wins.value, wins.interval()),
        "hand": (points.value, points.interval(-top, top)),
    }
    removed = None
    if judge is not None:
        low, high = (0, 1) if episode == "match" else (-top, top)
        unseen = judge.stakes[LEADS, 0, 0]
        figures[episode] = min(max(steady.value, low), high), steady.around(unseen, low, high)
        removed = "exact values" if isinstance(judge, ExactJudge) else "rollouts"
    counts = int(wins.y), int(points.y)
    return Duel(*figures["match"], *figures["hand"], *counts, rules, removed, replies, stand_ins)


def _judged_side(agents: Sequence[Any], episode: str) -> int:
    """The side whose moves are valued. The other is the judge, whose probabilities are used: it
    is b, unless only a has them, or only a gives exact values."""
    if not is_player(agents[1]):
        return int(is_exact(agents[0], episode) and not is_exact(agents[1], episode))
    if is_player(agents[0]) or len(agents) > 2:
        raise TrucError(
            "to take out the luck, one side must be a single agent with no memory, "
            "whose probabilities can be asked for."
        )
    return 1


def _write(path: PathLike | None, episode: str, sitting: Sitting, recorder: Recorder) -> None:
    if path is None:
        return
    (rows, tables), said = recorder.hands(), sitting.lineup.said
    lines = (
        with_replies(
            Hand(sitting.tables.rules, table, episode=episode).record()
            | sitting.origin(row)
            | {"side_of_a": row & 1},
            said.get((row, int(table["hands_played"])), {}),
        )
        for row, table in zip(rows.tolist(), tables, strict=True)
    )
    append_json(path, lines)
