"""From a model's name or class to a network that is known to fit the game."""

import inspect
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import numpy as np
import torch
from torch import nn

from truc_agents.policies.checkpoint import MODELS
from truc_agents.policies.importing import code_name, import_code, names_code, users_code
from truc_agents.policies.networks.attention import Attention
from truc_agents.policies.networks.mlp import Mlp
from truc_agents.policies.slots import output_count
from truc_env.engine.state import Array
from truc_env.errors import TrucError, check_choice
from truc_env.rules import Rules
from truc_env.views.observation import layout

_BUILT_IN = dict(zip(MODELS, (Mlp, Attention), strict=True))
_GENERATOR = threading.RLock()


def model_class(model: Any) -> Any:
    """The class of a built-in name or of `module:Class`, or else the class itself."""
    if isinstance(model, str) and not names_code(model):
        return _BUILT_IN[check_choice("model", model, MODELS)]
    found = import_code("a model", model)
    if isinstance(found, nn.Module) or not callable(found):
        raise TrucError(
            f"the model {code_name(model)} must be a class that takes (inputs, outputs), "
            f"not a {type(found).__name__} that is already made."
        )
    return found


def takes(model: Any, argument: str) -> bool:
    """Whether a model's constructor has one of the optional arguments: rules, width or depth."""
    return argument in inspect.signature(model).parameters


@contextmanager
def seeded(seed: np.random.SeedSequence, device: torch.device | None = None) -> Iterator[None]:
    """First weights and dropout come from torch's global generators. Seed them for a while."""
    number = int(seed.generate_state(1)[0])
    others = [] if device is None or device.type == "cpu" else [device]
    with _GENERATOR, torch.random.fork_rng(others, device_type=device.type if device else "cpu"):
        torch.default_generator.manual_seed(number)
        for other in others:
            backend = torch.get_device_module(other)
            with getattr(backend, "device", nullcontext)(other):  # MPS has only the one
                backend.manual_seed(number)
        yield


def build(model: Any, rules: Rules, width: int, depth: int) -> nn.Module:
    """A new network on the CPU, in evaluation mode."""
    name, inputs, outputs = code_name(model), layout(rules).size, output_count(rules)
    optional = {"rules": rules, "width": width, "depth": depth}
    with users_code(f"cannot make {name}({inputs}, {outputs})"):
        network = model(inputs, outputs, **{n: v for n, v in optional.items() if takes(model, n)})
    if not isinstance(network, nn.Module):
        raise TrucError(f"the model {name} must be a torch.nn.Module.")
    with users_code(f"{name} cannot take observations of the shape (3, {inputs})"), torch.no_grad():
        logits = network.eval()(torch.zeros(3, inputs))
    shape = tuple(logits.shape) if isinstance(logits, torch.Tensor) else type(logits).__name__
    if shape != (3, outputs):
        raise TrucError(f"{name} must give logits of the shape (n, {outputs}), and gave {shape}.")
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise TrucError(f"{name} has no parameters to train.")
    with users_code(f"the state_dict of {name} must be tensors that NumPy can hold"):
        weights_of(network)
    return network


def array_of(value: object) -> Array | None:
    """A tensor or an array of real numbers, as one that a checkpoint can hold."""
    if isinstance(value, torch.Tensor):
        with suppress(TypeError):  # NumPy lacks its type or its layout
            value = value.numpy(force=True)
    return value if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" else None


def weights_of(module: nn.Module) -> dict[str, Array]:
    """Its state_dict and its other buffers as arrays, which on a CPU share its memory."""
    weights = {name: tensor.detach().cpu().numpy() for name, tensor in module.state_dict().items()}
    others = ((name, array_of(b)) for name, b in module.named_buffers() if name not in weights)
    return weights | {name: array for name, array in others if array is not None}


def load_weights(module: nn.Module, weights: Mapping[str, Array]) -> None:
    """It raises a RuntimeError if they do not fit."""
    tensors = {name: torch.tensor(array) for name, array in weights.items()}
    persistent = module.state_dict()
    for name, buffer in list(module.named_buffers()):
        if name in tensors and name not in persistent:  # such as a cache, of any shape
            owner, _, own = name.rpartition(".")
            setattr(module.get_submodule(owner), own, tensors.pop(name).to(buffer.device))
    module.load_state_dict(tensors)
