"""Running a network on compact rows: by its own code, or by the sparse CPU kernels.

The kernels compute one thing, Linear and ReLU layers in turn. They stand in for a module only when
its structure shows that it is just that, so any edit to a network takes effect.
"""

import threading
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from truc_agents.kernels.network import Inputs, SparseNetwork
from truc_env.engine.jit import compiled
from truc_env.engine.state import Array

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def relu_mlp_parameters(network: nn.Module) -> list[Tensor] | None:
    """Its weights and biases, if it is a Sequential of Linear and ReLU layers and no more."""
    if not isinstance(network, nn.Sequential) or len(network) < 3:
        return None
    kind, layers = type(network), list(network)
    if kind.forward is not nn.Sequential.forward or kind.__call__ is not nn.Module.__call__:
        return None
    if [type(layer) for layer in layers] != [nn.Linear, nn.ReLU] * (len(layers) // 2) + [nn.Linear]:
        return None
    if any(getattr(nn.modules.module, f"_global{hooks}") for hooks in _HOOKS):
        return None
    for module in (network, *layers):
        if "forward" in vars(module) or any(getattr(module, hooks) for hooks in _HOOKS):
            return None
    linear: list[Any] = layers[::2]
    parameters = [part for layer in linear for part in (layer.weight, layer.bias)]
    floats = all(type(part) is nn.Parameter and part.dtype == torch.float32 for part in parameters)
    one_width = len({layer.out_features for layer in linear[:-1]}) == 1
    return parameters if floats and one_width else None


class Runner:
    """Gives a network's outputs[n, outputs] for rows of bytes, which `bounds` make its inputs."""

    def __init__(self, bounds: Array, device: torch.device, sparse: bool) -> None:
        self.device, self.bounds, self._inputs = device, bounds, Inputs.of(bounds)
        self._sparse = sparse and device.type == "cpu"
        self._loaded: WeakKeyDictionary[nn.Module, tuple[list[bytes], SparseNetwork]]
        self._loaded, self._lock = WeakKeyDictionary(), threading.Lock()

    def accelerates(self, network: nn.Module) -> bool:
        return self._sparse and relu_mlp_parameters(network) is not None

    def __call__(self, network: nn.Module, rows: Array) -> Tensor:
        parameters = relu_mlp_parameters(network) if self._sparse else None
        if parameters is None:
            return network(self.inputs(rows))
        kernels = self._kernels(network, [parameter.detach().numpy() for parameter in parameters])
        if not torch.is_grad_enabled():
            return torch.from_numpy(kernels.forward(rows)).T
        return _Sparse.apply(kernels, rows, *parameters).T

    def inputs(self, rows: Array) -> Tensor:
        """float32[n, inputs]. Only the bytes cross to the device."""
        source, low, high = torch.from_numpy(self.bounds).to(self.device)
        values = torch.from_numpy(rows).to(self.device).index_select(1, source.long())
        return ((low.to(values.dtype) <= values) & (values <= high.to(values.dtype))).float()

    def _kernels(self, network: nn.Module, arrays: list[Array]) -> SparseNetwork:
        """The kernels keep a copy of the weights, which is made again whenever one has changed."""
        weights = [array.tobytes() for array in arrays]
        with self._lock:
            if network not in self._loaded or self._loaded[network][0] != weights:
                self._loaded[network] = weights, SparseNetwork(self._inputs, arrays)
            return self._loaded[network][1]


class _Sparse(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernels: SparseNetwork, rows: Array, *_: Tensor) -> Tensor:
        ctx.kept = kernels, rows
        return torch.from_numpy(kernels.forward(rows))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        kernels, rows = ctx.kept
        kept = np.array(gradients[0].numpy(), order="C")
        thin(kept)
        return None, None, *map(torch.from_numpy, kernels.backward(rows, kept))


def thin(gradients: Array) -> None:
    """Zero most of the small columns, and scale up the rest to match, so the sum is unbiased.

    Most decisions are easy and teach little, yet cost as much to carry back through a network.
    Hands are in random order, so it is fair to keep one whenever their sizes add up to the mean.
    """
    _thin(gradients, np.zeros(gradients.shape[1], gradients.dtype))


@compiled
def _thin(gradients: Array, sizes: Array) -> None:
    for slot in range(len(gradients)):  # loops compile far sooner than array expressions
        for column in range(len(sizes)):
            sizes[column] += abs(gradients[slot, column])
    total = np.float32(0)
    for size in sizes:
        total += size
    mean, owed = np.float32(total / len(sizes)), 0.5
    for column, size in enumerate(sizes):
        if 0 < size < mean:
            owed += size / mean
            scale = mean / size if owed >= 1 else 0.0
            owed -= owed >= 1
            for slot in range(len(gradients)):
                gradients[slot, column] *= scale
