"""What each decision of some finished hands lost, and what kind of mistake it was."""

from dataclasses import dataclass

import numpy as np

from truc_agents.analysis.judges import Judge
from truc_agents.analysis.payoffs import payoffs_at
from truc_agents.analysis.replaying import Moves, moves_in
from truc_agents.analysis.values import MoveValues, standard_error
from truc_agents.policies.scripted import WEAK
from truc_agents.policies.strength import strength
from truc_env.agents.policy import ask
from truc_env.engine.state import ANSWER_ENVIT, Array
from truc_env.rules import Rules
from truc_env.rules.actions import actions_of
from truc_env.rules.constants import ACCEPT, FOLD, RAISE

KINDS = (
    "a bad fold",
    "a bad call",
    "a bad bluff",
    "a bad raise",
    "a missed bluff",
    "a missed raise",
    "the wrong card",
    "a bad envit",
    "a missed envit",
    "a wrongly refused envit",
    "a wrongly accepted envit",
    "the wrong gesture",
)
NO_MISTAKE = -1
_USUAL = 0.1  # the equilibrium's chance of a move
_MIXED_IN = 0.001  # below this is only what the solver's first iterations left on a move
_SLIGHT = 0.01  # of the first stake
_SURE = 2.365  # standard errors: Student's t for 95%, with a rollout judge's replicates


@dataclass(frozen=True)
class Losses:
    """A row for each move. `replicates[move, r]` are estimates of how much more `better` was
    worth, and `kind` indexes KINDS. `chances[move, action]` are the judge's own."""

    moves: Moves
    replicates: Array
    better: Array
    kind: Array
    off_path: Array
    values: MoveValues
    chances: Array

    @property
    def loss(self) -> Array:
        return self.replicates.mean(axis=1)


def losses_in(judge: Judge, hands: Array) -> Losses:
    """Each move is judged on the view of its seat alone. Every loss counts, but it is no mistake
    to make the judge's likeliest move, or one that the equilibrium mixes in.

    Off the path the other seat's cards are a guess, so no move is known to be the best. There a
    move loses only what it is worth less than each of the equilibrium's usual ones.
    """
    moves = moves_in(judge.rules, hands)
    views, rows = moves.views(judge.rules), np.arange(len(moves.actions))
    values, off_path = judge.values(views)
    found = np.nan_to_num(values.replicates, nan=-np.inf)
    gains, chances = found - found[rows, :, moves.actions][..., None], ask(judge.policy, views)
    usual = chances >= np.minimum(chances.max(axis=1, keepdims=True), _USUAL)
    barred = np.tile(off_path[:, None], chances.shape[1])
    for compared in moves.actions, np.where(usual, gains[:, 0], np.inf).argmin(axis=1):
        barred[rows, compared] = False
    gains = np.where(barred[:, None], -np.inf, gains)
    # The best of some noisy values looks better than it is. So each half of the replicates
    # scores the move that the other half chose.
    first, second = np.split(gains, 2, axis=1)
    replicates = np.hstack(
        [
            scoring[rows, :, choosing.mean(axis=1).argmax(axis=1)]
            for scoring, choosing in ((first, second), (second, first))
        ]
    )
    better, kind = gains.mean(axis=1).argmax(axis=1), np.full(len(rows), NO_MISTAKE)
    least = replicates.mean(axis=1) - _SURE * standard_error(replicates)
    wrong = least > _SLIGHT * payoffs_at(judge.stakes, views)
    wrong &= chances[rows, moves.actions] < (_MIXED_IN if judge.exact else chances.max(axis=1))
    weak = strength(views[wrong]) < WEAK
    kind[wrong] = _kinds(judge.rules, moves.only(wrong), better[wrong], weak)
    return Losses(moves, replicates, better, kind, off_path, values, chances)


def kinds_in(rules: Rules) -> list[str]:
    """Those that these rules can have."""
    lacking = {"envit": not rules.envits, "gesture": not rules.signals}
    return [kind for kind in KINDS if not lacking.get(kind.split()[-1])]


def _kinds(rules: Rules, moves: Moves, better: Array, weak: Array) -> Array:
    taken, of_envit = moves.actions, moves.states["asked"] == ANSWER_ENVIT
    raised, should_raise = taken == RAISE, better == RAISE
    tests = {
        "the wrong gesture": taken >= actions_of(rules).signals.start,
        "a bad envit": taken >= actions_of(rules).envit.start,
        "a wrongly refused envit": of_envit & (taken == FOLD),
        "a bad fold": taken == FOLD,
        "a missed envit": better >= actions_of(rules).envit.start,
        "a wrongly accepted envit": of_envit,
        "a bad call": (taken == ACCEPT) & ~should_raise,
        "a bad bluff": raised & weak,
        "a bad raise": raised,
        "a missed bluff": should_raise & weak,
        "a missed raise": should_raise,
    }
    return np.select(
        list(tests.values()), list(map(KINDS.index, tests)), KINDS.index("the wrong card")
    )
