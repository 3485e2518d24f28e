"""Any torch module as a policy, and as the agent of a checkpoint."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from truc_agents.policies.checkpoint import MODELS, Checkpoint, Model
from truc_agents.policies.importing import Diverged, code_name
from truc_agents.policies.networks.accelerator import relu_mlp_parameters
from truc_agents.policies.networks.building import (
    build,
    load_weights,
    model_class,
    seeded,
    weights_of,
)
from truc_agents.policies.networks.mlp import Mlp
from truc_agents.policies.neural import MlpPolicy, NetworkPolicy
from truc_agents.work.fingerprints import probe_views
from truc_env.engine.state import Array
from truc_env.errors import TrucError, seed_sequence
from truc_env.rules import Rules
from truc_env.views.observation import layout

_CHUNK = 8192  # rows at a time, so that memory stays flat
_PROBES = 16


class TorchPolicy(NetworkPolicy):
    """`network` is in evaluation mode."""

    thread_safe = False  # a user's module may keep state, and torch uses all cores itself
    wraps_code = True

    def __init__(self, rules: Rules, network: nn.Module, sharpen: float, episode: str) -> None:
        super().__init__(rules, episode)
        self.network, self._sharpen = network, sharpen
        self.model: Any = None  # the class or the name that its checkpoint was opened with

    @classmethod
    def of(cls, checkpoint: Checkpoint, models: Sequence[Any], name: str) -> "TorchPolicy":
        """With the first of `models` that computes what the checkpoint's did."""
        stored, reasons = checkpoint.model, []
        for model in [stored.name] if stored.name in MODELS else models:
            with seeded(seed_sequence(0)):
                network = build(model_class(model), checkpoint.rules, stored.width, stored.depth)
            if reason := load_agent(network, checkpoint):
                reasons.append(f"with the model {code_name(model)}, {reason}")
                continue
            policy = cls(checkpoint.rules, network, stored.sharpen, checkpoint.episode)
            policy.checkpoint, policy.model = checkpoint, model
            return policy
        raise TrucError(f"{name} was trained as {stored.name}, and {'; '.join(reasons)}.")

    def rests_on(self) -> object:
        return self.network, self._sharpen, self.episode, self.guarded

    def logits(self, records: Array) -> Array:
        logits = self._sharpen * _outputs(self.network, layout(self.rules).encode(records))
        if np.isnan(logits).any():
            raise TrucError(f"the network {type(self.network).__name__} gave NaN as a logit.")
        return logits


@torch.no_grad()
def _outputs(network: nn.Module, observations: Array) -> Array:
    device = next(network.parameters()).device
    parts = torch.tensor(observations, dtype=torch.float32, device=device).split(_CHUNK)
    return torch.cat([network(part) for part in parts]).float().cpu().numpy()


def load_agent(network: nn.Module, checkpoint: Checkpoint) -> str | None:
    """Give a new network a checkpoint's weights. Says why it is not that agent, if not."""
    try:
        load_weights(network, checkpoint.group("policy"))
    except RuntimeError:
        return "its weights do not fit"
    probe = checkpoint.group("probe")
    if checkpoint.model.relu_mlp:
        same = relu_mlp_parameters(network) is not None
    else:
        logits = _outputs(network, probe["observations"])
        same = np.allclose(logits, probe["logits"], rtol=1e-3, atol=1e-4)
    return None if same else "the same weights give other logits, so its code is not the same"


def frozen(
    network: nn.Module, rules: Rules, sharpen: float = 1.0, episode: str = "match"
) -> NetworkPolicy:
    """A policy that plays as a network does, until that learns again."""
    if parameters := relu_mlp_parameters(network):
        arrays = [parameter.detach().cpu().numpy() for parameter in parameters]
        arrays[-2:] = (np.float32(sharpen) * array for array in arrays[-2:])
        return MlpPolicy(rules, arrays, episode)
    return TorchPolicy(rules, network.eval(), sharpen, episode)


def export(
    network: nn.Module, rules: Rules, model: Model, new_network: Callable[[], nn.Module]
) -> Checkpoint:
    """A network as an agent. A few of its logits go with it, to tell its class from another."""
    weights = weights_of(network)
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise Diverged("the policy")
    if model.name == "mlp" and isinstance(network, Mlp) and relu_mlp_parameters(network):
        for part in ("weight", "bias"):
            last = f"{model.depth}.{part}"
            weights[last] = np.float32(model.sharpen) * weights[last]
        model, probe = replace(model, relu_mlp=True, sharpen=1.0), {}
    else:
        observations = probe_views(rules, _PROBES).observation.astype(np.uint8)
        logits = _logits_once_loaded(network, new_network(), observations, model.name)
        model = replace(model, relu_mlp=False)
        probe = {"probe.observations": observations, "probe.logits": logits}
    return Checkpoint(rules, model, {f"policy.{n}": w for n, w in weights.items()} | probe)


def _logits_once_loaded(
    network: nn.Module, new: nn.Module, observations: Array, name: str
) -> Array:
    """No checkpoint is written that would not play as the network does."""
    trained = _outputs(network.eval(), observations)
    if not np.isfinite(trained).all():
        raise Diverged("the policy")
    with suppress(RuntimeError):
        load_weights(new, weights_of(network))
        logits = _outputs(new, observations)
        if np.allclose(logits, trained, rtol=1e-2, atol=1e-3):  # a GPU rounds more
            return logits
    raise TrucError(
        f"the agent cannot be saved: a new {name} with its weights does not give its logits. Make "
        "it with trainer.network(), and keep all that it computes with in parameters and buffers."
    )
