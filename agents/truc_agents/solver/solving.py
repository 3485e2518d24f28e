"""Solving a hand, or a whole match score by score."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.solver.backward import Hands, hands_of
from truc_agents.solver.cfr import METHOD, Cfr
from truc_agents.solver.folder import (
    UNFINISHED,
    Folder,
    open_folder,
    restore_iterations,
    save_iterations,
)
from truc_agents.solver.scores import DEALS, LEADS, ample_hands, shipped_chances, worth_between
from truc_agents.solver.size import SOLVING, require_solvable
from truc_agents.solver.stored import SOLUTION, Score, tree_id
from truc_agents.solver.strategies import spread, unpack
from truc_agents.solver.teams.cfr import TeamCfr
from truc_agents.solver.teams.response import pair_gains
from truc_agents.solver.teams.tree import grow, pack, rounded
from truc_agents.solver.tree import Forest
from truc_agents.work.folders import tidy
from truc_agents.work.results import Result
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_number
from truc_env.rules import Rules, RulesLike
from truc_env.system.files import PathLike, user_path
from truc_env.tables.tables import check_episode, check_score

TOLERANCE = {"hand": 0.001, "match": 0.0025}
TEAM_TOLERANCE = 0.015
MIN_TOLERANCE = 1e-5
MAX_ITERATIONS = 20_000  # at one score; single precision has little more to give
TEAM_ITERATIONS = 2_000
_TEAM_ROUNDING = 2e-5  # of the highest stake: more than storing a strategy changes its figure
SAVE_SECONDS, _SAVED_SLOTS = 20.0, 20_000_000  # a larger tree is saved less often
_COARSE_SLOTS, _COARSE_ITERATIONS = 1_000_000, 400


@dataclass(frozen=True)
class Solution(Result):
    """What `solve` gives. Its `folder` is an agent.

    `value` is the leader's: points for a hand, and the chance of winning for a match.

    `exploitability` is measured by best response on the strategy as it is stored, and also
    bounds the error of `value`. `values[leader's score][dealer's score]` is for a whole match only.
    """

    value: float
    exploitability: float
    information_sets: int  # of one hand
    values: list[list[float]] | None
    folder: Path
    tolerance: float


def solve(
    rules: RulesLike = "catalan",
    episode: str = "match",
    *,
    out: PathLike | None = None,
    tolerance: float | None = None,
    progress: Callable[[float, str], None] | None = None,
    score: Sequence[int] | None = None,
    **options: Any,
) -> Solution:
    """Solve a game into the folder `out`, or go on with one begun.

    With a `score` (the leader's, the dealer's) it solves only what the hand at that score needs.
    """
    rules = Rules.load(rules, **options)
    episode = check_episode(episode)
    tolerance = default_tolerance(rules, episode) if tolerance is None else tolerance
    tolerance = check_number("tolerance", tolerance, MIN_TOLERANCE, rules.stakes[-1])
    start = None if score is None else check_score(rules, score)
    if start is not None and episode == "hand":
        raise TrucError("a single hand is played for points at any score, so it takes no score.")
    check_solvable(rules, episode, start)
    name = "-".join(map(str, (rules.slug, episode, *(start or ()))))
    path = Path("solutions", name) if out is None else user_path(out)
    with open_folder(path, rules, settings_of(episode, tolerance, start)) as folder:
        return solve_into(folder, progress or (lambda done, text: None))


def default_tolerance(rules: Rules, episode: str) -> float:
    return TOLERANCE[episode] if rules.players == 2 else TEAM_TOLERANCE


def check_solvable(rules: Rules, episode: str, start: Score | None) -> None:
    require_solvable(rules, SOLVING, episode, start or (0, 0))
    if episode == "match" and rules.max_hands < ample_hands(rules):
        raise TrucError(
            f"max_hands={rules.max_hands} can cut a match short, and a strategy cannot count the "
            f"hands. Solve it with max_hands={ample_hands(rules)} or more."
        )


def settings_of(episode: str, tolerance: float, start: Score | None) -> dict[str, Any]:
    score = None if start is None else list(start)
    return {"kind": SOLUTION, "episode": episode, "tolerance": tolerance, "score": score}


def solve_into(folder: Folder, progress: Callable[[float, str], None]) -> Solution:
    """Solve the scores that an open folder still lacks."""
    if folder.rules.players > 2:
        return _solve_teams(folder, progress)
    tolerance, score = folder.manifest["tolerance"], folder.manifest.get("score")
    start = None if score is None else (score[0], score[1])
    whole, merged = (Forest(folder.rules, False, merged) for merged in (False, True))
    with hands_of(merged, folder.manifest["episode"]) as hands:
        best = _solve_all(hands, whole, folder, start, tolerance, progress)
        values, first = worth_between(best, hands.even)[LEADS], start or (0, 0)
        solution = Solution(
            float(values[first]),
            hands.gap(best, first),
            whole[first].information_sets(),
            values.tolist() if hands.whole_match and start is None else None,
            folder.path,
            tolerance,
        )
    folder.commit(finished=True, value=solution.value, exploitability=solution.exploitability)
    return solution


def _solve_teams(folder: Folder, progress: Callable[[float, str], None]) -> Solution:
    rules, tolerance, score = folder.rules, folder.manifest["tolerance"], (0, 0)
    tree, partway = grow(rules), folder.path / UNFINISHED
    if score not in folder.entries():
        solver, saved = TeamCfr(tree), time.monotonic()
        restore_iterations(partway, {score: solver}, solver.losses)
        allowed = tolerance - _TEAM_ROUNDING * rules.stakes[-1]
        while (gap := solver.losses.mean()) > allowed and solver.iterations < TEAM_ITERATIONS:
            progress(min(tolerance / gap, 1) ** 2, f"exploitability {gap:.4f}")
            solver.iterate()
            if time.monotonic() - saved >= SAVE_SECONDS:
                save_iterations(partway, {score: solver}, solver.losses)
                saved = time.monotonic()
        strategy = rounded(solver.best, np.uint16)
        figures = {"best_responses": pair_gains(tree, strategy), "iterations": solver.iterations}
        branches, shares = pack(rules, tree, score, strategy, np.uint16)
        folder.add(score, branches, shares, **figures, method=METHOD)
    leading, dealing = folder.entries()[score]["best_responses"]
    value, gap = (leading - dealing) / 2, (leading + dealing) / 2
    folder.commit(finished=True, value=value, exploitability=gap)
    tidy(partway)
    return Solution(value, gap, tree.information_sets(), None, folder.path, tolerance)


def _solve_all(
    hands: Hands,
    whole: Forest,
    folder: Folder,
    start: Score | None,
    tolerance: float,
    progress: Callable[[float, str], None],
) -> Array:
    """Solve the scores from last to first. Gives a best response's values against the result."""
    rules, best, done = hands.rules, hands.table(), folder.entries()
    scores = [(a, b) for a in range(rules.target) for b in range(rules.target)]
    known = None if start is None else shipped_chances(rules)
    if not hands.whole_match:  # one hand for each tree, so that the solution can play a match
        scores = list({tree_id(rules, score): score for score in reversed(scores)}.values())
    elif start is not None and known is not None:
        scores, best = [start], known
    elif start is not None:
        scores = [score for group in hands.groups(start) for score in group]
    for score, entry in done.items():
        best[LEADS, *score], best[DEALS, *score[::-1]] = entry["best_responses"]
    most_hands = 2 * rules.target - 1 if hands.whole_match else 1
    for group in hands.ordered(set(scores)):
        if group[0] in done:
            continue
        # Errors add up from hand to hand, so each score may use its share of what is allowed.
        hands_left = most_hands - sum(group[0]) if hands.whole_match and known is None else 1
        allowed = tolerance * (hands_left / most_hands)

        def report(gap: float, score: Score = group[0], allowed: float = allowed) -> None:
            near, finished = (
                min(allowed / max(gap, 1e-12), 1) ** 0.5,
                len(folder.manifest["strategies"]),
            )
            if hands.whole_match and len(scores) > 1:
                near = finished / len(scores)
            elif finished < len(scores) - 1:  # the hands on the brink are small, and come first
                near = 0
            progress(near, f"score {score[0]}-{score[1]}, exploitability {gap:.5f}")

        partway = folder.path / UNFINISHED
        shares, iterations = _solve_group(hands, group, best, allowed, partway, report)
        for score in group:
            responses = [float(best[LEADS, *score]), float(best[DEALS, *score[::-1]])]
            stored = spread(hands.forest[score], shares.pop(score), whole[score])
            figures = {"best_responses": responses, "iterations": iterations, "method": METHOD}
            folder.add(score, whole[score].branches(), stored, **figures)
        folder.commit_if_due()
        tidy(partway)
    return best


def _solve_group(
    hands: Hands,
    group: list[Score],
    best: Array,
    allowed: float,
    partway: Path,
    report: Callable[[float], None],
) -> tuple[dict[Score, Array], int]:
    """Each score's packed strategy, and the iterations that they took."""
    solvers = {score: Cfr(hands.walker(score)) for score in group}
    first = solvers[group[0]]
    slots = first.walker.tree.slots
    restore_iterations(partway, solvers, best)
    saved = time.monotonic()
    while True:
        worth = worth_between(best, hands.even)
        for score, solver in solvers.items():
            solver.iterate(hands.payoffs(worth, score)[LEADS])
        # One byte a probability halves a large solution, but cannot hold a very fine one.
        coarse = slots > _COARSE_SLOTS and first.iterations < _COARSE_ITERATIONS
        shares = {s: cfr.shares(np.uint8 if coarse else np.uint16) for s, cfr in solvers.items()}
        hands.respond({s: unpack(hands.forest[s], shares[s]) for s in group}, best)
        gap = max(hands.gap(best, score) for score in group)
        report(gap)
        if gap <= allowed or first.iterations >= MAX_ITERATIONS:
            return shares, first.iterations
        if time.monotonic() - saved >= SAVE_SECONDS * max(slots / _SAVED_SLOTS, 1):
            save_iterations(partway, solvers, best)
            saved = time.monotonic()
