"""The actor, the critic, and the inputs that they are given."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from truc_agents.policies.sparse.network import Inputs, SparseNetwork
from truc_agents.policies.strength import open_results
from truc_env.engine.jit import compiled, compiled_with
from truc_env.engine.state import VIEW, Array
from truc_env.rules import Rules
from truc_env.rules.constants import HAND, NONE
from truc_env.rules.kinds import kind_count
from truc_env.views.observation import layout

# These inputs never vary in single hands. Their weights start at zero and so stay there, and
# an agent trained on single hands plays every score alike.
_SCORE_FIELDS = ("score", "on_brink", "raise_wins", "stake_wins")
_RESULTS = HAND + 1


class Mlp(nn.ModuleList):
    """The network that `NeuralPolicy` plays. It takes compact rows, and encodes them by `bounds`.

    On the CPU it runs as a `SparseNetwork`, so call `refresh` after any change to its weights.
    """

    def __init__(
        self, rules: Rules, bounds: Array, sizes: Sequence[int], rng: np.random.Generator
    ) -> None:
        super().__init__()
        for depth, (inputs, outputs) in enumerate(itertools.pairwise([bounds.shape[1], *sizes])):
            gain = 0.01 if depth == len(sizes) - 1 else 1.0
            weight = rng.normal(0, gain / inputs**0.5, (outputs, inputs))
            for name in _SCORE_FIELDS if depth == 0 else ():
                weight[:, layout(rules).columns[name]] = 0
            layer = nn.Linear(inputs, outputs, device="meta")  # leaves torch's generator alone
            layer.weight = nn.Parameter(torch.tensor(weight, dtype=torch.float32))
            layer.bias = nn.Parameter(torch.zeros(outputs))
            self.append(layer)
        self.bounds: Tensor
        self.register_buffer("bounds", torch.tensor(bounds, dtype=torch.int32), persistent=False)
        self._sparse = SparseNetwork(Inputs.of(bounds), self.arrays())
        self.tensors: list[Tensor] = list(self.parameters())  # which torch is slow to list

    @property
    def device(self) -> torch.device:
        return self.bounds.device

    def arrays(self) -> list[Array]:
        return [parameter.detach().cpu().numpy() for parameter in self.parameters()]

    def refresh(self) -> None:
        if self.device.type == "cpu":
            self._sparse.load([tensor.detach().numpy() for tensor in self.tensors])

    @torch.no_grad()
    def approach(self, other: "Mlp", share: float) -> None:
        """Move this share of the way to another network's weights."""
        for ours, theirs in zip(self.tensors, other.tensors, strict=True):
            ours.lerp_(theirs, share)

    def forward(self, rows: Array) -> Tensor:
        """[places, n]: with the long axis last, torch's sums over a few places are far faster."""
        if self.device.type != "cpu":
            return self.dense(rows)
        if not torch.is_grad_enabled():
            return torch.from_numpy(self._sparse.forward(rows))
        return _Sparse.apply(self._sparse, rows, *self.tensors)

    def dense(self, rows: Array) -> Tensor:
        """The same by matrix products. Only the bytes cross to the device."""
        source, low, high = self.bounds
        values = torch.from_numpy(rows).to(self.device)[:, source]
        signal = ((low <= values) & (values <= high)).float()
        *hidden, last = self
        for layer in hidden:
            signal = layer(signal).relu_()
        return last(signal).T


class _Sparse(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, network: SparseNetwork, rows: Array, *_: Tensor) -> Tensor:
        ctx.kept = network, rows
        return torch.from_numpy(network.forward(rows))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        network, rows = ctx.kept
        kept = gradients[0].numpy().copy()
        thin(kept)
        return None, None, *map(torch.from_numpy, network.backward(rows, kept))


@compiled_with()
def thin(gradients: Array) -> None:
    """Zero most of the small columns, and scale up the rest to match, so the sum is unbiased.

    Most decisions are easy and teach little, yet cost as much to carry back through a network.
    Hands are in random order, so it is fair to keep one whenever their sizes add up to the mean.
    """
    sizes = np.abs(gradients).sum(axis=0)
    mean, owed = sizes.mean() if len(sizes) else 0.0, 0.5
    for column, size in enumerate(sizes):
        if 0 < size < mean:
            owed += size / mean
            scale = mean / size if owed >= 1 else 0.0
            owed -= owed >= 1
            for place in range(len(gradients)):
                gradients[place, column] *= scale


class Encoder:
    """Makes the compact rows that networks take: a view, and then what only the critic sees.

    That is the other seats' cards, how each compares with each of the mover's, and which of the
    mover's would win against perfect play with the cards open.
    """

    def __init__(self, rules: Rules) -> None:
        cards = HAND * (rules.players - 1)
        self._rules = rules
        self.row_size = VIEW.itemsize + cards * (1 + HAND) + _RESULTS
        held = range(VIEW.itemsize, VIEW.itemsize + cards)
        compared = range(held.stop, self.row_size - _RESULTS)
        extra = [(place, kind, 127) for place in held for kind in range(kind_count(rules))]
        extra += [(place, order, order) for place in compared for order in (-1, 1)]
        extra += [(place, 1, 127) for place in range(compared.stop, self.row_size)]
        self.actor_bounds = layout(rules).bounds
        self.critic_bounds = np.hstack([self.actor_bounds, np.array(extra, np.int16).T])

    def rows(self, views: Array, tables: Array, at: Array, known: Array) -> Array:
        """The rows for the movers' `views`, as bytes, at the tables numbered `at`."""
        rows = np.empty((len(at), self.row_size), np.int8)
        rows[:, : VIEW.itemsize] = views
        _add_hidden_cards(tables, at, rows[:, VIEW.itemsize : -_RESULTS])
        rows[:, -_RESULTS:] = open_results(self._rules, tables, at, known) > 0.5
        return rows


@compiled
def _add_hidden_cards(tables: Array, at: Array, out: Array) -> None:
    cards = out.shape[1] // (1 + HAND)
    players = cards // HAND + 1
    for row in range(len(at)):
        table = tables[at[row]]
        for card in range(cards):
            theirs = table.held[(table.seat + 1 + card // HAND) & (players - 1), card % HAND]
            out[row, card] = theirs
            for place in range(HAND):
                mine = table.held[table.seat, place]
                order = int(mine > theirs) - int(mine < theirs)
                out[row, cards + HAND * card + place] = 0 if min(mine, theirs) == NONE else order
