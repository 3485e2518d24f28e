"""The exact best response to any policy."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from truc_agents.machine import core_count, parallel_map
from truc_agents.solver.backward import Hands, hands_of
from truc_agents.solver.cfr import pack, respond
from truc_agents.solver.folder import open_folder
from truc_agents.solver.leaks import Leak, leaks
from truc_agents.solver.query import strategy_of
from truc_agents.solver.scores import DEALS, LEADS, visits_from
from truc_agents.solver.size import require_solvable
from truc_agents.solver.stored import Score
from truc_agents.solver.tally import tally
from truc_agents.solver.tree import Forest
from truc_agents.storage import is_empty
from truc_env.engine.state import Array
from truc_env.errors import TrucError
from truc_env.policy import Policy
from truc_env.rules import Rules


@dataclass(frozen=True)
class Exploit:
    """`leading` and `dealing` are what a best response gets in each seat of the first hand.

    They are points for a hand and chances of winning for a match. `exploitability` is their
    mean, less one half for a match. One that is not `exact` is a lower bound with a 95% `interval`.
    """

    exploitability: float
    exact: bool
    leading: float | None = None
    dealing: float | None = None
    leaks: list[Leak] = field(default_factory=list)
    interval: tuple[float, float] | None = None
    folder: Path | None = None


def best_response(
    policy: Policy,
    rules: Rules,
    episode: str,
    start: Score,
    out: Path | None,
    progress: Callable[[float, str], None],
) -> Exploit:
    require_solvable(rules)
    if out is not None and not is_empty(out):
        raise TrucError(f"{out} is not empty. Choose a new folder for the best response.")
    settings = {"kind": "best response", "episode": episode}
    with (
        nullcontext() if out is None else open_folder(out, rules, settings) as folder,
        hands_of(Forest(rules, idle_folds=True), episode) as hands,
    ):
        best, groups, ledger = hands.table(), hands.groups(start), _Ledger(hands)
        for number, group in enumerate(groups):
            progress(number / len(groups), "score {}-{}".format(*group[0]))
            strategies = {s: strategy_of(policy, rules, hands.forest[s], s) for s in group}
            for score, values in hands.respond(strategies, best).items():
                ledger.add(score, strategies[score], values)
                if folder is not None:
                    tree = hands.forest[score]
                    folder.add(
                        score, tree, pack(tree, np.zeros_like(values), np.uint8, values, 1.0)
                    )
            if hasattr(policy, "forget"):  # a solution keeps each score's strategy in memory
                policy.forget()
        if folder is not None:
            folder.commit(finished=True)
    seats = float(best[LEADS, *start]), float(best[DEALS, *start[::-1]])
    found = leaks(rules, ledger.total(start), hands.whole_match)
    return Exploit(hands.gap(best, start), True, *seats, found, folder=out)


class HandJudge:
    """The exploitability of a match's first hand, again and again on one tree."""

    def __init__(self, rules: Rules) -> None:
        self._forest = Forest(rules, idle_folds=True)
        self.slots = self._forest[0, 0].slots

    def __call__(self, policy: Policy, payoffs: Array) -> float:
        """`payoffs` are the leader's, and the dealer gets their opposite."""
        strategy = strategy_of(policy, self._forest.rules, self._forest[0, 0], (0, 0))
        with hands_of(self._forest, "hand") as hands:
            both = payoffs, -payoffs[::-1]
            return sum(respond(hands.walker((0, 0)), strategy, both, np.zeros_like(strategy))) / 2


class _Ledger:
    """Each score's tally, to be weighted by how often the agent's own matches get there."""

    def __init__(self, hands: Hands) -> None:
        self._hands = hands
        self._sums: dict[Score, Array] = {}
        self._odds = np.zeros((*hands.table().shape, 2 * len(hands.rules.stakes) + 1))

    def add(self, score: Score, strategy: Array, values: Array) -> None:
        rules, tree = self._hands.rules, self._hands.forest[score]
        sums, odds = zip(
            *parallel_map(
                lambda seat: tally(rules, tree, score, strategy, values, seat), (0, 1), core_count()
            ),
            strict=True,
        )
        self._sums[score] = (sums[0] + sums[1]).astype(np.float32) / 2
        self._odds[LEADS, *score] = odds[0] + odds[1]
        self._odds[DEALS, *score[::-1]] = self._odds[LEADS, *score][::-1]

    def total(self, start: Score) -> Array:
        if not self._hands.whole_match:
            return self._sums[start]
        opening = np.zeros(self._odds.shape[:3])
        opening[LEADS, *start] = opening[DEALS, *start[::-1]] = 1
        visits = visits_from(self._hands.rules, self._odds, opening)[LEADS]
        return sum((visits[score] * sums for score, sums in self._sums.items()), np.zeros(1))
