"""Solving a hand, or a whole match score by score."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from truc_agents.solver import unfinished
from truc_agents.solver.backward import Hands, hands_of
from truc_agents.solver.cfr import Cfr, unpack
from truc_agents.solver.folder import Folder, open_folder
from truc_agents.solver.length import ample_hands
from truc_agents.solver.scores import DEALS, LEADS
from truc_agents.solver.size import require_solvable
from truc_agents.solver.stored import SOLUTION, Score, tree_id
from truc_agents.solver.tree import Forest
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_choice, check_number
from truc_env.files import PathLike, user_path
from truc_env.rules import Rules, RulesLike

TOLERANCE = {"hand": 0.001, "match": 0.0025}
MIN_TOLERANCE = 1e-5
MAX_ITERATIONS = 20_000  # at one score; single precision has little more to give
SAVE_SECONDS = 20.0
_COARSE_SLOTS, _COARSE_ITERATIONS = 1_000_000, 400


@dataclass(frozen=True)
class Solution:
    """`value` is the leader's: points for a hand, and the chance of winning for a match.

    `exploitability` is measured by best response on the strategy as it is stored, and also
    bounds the error of `value`. `values[leader's score][dealer's score]` is for a match only.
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
    **options: Any,
) -> Solution:
    """Solve a two-player game without trumps into the folder `out`, or go on with one begun."""
    rules = Rules.load(rules, **options)
    episode = check_choice("episode", episode, TOLERANCE)
    tolerance = TOLERANCE[episode] if tolerance is None else tolerance
    tolerance = check_number("tolerance", tolerance, MIN_TOLERANCE, rules.stakes[-1])
    require_solvable(rules, idle_folds=False)
    if episode == "match" and rules.max_hands < ample_hands(rules):
        raise TrucError(
            f"max_hands={rules.max_hands} can cut a match short, and a strategy cannot count the "
            f"hands. Solve it with max_hands={ample_hands(rules)} or more."
        )
    path = Path("solutions", f"{rules.slug}-{episode}") if out is None else user_path(out)
    settings = {"kind": SOLUTION, "episode": episode, "tolerance": tolerance}
    with (
        open_folder(path, rules, settings) as folder,
        hands_of(Forest(rules, idle_folds=False), episode) as hands,
    ):
        best = _solve_all(hands, folder, tolerance, progress or (lambda done, text: None))
        values = _values(hands, best)[LEADS]
        solution = Solution(
            float(values[0, 0]),
            hands.gap(best, (0, 0)),
            hands.forest[0, 0].information_sets(),
            values.tolist() if hands.whole_match else None,
            path,
            tolerance,
        )
        folder.commit(finished=True, value=solution.value, exploitability=solution.exploitability)
    return solution


def _values(hands: Hands, best: Array) -> Array:
    """Each score's worth lies between what the two best responses get. Take the middle."""
    return hands.even + (best - best[::-1].swapaxes(1, 2)) / 2


def _solve_all(
    hands: Hands, folder: Folder, tolerance: float, progress: Callable[[float, str], None]
) -> Array:
    """Gives what a best response to the stored strategies gets, from each score on."""
    rules = hands.rules
    scores = [(a, b) for a in range(rules.target) for b in range(rules.target)]
    if not hands.whole_match:  # one hand for each tree, so that the solution can play a match
        scores = list({tree_id(rules, score): score for score in reversed(scores)}.values())
    best, done = hands.table(), folder.entries()
    for score, entry in done.items():
        best[LEADS, *score], best[DEALS, *score[::-1]] = entry["best_responses"]
    for group in hands.ordered(set(scores)):
        if group[0] in done:
            continue
        # Errors add up from hand to hand, so each score may use its share of what is allowed.
        left = 1 - sum(group[0]) / (2 * rules.target - 1) if hands.whole_match else 1
        allowed = tolerance * left

        def report(gap: float, score: Score = group[0], allowed: float = allowed) -> None:
            near = min(allowed / max(gap, 1e-12), 1) ** 0.5 if len(scores) == 1 else 0
            text = f"score {score[0]}-{score[1]}, exploitability {gap:.5f}"
            progress((len(folder.manifest["strategies"]) + near) / len(scores), text)

        _solve_group(hands, folder, group, best, allowed, report)
    return best


def _solve_group(
    hands: Hands,
    folder: Folder,
    group: list[Score],
    best: Array,
    allowed: float,
    report: Callable[[float], None],
) -> None:
    solvers = {score: Cfr(hands.walker(score)) for score in group}
    first, partway = solvers[group[0]], folder.path / unfinished.NAME
    unfinished.restore(partway, solvers, best)
    saved = time.monotonic()
    while True:
        worth = _values(hands, best)
        for score, solver in solvers.items():
            solver.iterate(hands.payoffs(worth, score)[LEADS])
        # One byte a probability halves a large solution, but cannot hold a very fine one.
        coarse = first.walker.tree.slots > _COARSE_SLOTS and first.iterations < _COARSE_ITERATIONS
        shares = {s: cfr.shares(np.uint8 if coarse else np.uint16) for s, cfr in solvers.items()}
        hands.respond({s: unpack(hands.forest[s], shares[s]) for s in group}, best)
        gap = max(hands.gap(best, score) for score in group)
        report(gap)
        if gap <= allowed or first.iterations >= MAX_ITERATIONS:
            break
        if time.monotonic() - saved >= SAVE_SECONDS:
            unfinished.save(partway, solvers, best)
            saved = time.monotonic()
    for score in group:
        responses = [float(best[LEADS, *score]), float(best[DEALS, *score[::-1]])]
        figures = {"best_responses": responses, "iterations": first.iterations}
        folder.add(score, hands.forest[score], shares[score], **figures)
    folder.commit_if_due()
    partway.unlink(missing_ok=True)
