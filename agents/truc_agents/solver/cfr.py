"""Discounted CFR (Brown and Sandholm, 2019) for one hand, and its strategy as it is stored."""

from collections.abc import Sequence

import numpy as np

from truc_agents.solver.tree import Tree
from truc_agents.solver.walk import REGRET, RESPOND, Job, Walker
from truc_env.engine.jit import compiled, signed
from truc_env.engine.state import Array

_ALPHA, _GAMMA = 1.5, 3  # beta is 0: negative regrets are halved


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
            weight = np.float32(self.iterations**_GAMMA)
            # At first both seats face uniform play, so that every information set learns
            # something sensible even if no later iteration reaches it.
            sources = [self.regrets.copy() if self.iterations == 1 else self.regrets, self.regrets]
            for seat, sign in enumerate((1, -1)):
                job = Job(REGRET, seat, sign * centred, sources[seat], self.sums, discount, weight)
                self.walker.walk(job)
            if self.iterations == 1:
                np.copyto(self.regrets, sources[0], where=self.regrets == 0)
                self.sums[:] = 0

    def shares(self, dtype: type) -> Array:
        """The average strategy. Where it never goes, the latest one stands in."""
        faint = 1e-6 * self.iterations ** (_GAMMA + 1) / (_GAMMA + 1)
        return pack(self.walker.tree, self.sums, dtype, self.regrets, faint)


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
