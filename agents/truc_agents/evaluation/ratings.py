"""From a matrix of win rates to ratings, the Nash average, and cycles."""

import itertools
import math

import numpy as np
from scipy.optimize import linprog
from scipy.special import expit

from truc_env.engine.state import Array

ELO = 400 / math.log(10)


def bradley_terry(rates: Array, matches: float) -> Array:
    """Ratings on the Elo scale, with mean 0, by Newton's method. `rates[..., i, j]` is i's.

    Each pair also gets one made-up drawn match, so that winning every match is finite.
    """
    count = rates.shape[-1]
    scores = (rates * matches + 0.5) / (matches + 1)
    ratings = np.log(scores / (1 - scores)).mean(axis=-1)
    for _ in range(200):
        expected = expit(ratings[..., :, None] - ratings[..., None, :])
        gradients = expected * (1 - expected)
        curvature = gradients.sum(axis=-1)[..., None] * np.eye(count) - gradients + 1 / count
        step = np.linalg.solve(curvature, (scores - expected).sum(axis=-1)[..., None])[..., 0]
        ratings = ratings + step / np.maximum(abs(step).max(axis=-1, keepdims=True), 1)
        if abs(step).max() < 1e-9:
            break
    return ELO * (ratings - ratings.mean(axis=-1, keepdims=True))


def nash_average(rates: Array) -> tuple[Array, Array]:
    """The mixture of agents that no agent beats, and each agent's win rate against it.

    This is Nash averaging (Balduzzi et al., 2018) on win rates. Exact copies share their weight.
    """
    count = len(rates)
    # Minimise the best win rate t against the mixture p: rates @ p <= t.
    weights = linprog(
        c=[*[0] * count, 1],
        A_ub=np.hstack([rates, -np.ones((count, 1))]),
        b_ub=np.zeros(count),
        A_eq=[[*[1] * count, 0]],
        b_eq=[1],
    ).x[:count]
    copies = np.isclose(rates[:, None], rates[None]).all(axis=2)
    weights = copies @ np.maximum(weights, 0) / copies.sum(axis=1)
    return weights, rates @ weights


def cycles(beats: Array) -> list[tuple[int, int, int]]:
    """Every (a, b, c) where a beats b, b beats c and c beats a, each circle once."""
    triples = itertools.permutations(range(len(beats)), 3)
    return [
        (a, b, c)
        for a, b, c in triples
        if a < min(b, c) and beats[a, b] & beats[b, c] & beats[c, a]
    ]
