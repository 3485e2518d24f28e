"""SOAP (Vyas et al., arXiv 2409.11321): Adam, run in the eigenbasis of each layer's gradients.

Thermometer inputs are strongly correlated, so Adam alone crawls along the directions that tell
neighbouring cards apart. Torch has no such optimiser, and for layers this small it is cheap.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from truc_agents.training.networks.mlp import Mlp

_MOMENTUM = 0.6  # the target moves with the opponent, so old gradients mislead
_DECAY = 0.02  # of the weights, over the learning rate: without it they grow, and units die
_MEMORY = 0.99  # of second moments
_REFRESH = 40  # steps between new eigenbases
_SAMPLE = 4  # steps between the gradients that they are made from


class Soap:
    """A layer's weight and bias are one matrix. All state is in `state`, by name."""

    def __init__(self, network: Mlp) -> None:
        self._network = network
        self.state: dict[str, Tensor] = {}
        parameters = list(network.parameters())
        self._layers = list(zip(parameters[::2], parameters[1::2], strict=True))
        for n, (weight, _) in enumerate(self._layers):
            rows, columns = weight.shape[0], weight.shape[1] + 1
            for name in ("mean", "square"):
                self.state[f"{n}.{name}"] = weight.new_zeros(rows, columns)
            for name, size in (("left", rows), ("right", columns)):
                self.state[f"{n}.{name}"] = weight.new_zeros(size, size)
                self.state[f"{n}.{name}_basis"] = torch.eye(size, device=weight.device)

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: float, step: int) -> None:
        """Move the weights. `gradients` follow `parameters()`, and `step` counts from 1."""
        kept = 1 - _DECAY * rate
        filled = 1 - _MEMORY**step
        rate *= filled**0.5 / (1 - _MOMENTUM**step)
        for n, (weight, bias) in enumerate(self._layers):
            gradient = torch.cat([gradients[2 * n], gradients[2 * n + 1][:, None]], dim=1)
            self._follow(n, gradient, step)
            left, right = self.state[f"{n}.left_basis"], self.state[f"{n}.right_basis"]
            mean, square = self.state[f"{n}.mean"], self.state[f"{n}.square"]
            turned = left.T @ gradient @ right
            mean.lerp_(turned, 1 - _MOMENTUM)
            spread = square.lerp_(turned.square_(), 1 - _MEMORY) + 1e-16
            # Gradients that outgrow their second moments mean that the steps overshoot, and
            # would soon blow up. So the step shrinks, as in StableAdamW (Wortsman et al., 2023).
            excess = (turned.div_(spread).mean() * filled).clamp_min(1)
            move = left @ spread.rsqrt_().mul_(mean) @ right.T
            # An input that has never been on keeps its weights, whatever the rounding above.
            move *= (self.state[f"{n}.right"].diagonal() > 0) / excess
            weight.mul_(kept).sub_(move[:, :-1], alpha=rate)
            bias.mul_(kept).sub_(move[:, -1], alpha=rate)
        self._network.refresh()

    def _follow(self, n: int, gradient: Tensor, step: int) -> None:
        """Keep up a layer's covariances, and now and then turn its moments to their new basis."""
        if step % _SAMPLE and step > _REFRESH:
            return
        self.state[f"{n}.left"].addmm_(gradient, gradient.T, beta=_MEMORY**_SAMPLE)
        self.state[f"{n}.right"].addmm_(gradient.T, gradient, beta=_MEMORY**_SAMPLE)
        if step % _REFRESH and step not in (1, 4, 16):
            return
        turns = []
        for side in ("left", "right"):
            covariance, basis = self.state[f"{n}.{side}"], self.state[f"{n}.{side}_basis"]
            covariance[covariance.abs() < 1e-30] = 0  # a dead unit's would fade to slow denormals
            fresh = torch.linalg.eigh(covariance.cpu().double())[1].float().to(basis.device)
            turns.append(basis.T @ fresh)
            basis.copy_(fresh)
        mean, square = self.state[f"{n}.mean"], self.state[f"{n}.square"]
        mean.copy_(turns[0].T @ mean @ turns[1])
        square.copy_(turns[0].T.square() @ square @ turns[1].square())
