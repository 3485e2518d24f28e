"""Discounted CFR (Brown and Sandholm, 2019) for one hand, and its strategy as it is stored.

Plain CFR leaves noise wherever the equilibrium hardly goes. So at first each seat meets one that
trembles (Farina, Kroer and Sandholm, 2017), and learns what to do everywhere. That strategy then
anchors the rest of the iterations, which move a decision only as far as it is reached.
"""

from collections.abc import Sequence

import numpy as np

from truc_agents.solver.tree import Tree
from truc_agents.solver.walk import REGRET, RESPOND, Job, Walker
from truc_env.engine.jit import compiled, signed
from truc_env.engine.state import Array

METHOD = 2  # solutions in the cache, and iterations that were saved, must be of this one
SLIP = np.float32(0.003)  # the chance of each slot for a seat that trembles
_TREMBLING = 60  # iterations
_ALPHA = 1.5  # beta is 0: negative regrets are halved
_ANCHOR_REGRET = 0.5  # first stakes, times a decision's chance if the other seat plays at random
_ANCHOR_WEIGHT = 1e4  # in the average, where the nth iteration after it has n squared


class Cfr:
    """Payoffs are always the leader's, by the leader's outcome."""

    STATE = ("regrets", "sums", "iterations")

    def __init__(self, walker: Walker) -> None:
        self.walker = walker
        self.regrets, self.sums = np.zeros((2, walker.tree.slots), np.float32)
        self.iterations = 0

    def iterate(self, payoffs: Array) -> None:
        """Iterate for as long as it pays to before measuring again."""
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
        """The average strategy."""
        return pack(self.walker.tree, self.sums, dtype, self.regrets, 1e-30)


def respond(
    walker: Walker, strategy: Array, payoffs: Sequence[Array], values: Array
) -> list[float]:
    """What a best response gets in each seat, given that seat's payoffs by its own outcome.

    `values` receives every slot's counterfactual value. It must be zeros, or BARRED.
    """
    results = []
    for seat, own in enumerate(payoffs):
        results.append(own[len(own) // 2] + walker.walk(response_job(seat, own, strategy, values)))
    return [float(result) for result in results]


def response_job(seat: int, payoffs: Array, strategy: Array, values: Array) -> Job:
    """For precision, its values are counted from the payoff of a hand that scores nothing."""
    by_leader = payoffs[:: 1 - 2 * seat] - payoffs[len(payoffs) // 2]
    return Job(RESPOND, seat, by_leader.astype(np.float32), strategy, values)


def pack(tree: Tree, sums: Array, dtype: type, regrets: Array, faint: float) -> Array:
    """Each state's running total over its slots but the last, in units of the type's maximum."""
    shares: Array = np.zeros(tree.slots, dtype)
    used = _pack(tree.nodes, sums, regrets, faint, np.iinfo(dtype).max, shares)
    return shares[:used]


def unpack(tree: Tree, shares: Array) -> Array:
    strategy = np.empty(tree.slots, np.float32)
    _unpack(tree.nodes, shares, np.iinfo(shares.dtype).max, strategy)
    return strategy


@compiled
def _pack(nodes: Array, sums: Array, regrets: Array, faint: float, unit: int, shares: Array) -> int:
    used = 0
    for node in nodes:
        if node.width < 2:
            continue
        states = node.states
        for state in range(states):
            first = node.start + state
            total, best = 0.0, 0
            for slot in range(node.width):
                total += sums[first + slot * states]
                if regrets[first + slot * states] >= regrets[first + best * states]:
                    best = signed(slot)
            running, scale = 0.0, unit / (total + faint)
            for slot in range(node.width - 1):
                running += sums[first + slot * states] + (faint if slot == best else 0.0)
                shares[used + slot * states + state] = int(running * scale + 0.5)
        used += (node.width - 1) * states
    return used


@compiled
def _unpack(nodes: Array, shares: Array, unit: int, strategy: Array) -> None:
    used = 0
    for node in nodes:
        if node.width < 2:
            continue
        states = node.states
        for state in range(states):
            below = 0
            for slot in range(node.width):
                upto = unit if slot == node.width - 1 else int(shares[used + slot * states + state])
                strategy[node.start + slot * states + state] = upto - below
                below = upto
        used += (node.width - 1) * states
