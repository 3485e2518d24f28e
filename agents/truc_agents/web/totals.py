"""What some judged hands add up to, and how far off an estimate of that may be."""

import copy
import math
from typing import Any

import numpy as np

from truc_agents.analysis.aivat import deal_luck
from truc_agents.analysis.judges import REPLICATES, Judge
from truc_agents.analysis.payoffs import match_payoffs
from truc_agents.analysis.values import interval_of
from truc_env.engine.state import Array

# Each rough judge has under one part in REPLICATES of the real one's samples.
_ROUGH_HANDS, _ROUGH_SAMPLES = 6000, 32

Figure = dict[str, float | None]


def figure(value: float, replicates: Array, unsure: float = 0) -> Figure:
    """`margin` is half of a 95% interval, or None for an exact value. `unsure` is the margin of
    an error that all the replicates share."""
    low, high = interval_of(replicates) if np.ptp(replicates) > 1e-12 else (0.0, 0.0)
    return {"value": float(value), "margin": math.hypot((high - low) / 2, unsure) or None}


def totals(judge: Judge, hands: Array, sides: Array) -> dict[str, Any]:
    """`result` is `luck` plus `play`, over all the hands. The rest are by hand: the side's standing
    `before` and `after` it, and what its first `stake` is worth."""

    def parts(judge: Judge, **sampling: int) -> Array:
        before, after = judge.standing(hands, sides), judge.paid(hands, sides)
        result, luck = (after - before).sum(), deal_luck(judge, hands, sides, **sampling).sum()
        stakes = judge.stakes[judge.starts(hands, sides)]
        return np.array([result, luck, result - luck, *np.ravel([before, after, stakes], "F")])

    rough = [
        parts(_rough(judge, seed), samples=_ROUGH_SAMPLES, seed=seed) for seed in range(REPLICATES)
    ]
    result, luck, play, *rest = map(figure, parts(judge), np.transpose(rough))
    by_hand = {name: rest[n::3] for n, name in enumerate(("before", "after", "stake"))}
    return {"result": result, "luck": luck, "play": play, **by_hand}


def _rough(judge: Judge, seed: int) -> Judge:
    """The judge with its chance at each score estimated anew, if it is an estimate."""
    rough, rng = copy.copy(judge), np.random.default_rng(seed)
    if not judge.exact and judge.episode == "match":
        rough.payoffs = match_payoffs(judge.policy, judge.policy, judge.rules, _ROUGH_HANDS, rng)
    return rough
