"""An agent that leans on what it has seen of its opponent in this match."""

import copy
from typing import Any, NamedTuple

import numpy as np

from truc_agents.policies.scripted import rough_strength
from truc_env.agents.policy import Policy, ask
from truc_env.engine.state import ANSWER_ENVIT, Array
from truc_env.rules import Rules
from truc_env.rules.constants import FOLD, NONE, RAISE
from truc_env.views import Views


class Habit(NamedTuple):
    """A rate that is taken to be `usual` until it has been seen about `doubt` times."""

    usual: float
    doubt: float


HABITS = {
    "folds": Habit(0.25, 2.0),  # of our raises
    "bluffs": Habit(0.35, 1.0),  # of its raises, those of hands that it went on to lose
    "raises": Habit(0.2, 3.0),  # of its turns before anybody has raised
}
_STRENGTHS = (0.15, 0.35, 0.5, 0.65, 0.85)  # the borders of six classes of hand
# What is added to the logit of a fold and of a raise, for each unit by which a habit is above the
# usual, and then below it: [fold or raise, habit, class of hand].
# benchmarks/adaptive.py fits them.
LEANS = np.array(
    [
        [
            [6, 14, 14, 6, -8, -11],
            [10, 4, 3, -2, -13, -16],
            [9, 2, -9, -7, -14, -17],
            [11, 8, -1, 10, -14, -18],
            [7, 14, 12, 13, -6, -15],
            [10, 14, 14, 16, -6, -15],
        ],
        [
            [-1, 3, 3, 1, 2, 2],
            [-2, 4, 2, 2, 5, 6],
            [-6, -1, 0, 2, 4, 6],
            [-18, -10, -14, -6, 7, 12],
            [-3, 3, 3, 1, 3, 3],
            [-20, -9, -9, -9, 6, 18],
        ],
    ],
    float,
)
_LEANING = [FOLD, RAISE]


class Adaptive:
    """It moves the logits of a policy that is near equilibrium. A move that is nearly as good as
    the best has nearly as high a logit, so such moves change first, and a wrong guess costs little.
    """

    thread_safe = per_table = True

    def __init__(self, base: Policy, rules: Rules, leans: Array = LEANS) -> None:
        self._base, self.rules, self._leans = base, rules, leans
        self._seen = np.zeros((0, len(HABITS), 2))  # by table and habit: times, and chances

    def __deepcopy__(self, memo: dict[int, Any]) -> "Adaptive":
        copied = copy.copy(self)
        copied._seen = self._seen.copy()
        return copied

    def decide(self, views: Views, tables: Array, seat: int) -> Array:
        table = ask(self._base, views).astype(float)
        table[:, _LEANING] *= np.exp(self.evidence(views, tables) @ self._leans.reshape(2, -1).T)
        return table / table.sum(axis=1, keepdims=True)

    def evidence(self, views: Views, tables: Array) -> Array:
        """[view, habit and class]: how far each habit is from the usual, in the hand's class."""
        times, chances = self._counts(tables)[tables].transpose(2, 0, 1)
        usual, doubt = np.array(list(HABITS.values())).T
        above = (times - usual * chances) / (chances + doubt)
        gaps = np.hstack([above, -above]).clip(min=0) * (views.asked < ANSWER_ENVIT)[:, None]
        classes = np.eye(len(_STRENGTHS) + 1)[np.searchsorted(_STRENGTHS, rough_strength(views))]
        return (gaps[:, :, None] * classes[:, None]).reshape(len(views), -1)

    def hand_ended(self, views: Views, tables: Array, seat: int, points: Array) -> None:
        movers, actions = views.moves.transpose(2, 0, 1)
        theirs = (movers != NONE) & (movers % 2 == 1)
        our_raise = ~theirs[:, :-1] & (actions[:, :-1] == RAISE)
        raises = (theirs & (actions == RAISE)).sum(axis=1)
        unraised = theirs & ((actions == RAISE).cumsum(axis=1) == (actions == RAISE))
        seen = [
            ((our_raise & (actions[:, 1:] == FOLD)).sum(axis=1), our_raise.sum(axis=1)),
            (raises * (points > 0), raises),
            ((unraised & (actions == RAISE)).sum(axis=1), unraised.sum(axis=1)),
        ]
        self._counts(tables)[tables] += np.transpose(seen, (2, 0, 1))

    def match_ended(self, views: Views, tables: Array, seat: int, results: Array) -> None:
        self._counts(tables)[tables] = 0

    def _counts(self, tables: Array) -> Array:
        if (more := tables.max() + 1 - len(self._seen)) > 0:
            self._seen = np.pad(self._seen, [(0, more), (0, 0), (0, 0)])
        return self._seen
