"""Discounted CFR (Brown and Sandholm, 2019) for one hand.

Plain CFR leaves noise wherever the equilibrium hardly goes. So at first each seat meets one that
trembles (Farina, Kroer and Sandholm, 2017), and learns what to do everywhere. That strategy then
anchors the rest of the iterations, which move a decision only as far as it is reached.
"""

from typing import ClassVar

import numpy as np

from truc_agents.solver.strategies import pack, unpack
from truc_agents.solver.walk import REGRET, RESPOND, Job, Walker
from truc_env.engine.state import Array

METHOD = 2  # solutions in the cache, and iterations that were saved, must be of this one
SLIP = np.float32(0.003)  # the chance of each slot for a seat that trembles
_TREMBLING = 60  # iterations
_ALPHA = 1.5  # beta is 0: negative regrets are halved
_ANCHOR_REGRET = 0.5  # in first stakes, times the counterfactual reach under uniform play
_ANCHOR_WEIGHT = 1e4  # in the average strategy, where the nth later iteration weighs n²


class Cfr:
    """Payoffs are always the leader's, by the leader's outcome."""

    STATE: ClassVar[tuple[str, ...]] = ("regrets", "sums", "iterations")

    def __init__(self, walker: Walker) -> None:
        self.walker = walker
        self.regrets, self.sums = np.zeros((2, walker.tree.slots), np.float32)
        self.iterations = 0

    def iterate(self, payoffs: Array) -> None:
        """Run a batch of iterations. Batches grow, since measuring after each one costs time."""
        centred = (payoffs - payoffs[len(payoffs) // 2]).astype(np.float32)  # for precision
        for _ in range(10 + self.iterations // 8):
            discount = np.float32(1 - 1 / (self.iterations**_ALPHA + 1))
            self.iterations += 1
            since = self.iterations - _TREMBLING
            weight = np.float32(since**2 if since > 0 else self.iterations**3)
            tremble = SLIP * np.float32(since <= 0)
            for seat, sign in enumerate((1, -1)):
                how = discount, weight, tremble
                self.walker.walk(Job(REGRET, seat, sign * centred, self.regrets, self.sums, *how))
            if since == 0:
                self._anchor(centred)

    def _anchor(self, payoffs: Array) -> None:
        """Begin the average again from the strategy so far, and lean the regrets toward it."""
        np.multiply(unpack(self.walker.tree, self.shares(np.uint16)), 1 / 65535, out=self.sums)
        at_random, lean = np.zeros((2, len(self.sums)), np.float32)
        same = np.full_like(payoffs, _ANCHOR_REGRET * abs(payoffs[len(payoffs) // 2 + 1]))
        for seat in (0, 1):  # with one payoff, a slot's value is that times its chance
            self.walker.walk(Job(RESPOND, seat, same, at_random, lean))
        lean *= self.sums
        self.regrets += lean
        self.sums *= _ANCHOR_WEIGHT

    def shares(self, dtype: type) -> Array:
        """The average strategy, packed in whole numbers of this type."""
        return pack(self.walker.tree, self.sums, dtype, self.regrets, 1e-30)
