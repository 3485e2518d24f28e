"""The actor, the critic, and the inputs that they are given."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from truc_agents.policies.neural import NeuralPolicy
from truc_agents.policies.strength import open_results
from truc_env.engine.jit import compiled
from truc_env.engine.state import NONE, VIEW, Array, kind_count
from truc_env.observation import encode_rows, layout, pieces_of
from truc_env.rules import HAND, Rules

# These inputs never vary in single hands. Their weights start at zero and so stay there, and
# an agent trained on single hands plays every score alike.
_SCORE_FIELDS = ("score", "on_brink", "raise_wins", "stake_wins")
_RESULTS = HAND + 1


class Mlp(nn.ModuleList):
    """The network that `NeuralPolicy` plays."""

    def __init__(self, rules: Rules, sizes: Sequence[int], rng: np.random.Generator) -> None:
        super().__init__()
        for depth, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
            gain = 0.01 if depth == len(sizes) - 2 else 1.0
            weight = rng.normal(0, gain / inputs**0.5, (outputs, inputs))
            for name in _SCORE_FIELDS if depth == 0 else ():
                weight[:, layout(rules).columns[name]] = 0
            layer = nn.Linear(inputs, outputs, device="meta")  # leaves torch's generator alone
            layer.weight = nn.Parameter(torch.tensor(weight, dtype=torch.float32))
            layer.bias = nn.Parameter(torch.zeros(outputs))
            self.append(layer)

    def policy(self, rules: Rules) -> NeuralPolicy:
        arrays = [parameter.detach().cpu().numpy() for parameter in self.parameters()]
        return NeuralPolicy(rules, list(zip(arrays[::2], arrays[1::2], strict=True)))

    def forward(self, signal: Tensor) -> Tensor:
        *hidden, last = self
        for layer in hidden:
            signal = nn.functional.linear(signal, layer.weight, layer.bias).relu_()
        return nn.functional.linear(signal, last.weight, last.bias)


class Encoder:
    """Turns compact rows into inputs, on the device. A row is a view and then the hidden cards.

    The actor's input is the observation. The critic's goes on with the other seats' cards, how
    each compares with each of the mover's, and which of the mover's would win against perfect play.
    """

    def __init__(self, rules: Rules, device: torch.device) -> None:
        cards = HAND * (rules.players - 1)
        self._rules = rules
        self.row_size = VIEW.itemsize + cards * (1 + HAND) + _RESULTS
        held = range(VIEW.itemsize, VIEW.itemsize + cards)
        compared = range(held.stop, self.row_size - _RESULTS)
        extra = [(place, kind, 127) for place in held for kind in range(kind_count(rules))]
        extra += [(place, order, order) for place in compared for order in (-1, 1)]
        extra += [(place, 1, 127) for place in range(compared.stop, self.row_size)]
        self.actor_size = layout(rules).size
        self._bounds = np.hstack([layout(rules).bounds, np.array(extra, np.int16).T])
        self.critic_size = self._bounds.shape[1]
        self._pieces = {
            self.actor_size: layout(rules).pieces,
            self.critic_size: pieces_of(self._bounds),
        }
        self.device = device
        self._source = torch.tensor(self._bounds[0], dtype=torch.long, device=device)
        self._low, self._high = torch.tensor(self._bounds[1:], dtype=torch.int8, device=device)

    def encode(self, rows: Array, size: int) -> Tensor:
        if self.device.type != "cpu":
            return self.encode_on_device(rows, size)
        inputs = torch.empty(len(rows), size)  # always aligned alike, so products round alike
        encode_rows(self._pieces[size], rows, inputs.numpy())
        return inputs

    def encode_on_device(self, rows: Array, size: int) -> Tensor:
        values = torch.from_numpy(rows).to(self.device)[:, self._source[:size]]
        return ((self._low[:size] <= values) & (values <= self._high[:size])).float()

    def rows(self, views: Array, tables: Array, at: Array) -> Array:
        """The rows for the movers' `views`, as bytes, at the tables numbered `at`."""
        rows = np.empty((len(at), self.row_size), np.int8)
        rows[:, : VIEW.itemsize] = views
        _add_hidden_cards(tables, at, rows[:, VIEW.itemsize : -_RESULTS])
        rows[:, -_RESULTS:] = open_results(self._rules, tables, at) > 0.5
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
