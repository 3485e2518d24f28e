"""What a hand is worth to the match.

A win at the end of a match is a noisy reward for each of its fifty decisions. So the trainer
plays single hands at every score, and pays the change in the chance of winning the match. That
chance follows by backward induction from how the hands at each score have lately ended.
"""

import numpy as np

from truc_agents.solver.scores import (
    LEADS,
    chances_after,
    chances_from,
    outcome_points,
    outcomes,
    visits_from,
)
from truc_env.engine.state import ANSWER_BRINK, ANSWER_ENVIT, ANSWER_RAISE, Array
from truc_env.rules import Rules
from truc_env.views import Views

_MEMORY = 0.99  # of the outcomes, from one update to the next
_PRIOR = 10  # hands of each sign at the first stake, so that the table starts out sane
_EVERYWHERE = 0.2  # the share of hands dealt at any score, however rarely a match gets there


class Equity:
    """The scores to deal hands at, and each outcome's reward there.

    Tables are indexed [role, ours, theirs, outcome] for the learner's side, as in `solver.scores`.
    For single hands there is one score, and the reward is the points.
    """

    def __init__(self, rules: Rules, episode: str) -> None:
        self.rules = rules
        self.points, self.outcomes = outcome_points(rules), outcomes(rules)
        self.whole_match = episode == "match"
        scores = rules.target if self.whole_match else 1
        self.counts = np.zeros((2, scores, scores, len(self.points)))
        self.refresh()

    def learn(self, counts: Array) -> None:
        self.counts = _MEMORY * self.counts + counts
        self.refresh()

    def refresh(self) -> None:
        first = self.rules.stakes[0]
        if not self.whole_match:
            self.rewards = np.broadcast_to(self.points / first, self.counts.shape)
            self.starts = np.full(self.counts.shape[:3], 0.5)
            return
        counts, index = self.counts.copy(), self.outcomes.index
        counts[..., [index[first, 0], index[0, first]]] += _PRIOR
        odds = counts / counts.sum(axis=-1, keepdims=True)
        chances = chances_from(self.rules, odds)
        after = chances_after(self.rules, chances)
        # A point's worth varies a hundredfold with the score. With it divided out, one entropy
        # weight fits every score.
        stake = self.rules.stakes[:2][-1]
        won, lost = after[..., index[stake, 0]], after[..., index[0, stake]]
        worth = np.maximum((won - lost) * first / (2 * stake), 1e-4)
        limit = 2 * self.points[-1] / first
        self.rewards = ((after - chances[..., None]) / worth[..., None]).clip(-limit, limit)
        opening = np.zeros_like(chances)
        opening[:, 0, 0] = 0.5
        weight = visits_from(self.rules, odds, opening) * worth
        self.starts = (1 - _EVERYWHERE) * weight / weight.sum() + _EVERYWHERE / weight.size

    def opening(self) -> Array:
        """The leader's rewards in the first hand, in points."""
        return self.rewards[LEADS, 0, 0] * self.rules.stakes[0]

    def at_stake(self, views: Views) -> Array:
        """Half the gap in reward between winning and losing the points that each view plays for,
        or is asked to. It is at least 1."""
        asked, stakes = views.asked, np.array(self.rules.stakes)
        points = stakes[views.level + ((asked == ANSWER_RAISE) | (asked == ANSWER_BRINK))]
        points = np.where(asked == ANSWER_ENVIT, views.envit_offer, points)
        start = (views.leader & 1, *views.score.T) if self.whole_match else (LEADS, 0, 0)
        won, lost = self.outcomes.index[points, 0], self.outcomes.index[0, points]
        return np.maximum((self.rewards[*start, won] - self.rewards[*start, lost]) / 2, 1)

    def deal(self, hands: int, rng: np.random.Generator) -> tuple[Array, ...]:
        """The learner's role, its score and the other side's, for each hand."""
        cells = rng.choice(self.starts.size, hands, p=self.starts.ravel())
        return np.unravel_index(cells, self.starts.shape)
