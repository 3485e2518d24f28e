"""The default model, and the critic: a multilayer perceptron."""

import torch
from torch import nn

from truc_env.rules import Rules
from truc_env.views.observation import layout

_SCORE_FIELDS = ("score", "on_brink", "raise_wins", "stake_wins")


class Mlp(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, rules: Rules, width: int, depth: int) -> None:
        super().__init__()
        for n in range(depth):
            self.add_module(f"{n}", linear(width if n else inputs, width))
            self.add_module(f"activation{n}", nn.ReLU())
        self.add_module(f"{depth}", linear(width, outputs, gain=0.01))
        ignore_score(self.get_parameter("0.weight"), rules)


def linear(inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=gain / inputs**0.5)
    nn.init.zeros_(layer.bias)
    return layer


@torch.no_grad()
def ignore_score(weight: torch.Tensor, rules: Rules) -> None:
    """Start a first layer's weights for the score at zero, so that it first plays all alike."""
    for name in _SCORE_FIELDS:
        weight[:, layout(rules).columns[name]] = 0
