"""The exact best response to any policy."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from truc_agents.solver.backward import Hands, hands_of
from truc_agents.solver.folder import Folder, open_folder, read_arrays, write_arrays
from truc_agents.solver.leak_attribution import GAINS, Leak, attribute, leaks, worse
from truc_agents.solver.scores import (
    DEALS,
    LEADS,
    chances_within,
    most_scoring_hands,
    outcome_points,
    visits_from,
)
from truc_agents.solver.size import require_few_views, require_solvable, responding
from truc_agents.solver.stored import RESPONSE, Score, Solved
from truc_agents.solver.strategies import pack, strategy_of, unpack
from truc_agents.solver.teams import tree as teams
from truc_agents.solver.teams.response import answer_policy, pair_gains
from truc_agents.solver.tree import Forest
from truc_agents.solver.walk import respond
from truc_agents.work.results import Result
from truc_env.agents.policy import Policy
from truc_env.engine.state import Array
from truc_env.rules import Rules
from truc_env.system.machine import core_count, parallel_map

_SAME = 2e-5  # chances that differ by no more than rounding

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exploit(Result):
    """What `exploit` gives. Each of its `leaks` has a `description` and a `gain`.
    An exact result for teams also has `one_seat` and `open_hands`, and a lower bound a `curve`.

    `leading` and `dealing` are what a best response gets in each seat of the first hand.

    They are points for a hand and chances of winning for a match. `exploitability` is their
    mean, less one half for a match. One that is not `exact` is a lower bound: a trained
    exploiter's, with a 95% `interval`, or a response's in matches that `max_hands` cuts short.
    """

    exploitability: float
    exact: bool
    leading: float | None = None
    dealing: float | None = None
    leaks: list[Leak] = field(default_factory=list)
    interval: tuple[float, float] | None = None
    folder: Path | None = None
    stand_ins: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class PairExploit(Exploit):
    """`exploitability` is what a pair wins that agrees on anything beforehand, and never sees each
    other's cards. `one_seat` is what the better single seat wins beside the agent's own partner,
    and `open_hands` what a pair wins that sees both its hands. Each is the mean of both sides."""

    one_seat: float
    open_hands: float


def best_response(
    policy: Policy,
    rules: Rules,
    episode: str,
    start: Score,
    out: Path | None,
    progress: Callable[[float, str], None],
) -> Exploit:
    """The best response from the score `start` on, saved in the folder `out` if one is given.

    The tree leaves out idle folds, which answer no raise, unless the agent makes them or they pay.
    """
    work = responding(policy)
    require_solvable(rules, work, episode, start)
    require_few_views(policy, rules, episode, start)
    settings, answering = {"kind": RESPONSE, "episode": episode}, {"agent": policy, "score": start}
    with nullcontext() if out is None else open_folder(out, rules, settings, **answering) as folder:
        begun = {} if folder is None else folder.manifest.get("attempt", {})
        idle_folds = begun.get("idle_folds", work.idle_folds)
        try:
            result = (
                _exploit_teams(policy, rules, start, folder, progress)
                if rules.players > 2
                else _exploit(policy, Forest(rules, idle_folds), episode, start, folder, progress)
            )
        except _FoldingPays:
            require_solvable(rules, work._replace(idle_folds=True), episode, start)
            result = _exploit(policy, Forest(rules, True), episode, start, folder, progress)
        if folder is not None:
            folder.commit(finished=True)
    return result


def _exploit_teams(
    policy: Policy,
    rules: Rules,
    start: Score,
    folder: Folder | None,
    progress: Callable[[float, str], None],
) -> Exploit:
    leading, dealing = answer_policy(policy, rules, start, folder, progress)
    return PairExploit(
        (leading.pair + dealing.pair) / 2,
        True,
        leading.pair,
        dealing.pair,
        sorted(leading.leaks + dealing.leaks, key=lambda leak: -leak.gain),
        folder=folder.path if folder else None,
        one_seat=(leading.one_seat + dealing.one_seat) / 2,
        open_hands=(leading.open_hands + dealing.open_hands) / 2,
    )


class _FoldingPays(Exception):
    """An agent plays so much worse at some score that it pays to give it points."""


def _exploit(
    policy: Policy,
    forest: Forest,
    episode: str,
    start: Score,
    folder: Folder | None,
    progress: Callable[[float, str], None],
) -> Exploit:
    rules = forest.rules
    with hands_of(forest, episode) as hands:
        best, earned, attribution = _respond(policy, hands, start, folder, progress, cut=0.0)
        unlimited = hands.gap(best, start)
        limited = abs(hands.gap(earned, start) - unlimited) > _SAME
        if limited and rules.has_draws:  # it saw no harm in a drawn hand, and ran out of hands
            cut = 1 / min(rules.max_hands, Rules.max_hands)
            earned = _respond(policy, hands, start, folder, progress, cut)[1]
    gain = hands.gap(earned, start)
    short = hands.whole_match and rules.max_hands < most_scoring_hands(rules)
    exact = abs(gain - unlimited) <= _SAME and not short
    if not exact:
        log.warning(
            "max_hands=%s cuts matches short, and a response cannot count the hands. "
            "The figure is what this one wins, so it is a lower bound.",
            rules.max_hands,
        )
    sums, worst = attribution.total(start)
    # The parts add up to the whole only if the agent's own matches come to an end.
    explained = exact and math.isclose(sums[..., GAINS].sum(), gain, rel_tol=0.01, abs_tol=_SAME)
    found = leaks(rules, sums, worst, hands.whole_match) if explained else []
    seats = float(earned[LEADS, *start]), float(earned[DEALS, *start[::-1]])
    return Exploit(gain, exact, *seats, found, folder=folder.path if folder else None)


def _respond(
    policy: Policy,
    hands: Hands,
    start: Score,
    folder: Folder | None,
    progress: Callable[[float, str], None],
    cut: float,
) -> tuple[Array, Array, "_Attribution"]:
    """Answer the policy at each score, from the end of the match backward.

    Gives the response's values if there were no limit on the hands, its values within
    `max_hands`, and where it gains. `cut` is as in `Hands.payoffs`.
    """
    attempt = {"idle_folds": hands.forest.idle_folds, "cut": cut}
    if folder is not None and folder.manifest.get("attempt") != attempt:
        folder.clear()
        folder.commit(attempt=attempt)
    rules, best, groups, attribution = (
        hands.rules,
        hands.table(),
        hands.groups(start),
        _Attribution(hands),
    )
    may_run_out = rules.has_draws or rules.max_hands < most_scoring_hands(rules)
    may_run_out &= hands.whole_match
    odds = np.zeros((*best.shape, len(outcome_points(rules))))
    for number, group in enumerate(groups):
        progress(number / len(groups), "score {}-{}".format(*group[0]))
        if folder is not None and attribution.restore(folder, group, best, odds):
            continue
        strategies = {s: strategy_of(policy, rules, hands.forest[s], s) for s in group}
        for score, values in hands.respond(strategies, best, cut).items():
            tree, payoffs = hands.forest[score], hands.payoffs(best, score, cut)
            if not hands.forest.idle_folds and any(_folding_pays(rules, own) for own in payoffs):
                raise _FoldingPays
            attribution.add(score, strategies[score], values)
            if folder is not None or may_run_out:
                shares = pack(tree, np.zeros_like(values), np.uint8, values, 1.0)
            if folder is not None:
                folder.add(score, tree.branches(), shares)
            if may_run_out:
                leading, dealing = _odds_against(hands, score, shares, strategies[score], values)
                odds[LEADS, *score], odds[DEALS, *score[::-1]] = leading, dealing[::-1]
        if folder is not None:
            attribution.save(folder, group, best, odds)
        if isinstance(policy, Solved):
            policy.free_strategies()
    return best, chances_within(rules, odds) if may_run_out else best, attribution


def _folding_pays(rules: Rules, payoffs: Array) -> bool:
    """Whether losing some stake is better than winning it, or than a draw. If not, an idle fold
    is never better than playing on and folding if raised."""
    nothing = len(rules.stakes)
    playing_on = np.minimum(payoffs[nothing + 1 :], payoffs[nothing] if rules.has_draws else np.inf)
    return bool((payoffs[nothing - 1 :: -1] > playing_on + _SAME / 20).any())


def _attribute_both(
    hands: Hands, score: Score, strategy: Array, values: Array
) -> tuple[Array, Array, Array]:
    """What `attribute` gives, added up over both seats."""
    tree = hands.forest[score]
    first, second = parallel_map(
        lambda seat: attribute(hands.rules, tree, score, strategy, values, seat),
        (0, 1),
        core_count(),
    )
    return first[0] + second[0], first[1] + second[1], worse(first[2], second[2])


def _odds_against(
    hands: Hands, score: Score, response: Array, strategy: Array, values: Array
) -> Iterator[Array]:
    """The odds of the leader's outcomes, with the packed response in each seat in turn."""
    tree = hands.forest[score]
    choices = tree.nodes[tree.nodes["width"] > 1]
    seats = np.repeat(choices["seat"], choices["width"].astype(np.int64) * choices["states"])
    for seat in (0, 1):
        both = unpack(tree, response)
        np.copyto(both, strategy, where=seats != seat)
        odds = _attribute_both(hands, score, both, values)[1]
        yield odds / odds.sum()


def exploitability_function(rules: Rules) -> Callable[[Policy, Array], float]:
    """A function that gives a policy's exploitability in a match's first hand.

    It builds the tree once, for a run that measures many networks. Its arguments are the policy,
    and the leader's payoff for each outcome. The dealer gets their opposite.
    """
    if rules.players > 2:
        tree = teams.grow(rules)

        def of_pair(policy: Policy, payoffs: Array) -> float:
            strategy = teams.strategy_of(policy, rules, tree)
            return sum(pair_gains(tree.paying(outcome_points(rules), payoffs), strategy)) / 2

        return of_pair
    forest = Forest(rules, idle_folds=False)

    def of_seat(policy: Policy, payoffs: Array) -> float:
        strategy = strategy_of(policy, rules, forest[0, 0], (0, 0))
        with hands_of(forest, "hand") as hands:
            both = payoffs, -payoffs[::-1]
            return sum(respond(hands.walker((0, 0)), strategy, both, np.zeros_like(strategy))) / 2

    return of_seat


def _attribution_path(folder: Folder, group: list[Score]) -> Path:
    return folder.path / "tally-{}-{}.npz".format(*group[0])


def _places(group: list[Score]) -> tuple[Array, ...]:
    """The indices of a group's hands in a table by role and score."""
    return tuple(np.transpose([at for a, b in group for at in ((LEADS, a, b), (DEALS, b, a))]))


class _Attribution:
    """Where the response gains at each score. `total` weights the scores by how often the agent's
    own matches get there."""

    def __init__(self, hands: Hands) -> None:
        self._hands = hands
        self._sums: dict[Score, Array] = {}
        self._worst: dict[Score, Array] = {}
        self._odds = np.zeros((*hands.table().shape, 2 * len(hands.rules.stakes) + 1))

    def add(self, score: Score, strategy: Array, values: Array) -> None:
        found = _attribute_both(self._hands, score, strategy, values)
        sums, self._odds[LEADS, *score], self._worst[score] = found
        self._sums[score] = sums.astype(np.float32) / 2
        self._odds[DEALS, *score[::-1]] = self._odds[LEADS, *score][::-1]

    def save(self, folder: Folder, group: list[Score], *tables: Array) -> None:
        """Store a group's sums, and its entries in some other tables by role and score."""
        arrays = {"sums": np.stack([self._sums[score] for score in group])}
        arrays["worst"] = np.stack([self._worst[score] for score in group])
        for number, table in enumerate((self._odds, *tables)):
            arrays[str(number)] = table[_places(group)]
        write_arrays(_attribution_path(folder, group), arrays, compressed=True)
        folder.commit_if_due()

    def restore(self, folder: Folder, group: list[Score], *tables: Array) -> bool:
        """Read back what `save` stored, if the group's response is stored too."""
        tables = (self._odds, *tables)
        names = dict.fromkeys(["sums", "worst", *map(str, range(len(tables)))])
        stored = folder.entries().keys() >= set(group)
        if not stored or (arrays := read_arrays(_attribution_path(folder, group), names)) is None:
            return False
        self._sums |= zip(group, arrays["sums"], strict=True)
        self._worst |= zip(group, arrays["worst"], strict=True)
        for number, table in enumerate(tables):
            table[_places(group)] = arrays[str(number)]
        return True

    def total(self, start: Score) -> tuple[Array, Array]:
        if not self._hands.whole_match:
            return self._sums[start], self._worst[start]
        opening = np.zeros(self._odds.shape[:3])
        opening[LEADS, *start] = opening[DEALS, *start[::-1]] = 1
        visits = visits_from(self._hands.rules, self._odds, opening)[LEADS]
        total, worst = np.zeros(1), np.zeros_like(self._worst[start])
        for score, sums in self._sums.items():
            total, worst = (
                total + visits[score] * sums,
                worse(worst, self._worst[score], visits[score]),
            )
        return total, worst
