"""From a matrix of results to ratings, the Nash average, and cycles."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import orth
from scipy.optimize import linprog, minimize
from scipy.special import expit, logsumexp, softmax

from truc_agents.analysis.intervals import DRAWS
from truc_env.engine.state import Array
from truc_env.errors import seed_sequence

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
        if abs(step).max() < 1e-7:
            break
    return ELO * (ratings - ratings.mean(axis=-1, keepdims=True))


def drawn_leads(leads: Array, sizes: Array, reach: float, order: Sequence[int], seed: int) -> Array:
    """[draw, i, j]: agent i's mean payoff above even, in draws that show how far off it may be.

    This is a Bayesian bootstrap (Rubin, 1981) of the deals, which all pairs share: `leads[i, j]`
    has the sum for each bucket of `sizes` matches. Each draw adds one made-up deal, on which the
    agents finish in a random order and `reach` above or below even. That keeps the doubt that is
    due when results are few or all alike. `order` says which agent gets which random numbers.
    """
    rng = np.random.default_rng(seed_sequence(seed))
    weights, made_up = rng.exponential(size=(DRAWS, len(sizes))), 2 * rng.exponential(size=DRAWS)
    places = rng.random((DRAWS, len(leads)))[:, np.argsort(order)]
    sums = np.tensordot(weights, leads, (1, 2))
    sums += reach * made_up[:, None, None] * np.sign(places[:, :, None] - places[:, None])
    return sums / (weights @ sizes + made_up)[:, None, None]


def nash_average(payoffs: Array) -> tuple[Array, Array]:
    """The mixture of agents that no agent beats, and each agent's payoff against it.

    This is Nash averaging (Balduzzi et al., 2018): of several such mixtures it takes the one of
    maximum entropy. Exact copies share one agent's weight.
    """
    rounded = payoffs.round(12)
    _, firsts, kinds = np.unique(rounded, axis=0, return_index=True, return_inverse=True)
    leads = (rounded - rounded.T)[np.ix_(firsts, firsts)]
    mixture = _maxent_nash(leads / (abs(leads).max() or 1)).round(9)
    weights = (mixture / mixture.sum() / np.bincount(kinds.ravel()))[kinds.ravel()]
    return weights, payoffs @ weights


def _maxent_nash(leads: Array) -> Array:
    """The p of most entropy with leads @ p <= 0, for an antisymmetric matrix."""
    count = len(leads)
    # Each agent is either played in some equilibrium, or loses to some, and one equilibrium shows
    # which for them all (Tucker's theorem). So maximise t, with p - leads @ p >= t.
    rows = np.block([[leads, np.zeros((count, 1))], [leads - np.eye(count), np.ones((count, 1))]])
    last = np.eye(count + 1)[-1]
    mixture = linprog(-last, rows, np.zeros(2 * count), [1 - last], [1]).x[:-1]
    played = mixture > -leads @ mixture
    # Those that are played all break even against p. That often leaves no choice.
    even = orth(leads[np.ix_(played, played)], rcond=1e-9).T
    if len(even) + 1 >= played.sum():
        return mixture.clip(min=0)
    # By duality p is a softmax of the constraints, each with a price.
    limits = np.vstack([even, leads[np.ix_(~played, played)], np.zeros(played.sum())])
    limits /= np.maximum(abs(limits).max(axis=1, keepdims=True), 1e-12)
    prices = minimize(
        lambda x: (logsumexp(-x @ limits), -limits @ softmax(-x @ limits)),
        np.zeros(len(limits)),
        jac=True,
        bounds=[(None if n < len(even) else 0, None) for n in range(len(limits))],
        options={"ftol": 0, "gtol": 1e-11},
    ).x
    mixture[played], mixture[~played] = softmax(-prices @ limits), 0
    return mixture


def cycles(beats: Array) -> list[tuple[int, int, int]]:
    """Every (a, b, c) where a beats b, b beats c and c beats a, each circle once."""
    triples = itertools.permutations(range(len(beats)), 3)
    return [
        (a, b, c)
        for a, b, c in triples
        if a < min(b, c) and beats[a, b] & beats[b, c] & beats[c, a]
    ]
